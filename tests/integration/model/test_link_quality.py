"""Predicted links are accurate, calibrated and explained, and their evaluation has no leakage."""

from functools import cache
from typing import NamedTuple

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from tdne_ops import TDNE
from tests.support.evaluation import evaluate_edges
from tests.support.graphs import (
    build_edge_frame,
    generate_communities,
    list_pairs,
    load_public_graph,
)


class HoldoutResult(NamedTuple):
    model: TDNE
    links: pd.DataFrame  # with the column is_held_out
    train_edges: pd.DataFrame


def predict_held_out_edges(edges, directed):
    """Fit on 90% of the edges, and predict as many links as were held out."""
    edges = edges[edges.source != edges.target]
    is_held_out = np.random.default_rng(0).random(len(edges)) < 0.1
    held_out = set(list_pairs(edges[is_held_out]))
    model = TDNE(directed=directed).fit(edges[~is_held_out])
    links = model.predict_links(len(held_out))
    if not directed:
        held_out |= {pair[::-1] for pair in held_out}
    links["is_held_out"] = [pair in held_out for pair in list_pairs(links)]
    return HoldoutResult(model, links, edges[~is_held_out])


@cache
def predict_on_generated_graph(directed):
    """The graph's components differ in density, so that the probabilities vary."""
    rng = np.random.default_rng(0)
    densities = rng.uniform(0.2, 1, 120)
    components = [nx.gnp_random_graph(20, density, rng, directed) for density in densities]
    edges = build_edge_frame(nx.disjoint_union_all(components).edges)
    return predict_held_out_edges(edges, directed)


def assert_calibrated(links):
    errors = (links.probability - links.is_held_out).to_numpy()
    decile_errors = np.abs([decile.mean() for decile in np.array_split(errors, 10)])
    assert decile_errors.mean() <= 0.05
    assert decile_errors.max() <= 0.15


@pytest.mark.parametrize("directed", [True, False])
def test_probabilities_are_calibrated_and_threshold_filters_them(directed):
    model, links, _ = predict_on_generated_graph(directed)
    assert_calibrated(links)
    assert links.probability.is_monotonic_decreasing
    assert links.probability.max() - links.probability.min() > 0.3
    filtered = model.predict_links(len(links), threshold=0.5)
    assert list_pairs(filtered) == list_pairs(links[links.probability >= 0.5]) != []


def test_ranker_does_not_overfit_small_graph():
    links = predict_held_out_edges(generate_communities(seed=1), directed=True).links
    assert abs(links.probability.mean() - links.is_held_out.mean()) < 0.04


@pytest.mark.long
@pytest.mark.parametrize(
    ("name", "directed"),
    [
        ("cora", True),
        ("bitcoin_otc", True),
        ("cnr_2000", True),
        ("ppi", False),
        ("movielens_small", False),
    ],
)
def test_probabilities_are_calibrated_on_public_graphs(name, directed):
    assert_calibrated(predict_held_out_edges(load_public_graph(name), directed).links)


@pytest.mark.parametrize("directed", [True, False])
def test_smaller_top_n_gives_prefix_of_list(directed):
    model, links, _ = predict_on_generated_graph(directed)
    assert list_pairs(model.predict_links(100)) == list_pairs(links[:100])


@pytest.mark.parametrize("directed", [True, False])
def test_via_lists_common_neighbors_of_lowest_degree(directed):
    _, links, train_edges = predict_on_generated_graph(directed)
    graph = nx.from_pandas_edgelist(train_edges)
    assert len(links) > 1000
    for link in links[::10].itertuples():
        common_neighbors = set(nx.common_neighbors(graph, link.source, link.target))
        assert f"{len(common_neighbors)} common neighbour" in link.reason
        assert ("links back" in link.reason) == graph.has_edge(link.source, link.target)
        assert set(link.via) <= common_neighbors
        expected_degrees = sorted(graph.degree[node] for node in common_neighbors)[:3]
        assert [graph.degree[node] for node in link.via] == expected_degrees


def test_link_to_hub_is_explained():
    edges = [("hub", leaf) for leaf in range(500)] + [("other", leaf) for leaf in (3, 77, 499)]
    links = TDNE(directed=False).fit(build_edge_frame(edges)).predict_links(top_k=20)
    link = links.set_index(["source", "target"]).loc["other", "hub"]
    assert link.reason == "3 common neighbours"
    assert set(link.via) == {3, 77, 499}


def test_bipartite_link_is_explained_by_three_step_path():
    edges = build_edge_frame([("ann", "Up"), ("bob", "Up"), ("bob", "Cars")])
    links = TDNE().fit(edges).predict_links(top_k=3)
    link = links.set_index(["source", "target"]).loc["ann", "Cars"]
    assert (link.reason, link.via) == ("joined by paths of three steps", ["bob"])


def test_ranker_uses_edge_weights():
    """In each star, the two leaves with weight 10 are adjacent, and no other leaves are."""
    rng = np.random.default_rng(0)
    star_edges, leaf_pairs = [], set()
    for hub in range(0, 4500, 9):
        pair = sorted(hub + 1 + rng.permutation(8)[:2])
        star_edges += [(hub, leaf, 10 if leaf in pair else 1) for leaf in range(hub + 1, hub + 9)]
        leaf_pairs.add(tuple(pair))
    held_out = set(sorted(leaf_pairs)[::10])
    edges = build_edge_frame(star_edges + [(*pair, 1) for pair in sorted(leaf_pairs - held_out)])

    def count_hits(edges):
        return len(held_out & set(list_pairs(TDNE(directed=False).fit(edges).predict_links(50))))

    assert count_hits(edges) > 45
    assert count_hits(edges.drop(columns="weight")) < 15


def test_ranker_outperforms_baselines_on_clustered_graph():
    edges = build_edge_frame(nx.powerlaw_cluster_graph(1000, 4, 0.8, seed=0).edges)
    result = evaluate_edges(edges, directed=True)
    assert result.tdne.precision > result.adamic_adar.precision > 0.03
    assert result.tdne.recall > result.adamic_adar.recall > result.degree_product.recall


@pytest.mark.parametrize("directed", [True, False])
def test_evaluation_has_no_leakage_on_random_graph(directed):
    graph = nx.gnp_random_graph(600, 0.05, seed=0, directed=directed)
    result = evaluate_edges(build_edge_frame(graph.edges), directed)
    assert result.held_out_count > 1500
    assert result.tdne.precision < 0.015  # 0.005 by chance
    assert result.tdne.recall < 0.03  # 0.0175 by chance
