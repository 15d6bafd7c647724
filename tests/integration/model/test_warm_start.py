"""Fits with a previous model: alignment, the warm start, and the fallback to a cold fit."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from tdne_ops import TDNE, TDNEError
from tests.support.embeddings import assert_valid_model, get_feature_frame, get_role_frame
from tests.support.graphs import build_edge_frame, generate_communities

EDGES = generate_communities(2000)
CLIQUE = build_edge_frame(nx.complete_graph(12).edges)
CHANGED_GRAPHS = {
    "20% more edges": pd.concat([EDGES, generate_communities(2000, degree=2, seed=1)]),
    "half of the nodes removed": EDGES[EDGES.max(axis=1) < 1000],
    "rewired": EDGES.assign(target=np.roll(EDGES.target, 1000)[::-1]),
    "new hub": pd.concat([EDGES, build_edge_frame((key, -1) for key in range(0, 2000, 4))]),
    "new disconnected clique": pd.concat([EDGES, -1 - CLIQUE]),
    "new connected clique": pd.concat([EDGES, -CLIQUE]),
}


@pytest.fixture(scope="module")
def base_model():
    return TDNE().fit(EDGES)


def compute_median_cosine(model, other_model):
    """Compare the feature vectors of the nodes that both models have."""
    products = get_feature_frame(model) * get_feature_frame(other_model)
    return products.dropna().sum(axis=1).median()


def compute_median_role_change(old_model, new_model):
    """Return the median distance that a role vector moved, relative to its norm."""
    old_roles, new_roles = get_role_frame(old_model).align(get_role_frame(new_model), "inner")
    distances = np.linalg.norm(new_roles - old_roles, axis=1)
    return np.median(distances / np.linalg.norm(new_roles, axis=1))


def test_features_are_aligned_when_nodes_are_added_and_removed():
    previous = TDNE().fit(EDGES[EDGES.max(axis=1) < 1980])
    edges = EDGES[EDGES.min(axis=1) >= 20]
    assert compute_median_cosine(previous, TDNE().fit(edges, previous)) > 0.99
    assert compute_median_cosine(previous, TDNE(random_state=1).fit(edges, previous)) > 0.95
    assert compute_median_cosine(previous, TDNE(random_state=1).fit(edges)) < 0.5


def test_previous_model_with_another_dimension_is_rejected(base_model):
    with pytest.raises(TDNEError, match="feature dimension 128, and this one 8"):
        TDNE(rank=8).fit(EDGES, previous=base_model)


@pytest.mark.parametrize("directed", [True, False])
def test_small_change_takes_one_iteration_and_keeps_roles_stable(directed, tmp_path):
    edges = generate_communities(4000).sample(frac=1, random_state=0)
    TDNE(directed=directed).fit(edges[len(edges) // 100 :]).save(tmp_path / "model")
    previous = TDNE.load(tmp_path / "model")
    current_edges = pd.concat([edges, build_edge_frame([(-1, 5), (6, -1), (-1, 7)])])

    warm_model = TDNE(directed=directed).fit(current_edges, previous)
    cold_model = TDNE(directed=directed).fit(current_edges)

    assert warm_model.n_iter_ == 1 < cold_model.n_iter_
    assert warm_model.fit_ > 0.98 * cold_model.fit_
    cold_change = compute_median_role_change(previous, cold_model)
    assert compute_median_role_change(previous, warm_model) < min(0.02, cold_change / 2)
    similar_communities = set(warm_model.most_similar(-1, 5).node // 20)
    assert similar_communities == {0}, "the new node is in the community of its neighbors"
    assert_valid_model(warm_model)


def test_warm_fit_does_not_depend_on_intermediate_fits():
    edges = EDGES.sample(frac=1, random_state=0)
    model = cold_model = TDNE().fit(edges[400:])
    for missing_count in (300, 200, 100, 0):
        model = TDNE().fit(edges[missing_count:], previous=model)
        assert model.n_iter_ == 1
    direct_model = TDNE().fit(edges, previous=cold_model)
    np.testing.assert_array_equal(model.embedding_, direct_model.embedding_)
    assert (model.features_ * direct_model.features_).sum(axis=1).min() > 0.999


@pytest.mark.parametrize("change", CHANGED_GRAPHS)
def test_large_change_causes_a_cold_fit(change, base_model):
    model = TDNE().fit(CHANGED_GRAPHS[change], previous=base_model)
    np.testing.assert_array_equal(model.embedding_, TDNE().fit(CHANGED_GRAPHS[change]).embedding_)
