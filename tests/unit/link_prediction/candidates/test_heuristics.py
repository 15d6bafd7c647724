"""`select_candidates` against a plain Python implementation."""

import numpy as np
import pytest

from tdne_ops.link_prediction.candidates.heuristics import (
    HEURISTIC_COUNT,
    TargetPool,
    select_candidates,
)
from tdne_ops.link_prediction.traversal.search import traverse_from_source
from tdne_ops.link_prediction.traversal.workspace import (
    FIRST_SLOT,
    LEADING,
    ScoreColumns,
    create_workspace,
)
from tests.support.dense_features import DenseGraph
from tests.support.link_datasets import NODE_COUNT, get_index

SCORE_NAMES = [
    "resource_allocation",
    "beam_three_hop_paths",
    "user_based_score",
    "item_based_score",
    "beam_four_hop_paths",
    "beam_five_hop_paths",
]


def select_reference_candidates(graph, pool, workspace, source, popular_scores, k):
    """Return the candidates in order, and the set of leading ones."""
    is_eligible = pool.allowed_classes[pool.node_classes[source], pool.node_classes]
    is_eligible &= (graph.target_edges[source] == 0) & (np.arange(NODE_COUNT) != source)
    visited_nodes = workspace.nodes[FIRST_SLOT : workspace.slot_count[0]]
    columns = workspace.path_scores[workspace.slots[visited_nodes]].T
    scores = dict(zip(ScoreColumns._fields, columns, strict=True))
    adjacent_scores = graph.neighbors[source, visited_nodes] * (1 + scores["resource_allocation"])
    heuristics = [
        (visited_nodes, adjacent_scores),
        *((visited_nodes, scores[name]) for name in SCORE_NAMES),
        (pool.popular_targets, np.maximum(popular_scores, 1e-30)),
    ]
    candidates, leading = [], set()
    for nodes, values in heuristics:
        order = np.argsort(-values, kind="stable")
        ranking = [nodes[i] for i in order if values[i] > 0 and is_eligible[nodes[i]]]
        candidates += [node for node in ranking[:k] if node not in candidates]
        leading.update(ranking[: -(-k // 4)])
    return candidates, leading


@pytest.mark.parametrize("case", ["context", "undirected_truncated"])
@pytest.mark.parametrize("k", [1, 6])
def test_candidates_are_the_union_of_each_heuristics_top_k(case, k):
    index = get_index(case)
    table = index.node_features
    graph = DenseGraph(index.dataset, index.limits.max_fanout)
    rng = np.random.default_rng(0)
    node_classes = rng.integers(2, size=NODE_COUNT, dtype=np.int32)
    allowed_classes = np.array([[True, True], [True, False]])
    pool = TargetPool(node_classes, allowed_classes, index.popular_targets[:10])
    for source in range(NODE_COUNT):
        workspace = create_workspace(NODE_COUNT)
        traverse_from_source(
            index.neighbor_lists, table.similar_nodes, table.similarities, workspace, source
        )
        popular_scores = rng.standard_normal(len(pool.popular_targets), np.float32)
        expected, expected_leading = select_reference_candidates(
            graph, pool, workspace, source, popular_scores, k
        )
        targets = np.empty(k * HEURISTIC_COUNT, np.int32)
        count = select_candidates(pool, workspace, source, popular_scores, k, targets)
        assert targets[:count].tolist() == expected
        assert set(np.flatnonzero(workspace.flags[workspace.slots] & LEADING)) == expected_leading
