"""Properties of the vectors: the paper's results, robustness, determinism and quality."""

from collections import Counter

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from tensorly.cp_tensor import CPTensor

from tdne_ops import TDNE
from tdne_ops.backends import base, cpu
from tdne_ops.backends.pool import ThreadPool
from tdne_ops.graph import reordering
from tests.support.embeddings import assert_identical_vectors, assert_valid_model, get_role_frame
from tests.support.graphs import (
    build_edge_frame,
    build_karate_graph,
    generate_communities,
    list_pairs,
    small_graphs,
)
from tests.support.tensors import build_graph

COMMUNITY_SIZE = 20
EDGE_CASE_GRAPHS = {
    "one edge": build_edge_frame([(0, 1)]),
    "one self-loop": build_edge_frame([(0, 0)]),
    "only zero weights": build_karate_graph().assign(weight=0),
    "only negative weights": build_karate_graph().assign(weight=-1),
    "weights that sum to zero": build_edge_frame([(0, 1, 1), (0, 1, -1), (1, 2, 1)]),
    "wide range of weights": generate_communities().assign(
        weight=lambda edges: 10.0 ** (edges.index % 25 - 12)
    ),
    "component with tiny weights": pd.concat(
        [build_karate_graph().assign(weight=1e12), (build_karate_graph() + 34).assign(weight=1e-12)]
    ),
    "isolated nodes": sp.csr_array(([1], ([3], [4])), shape=(300, 300)),
    "star": build_edge_frame(nx.star_graph(500).edges),
    "tree": build_edge_frame(nx.balanced_tree(3, 5).edges),
    "path": build_edge_frame(nx.path_graph(700).edges),
    "cycle": build_edge_frame(nx.cycle_graph(200, nx.DiGraph).edges),
    "clique": build_edge_frame(nx.complete_graph(30).edges),
    "bipartite": build_edge_frame(nx.complete_bipartite_graph(20, 200).edges),
    "perfect matching": build_edge_frame((2 * i, 2 * i + 1) for i in range(1000)),
}


@pytest.mark.parametrize("seed", range(5))
def test_paper_method_reproduces_figure_3(seed):
    model = TDNE(n_steps=6, rank=2, method="paper", random_state=seed).fit(build_karate_graph())
    source_roles, target_roles = np.split(np.abs(model.embedding_), 2, axis=1)
    assert target_roles[0].max() < 1e-9 < source_roles[0].max(), "node 1 is a pure source"
    assert source_roles[33].max() < 1e-9 < target_roles[33].max(), "node 34 is a pure target"
    assert target_roles[:, 0].argmax() == 33
    assert isinstance(model.factors_, CPTensor)
    step_norms = np.linalg.norm(model.factors_.factors[2], axis=1)
    assert (np.diff(step_norms) < 0).all()


def test_layered_graph_has_the_expected_roles_at_every_step():
    rng = np.random.default_rng(0)
    ratings = [
        (f"person{person}", f"film{film}")
        for person in range(300)
        for film in rng.choice(100, 4, replace=False)
    ]
    genres = [(f"film{film}", f"genre{film % 5}") for film in range(100)]
    roles = get_role_frame(TDNE().fit(build_edge_frame(ratings + genres)))
    # Source roles at steps 1 to 3, then target roles: only people are two steps from a genre.
    expected_roles = {
        "person": [1, 1, 0, 0, 0, 0],
        "film": [1, 0, 0, 1, 0, 0],
        "genre": [0, 0, 0, 1, 1, 0],
    }
    assert roles.min(axis=None) > -0.1
    for layer, expected in expected_roles.items():
        has_role = roles[roles.index.str.startswith(layer)] > 0.1
        assert np.unique(has_role, axis=0).tolist() == [expected]


@pytest.mark.parametrize("directed", [True, False])
@pytest.mark.parametrize("settings", [{}, {"rank": 1}, {"rank": 200}, {"method": "paper"}], ids=str)
@pytest.mark.parametrize("graph_name", EDGE_CASE_GRAPHS)
def test_edge_case_graph_has_valid_vectors(graph_name, settings, directed):
    model = TDNE(directed=directed, **settings).fit(EDGE_CASE_GRAPHS[graph_name])
    # The links do not depend on these settings, so one combination checks them.
    assert_valid_model(model, check_links=not settings)
    assert model.features_.shape[1] == min(settings.get("rank", 128), 128)


@given(
    small_graphs(st.sampled_from([0, 1, -1, 1e-12, 1e12, -1e12, 3.5])),
    st.booleans(),
    st.sampled_from(["auto", 1, 3, 20]),
    st.sampled_from(["weighted", "paper"]),
    st.integers(1, 8),
)
def test_any_small_graph_has_valid_vectors(edges, directed, rank, method, n_steps):
    assert_valid_model(TDNE(n_steps, rank, method, directed).fit(edges))


@given(small_graphs(), st.booleans(), st.integers(0, 99))
def test_vectors_do_not_depend_on_edge_order(edges, directed, seed):
    shuffled_edges = edges.sample(frac=1, random_state=seed)
    model = TDNE(directed=directed).fit(shuffled_edges)
    assert_identical_vectors(model, TDNE(directed=directed).fit(edges))


@pytest.mark.parametrize("node_count", [600, pytest.param(6000, marks=pytest.mark.long)])
def test_results_do_not_depend_on_thread_count(node_count, monkeypatch):
    if node_count < 6000:  # with the default sizes, each operation would be a single task
        monkeypatch.setattr(base, "DENSE_BLOCK_SIZE", 2**14)
        monkeypatch.setattr(cpu, "SPMM_TASK_SIZE", 2**16)
    call_counts = Counter()
    starmap = ThreadPool.starmap

    def count_call(pool, function, argument_tuples):
        tasks = list(argument_tuples)
        call_counts["parallel" if len(tasks) > 1 else "sequential"] += pool.thread_count > 1
        return starmap(pool, function, tasks)

    monkeypatch.setattr(ThreadPool, "starmap", count_call)
    edges = generate_communities(node_count)
    expected = TDNE(n_jobs=1).fit(edges)
    model = TDNE(n_jobs=3).fit(edges)
    assert call_counts["parallel"] > call_counts["sequential"]
    assert_identical_vectors(model, expected)

    for compute_links in (lambda fitted: fitted.reconstruct(999), TDNE.predict_links):
        call_counts.clear()
        links = compute_links(model)
        assert call_counts["parallel"] > 0
        pd.testing.assert_frame_equal(links, compute_links(expected), check_exact=True)


def test_traversal_order_groups_communities_and_does_not_change_vectors(monkeypatch):
    keys = np.random.default_rng(0).permutation(2000)
    edges = generate_communities(2000).apply(lambda column: keys[column])
    expected = TDNE().fit(edges)
    monkeypatch.setattr(reordering, "MIN_REORDERED_NODES", 0)
    communities = np.argsort(keys)[build_graph(edges).traversal_order] // COMMUNITY_SIZE
    assert (np.diff(communities) == 0).mean() > 0.7

    model = TDNE().fit(edges)
    assert_identical_vectors(model, expected)
    expected_pairs = set(list_pairs(expected.predict_links(top_k=5)))
    pairs = set(list_pairs(model.predict_links(top_k=5)))
    assert len(pairs & expected_pairs) > 0.7 * len(expected_pairs)


@pytest.mark.parametrize("weight", [2.0**-40, 2.0**40])
def test_vectors_do_not_depend_on_weight_scale(weight):
    edges = generate_communities()
    model = TDNE().fit(edges.assign(weight=weight))
    assert_identical_vectors(model, TDNE().fit(edges.assign(weight=1)))


def test_nearest_neighbor_is_in_the_same_community_or_small_component():
    short_paths = build_edge_frame((key, key + 1) for key in range(2000, 11_000) if key % 3 != 1)
    features = TDNE().fit(pd.concat([generate_communities(2000), short_paths])).features_
    groups = np.r_[np.arange(2000) // COMMUNITY_SIZE, 100 + np.arange(9000) // 3]
    sample = np.arange(0, 11_000, 7)
    similarity = features[sample] @ features.T
    similarity[np.arange(len(sample)), sample] = -1

    is_same_group = groups[similarity.argmax(axis=1)] == groups[sample]
    is_in_path = sample >= 2000
    assert is_same_group[~is_in_path].mean() > 0.98
    assert is_same_group[is_in_path].all()
    assert np.abs(similarity[is_in_path]).mean() < 0.1
