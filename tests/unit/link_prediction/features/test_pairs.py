"""Every ranker feature against its dense reference, by name."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tdne_ops.backends.cpu import CpuBackend
from tdne_ops.graph.converters import build_snapshot
from tdne_ops.link_prediction.candidates.index import build_candidate_index
from tdne_ops.link_prediction.dataset import LinkDataset
from tdne_ops.link_prediction.features.pairs import sum_tensor_slices
from tests.support.dense_features import compute_reference_features
from tests.support.graphs import small_graphs
from tests.support.link_datasets import CASES, NODE_COUNT, compute_features, get_index


def assert_features_match_reference(index, min_source_count):
    reference, is_unambiguous = compute_reference_features(index)
    assert is_unambiguous.sum() >= min_source_count
    sources, targets = np.nonzero(np.outer(is_unambiguous, np.ones_like(is_unambiguous)))
    features = compute_features(index, sources, targets)
    names = index.feature_schema.feature_names
    assert features.shape == (len(sources), len(names))
    expected = np.column_stack([reference[name][sources, targets] for name in names])
    is_close = np.isclose(features, expected, rtol=1e-4, atol=1e-5).all(axis=0)
    assert [name for name, matches in zip(names, is_close, strict=True) if not matches] == []


def test_schema_and_reference_have_the_same_feature_names():
    index = get_index("context")  # a directed graph with context edges has every group
    reference, _ = compute_reference_features(index)
    assert sorted(index.feature_schema.feature_names) == sorted(reference)


def test_reference_distinguishes_all_features():
    """Otherwise, two swapped columns or a constant column could pass the comparison."""
    reference, _ = compute_reference_features(get_index("context"))
    columns = np.array([values.ravel() for values in reference.values()])
    assert columns.std(axis=1).min() > 1e-3
    assert len(np.unique(columns.round(3), axis=0)) == len(columns)


@pytest.mark.parametrize("case", CASES)
def test_features_match_dense_reference(case):
    assert_features_match_reference(get_index(case), min_source_count=NODE_COUNT // 2)


@given(small_graphs(), st.booleans())
def test_features_match_dense_reference_on_arbitrary_graphs(edges, directed):
    dataset = LinkDataset.from_snapshot(build_snapshot(edges, directed, None))
    index = build_candidate_index(dataset, 0, CpuBackend())
    assert_features_match_reference(index, min_source_count=dataset.node_count)


@pytest.mark.parametrize(
    ("case", "column_count"),
    [("undirected", 102), ("directed", 106), ("undirected_context", 106), ("context", 110)],
)
def test_column_count_depends_on_direction_and_context_edges(case, column_count):
    assert get_index(case).feature_schema.column_count == column_count


def test_sum_tensor_slices_adds_the_reconstructed_slices():
    index = get_index("directed")
    reference, _ = compute_reference_features(index)
    expected = sum(reference[f"tensor_slice_{step}"][0] for step in (1, 2, 3))
    features = compute_features(index, np.zeros(NODE_COUNT), np.arange(NODE_COUNT))
    np.testing.assert_allclose(sum_tensor_slices(features), expected, atol=1e-5)
