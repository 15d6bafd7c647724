"""Explanations against a reference that enumerates paths with NetworkX."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from tdne_ops.backends.factory import open_cpu_backend
from tdne_ops.config.prediction import PredictionSettings
from tdne_ops.graph.converters import build_snapshot
from tdne_ops.link_prediction import explanations
from tdne_ops.link_prediction.dataset import LinkDataset
from tdne_ops.link_prediction.explanations import MAX_TARGET_FANOUT, MAX_VIA_COUNT, explain_links
from tdne_ops.link_prediction.traversal.neighbors import build_neighbor_lists
from tests.support.graphs import build_edge_frame, generate_communities, list_pairs


def explain_pairs(edges, pairs, directed=True, max_fanout=64, n_jobs=1):
    """Explain pairs of keys. Return the reasons, the via keys, and the keys in row order."""
    snapshot = build_snapshot(edges, directed)
    target_type = "LINK" if "relationship_type" in edges else None
    settings = PredictionSettings(target_relationship_type=target_type)
    lists = build_neighbor_lists(LinkDataset.from_snapshot(snapshot, settings), max_fanout)
    keys = snapshot.nodes.keys
    sources = keys.get_indexer([source for source, _ in pairs]).astype(np.int32)
    targets = keys.get_indexer([target for _, target in pairs]).astype(np.int32)
    with open_cpu_backend(n_jobs) as backend:
        reasons, via = explain_links(lists, sources, targets, directed, backend)
    key_list = keys.tolist()
    via_keys = [[key_list[index] for index in row if index >= 0] for row in via.tolist()]
    return reasons.tolist(), via_keys, key_list


def explain_by_enumeration(graph, sorted_neighbors, source, target, max_fanout):
    """Return the reason for one pair, and the path weight of each intermediate node."""
    common_neighbors = nx.common_neighbors(graph, source, target)
    if count := len(common_neighbors):
        reason = "1 common neighbour" if count == 1 else f"{count} common neighbours"
        return reason, {node: graph.degree[node] ** -0.5 for node in common_neighbors}
    weights = {}
    for second in sorted_neighbors[target][:MAX_TARGET_FANOUT]:
        for first in sorted_neighbors[second][:max_fanout]:
            if graph.has_edge(source, first):
                path_weight = (graph.degree[first] * graph.degree[second]) ** -0.5
                weights[second] = weights.get(second, 0) + path_weight
    reason = "joined by paths of three steps" if weights else "a likely target for such a node"
    return reason, weights


@pytest.mark.parametrize("max_fanout", [3, 64])
def test_explanations_match_path_enumeration(max_fanout, monkeypatch):
    monkeypatch.setattr(explanations, "BATCH_SIZE", 500)
    hub = 200
    hub_edges = build_edge_frame((key, hub) for key in range(200) if key % 20 > 1)
    edges = pd.concat([generate_communities(node_count=200, degree=4), hub_edges])
    graph = nx.Graph(list_pairs(edges))
    rng = np.random.default_rng(0)
    pairs = [*rng.choice(list(graph), (3000, 2)).tolist(), *([key, hub] for key in graph)]
    pairs = [pair for pair in pairs if pair[0] != pair[1] and not graph.has_edge(*pair)]

    reasons, via, keys = explain_pairs(edges, pairs, max_fanout=max_fanout, n_jobs=2)

    assert len(set(reasons)) >= 6
    key_order = sorted(keys, key=graph.degree, reverse=True)
    sorted_neighbors = {key: sorted(graph[key], key=key_order.index) for key in graph}
    for pair, reason, via_keys in zip(pairs, reasons, via, strict=True):
        expected_reason, weights = explain_by_enumeration(
            graph, sorted_neighbors, *pair, max_fanout
        )
        assert reason == expected_reason
        assert len(set(via_keys)) == len(via_keys)
        expected_weights = sorted(weights.values(), reverse=True)[:MAX_VIA_COUNT]
        assert [weights[key] for key in via_keys] == pytest.approx(expected_weights)


@pytest.mark.parametrize(
    ("typed_edges", "expected_reason", "expected_via"),
    [
        (["ba LINK"], "the target links back", []),
        (["ba LINK", "ac LINK", "bc LINK"], "the target links back; 1 common neighbour", ["c"]),
        (["ab OTHER", "ba LINK"], "already joined by another type", []),
        (
            ["ab OTHER", "ac LINK", "cd LINK", "db LINK"],
            "already joined by another type; joined by paths of three steps",
            ["d"],
        ),
    ],
)
def test_reason_reports_existing_edge_between_endpoints(typed_edges, expected_reason, expected_via):
    rows = [(*endpoints, type_name) for endpoints, type_name in map(str.split, typed_edges)]
    edges = pd.DataFrame(rows, columns=["source", "target", "relationship_type"])
    reasons, via, _ = explain_pairs(edges, [("a", "b")])
    assert (reasons, via) == ([expected_reason], [expected_via])


def test_empty_input_has_no_explanations():
    assert explain_pairs(build_edge_frame([(0, 1)]), [])[:2] == ([], [])
