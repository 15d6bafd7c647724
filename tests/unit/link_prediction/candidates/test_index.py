import pickle
from dataclasses import replace

import numpy as np
import pytest

from tdne_ops.backends.cpu import CpuBackend
from tdne_ops.link_prediction.candidates.index import build_candidate_index
from tests.support.link_datasets import (
    HUB,
    ISOLATED_NODE,
    NODE_COUNT,
    WIDE_LIMITS,
    build_dataset,
    compute_features,
    get_index,
)

NODES = np.arange(NODE_COUNT)


def test_unpickled_index_gives_identical_features():
    index = get_index("context")
    unpickled_index = pickle.loads(pickle.dumps(index))
    assert unpickled_index.feature_schema == index.feature_schema
    np.testing.assert_array_equal(
        compute_features(unpickled_index, NODES, NODES[::-1]),
        compute_features(index, NODES, NODES[::-1]),
    )


@pytest.mark.parametrize(
    ("directed", "source_classes", "target_classes"), [(True, [0], [1]), (False, [0, 1], [0, 1])]
)
def test_sources_and_targets_have_a_neighbor_and_an_allowed_class(
    directed, source_classes, target_classes
):
    node_classes = (NODES % 3).astype(np.int32)
    node_classes[ISOLATED_NODE] = 0
    allowed_classes = np.zeros((3, 3), bool)
    allowed_classes[0, 1] = True
    dataset = replace(
        build_dataset(directed), node_classes=node_classes, allowed_classes=allowed_classes
    )
    index = build_candidate_index(dataset, 0, CpuBackend(), WIDE_LIMITS)
    has_neighbor = NODES != ISOLATED_NODE
    assert set(index.sources) == set(NODES[has_neighbor & np.isin(node_classes, source_classes)])
    assert set(index.popular_targets) == set(
        NODES[has_neighbor & np.isin(node_classes, target_classes)]
    )


def test_popular_targets_have_the_largest_factor_norms():
    index = get_index("truncated")
    _, target_norms = index.node_features.factors.norms.T
    largest_norms = np.sort(target_norms)[::-1][: index.limits.popular_target_count]
    np.testing.assert_array_equal(target_norms[index.popular_targets], largest_norms)


def test_popular_scores_are_proportional_to_the_first_slice():
    index = get_index("truncated")
    factors, targets = index.node_features.factors, index.popular_targets
    features = compute_features(index, np.full(len(targets), HUB), targets)
    first_slice = features[:, index.feature_schema.feature_names.index("tensor_slice_1")]
    source_norm, _ = factors.norms[HUB]
    scores = factors.source[HUB] @ index.popular_factors
    np.testing.assert_allclose(source_norm * scores, first_slice, atol=1e-5)
