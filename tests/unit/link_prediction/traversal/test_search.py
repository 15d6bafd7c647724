"""The traversal kernels and their workspace, without the feature kernels."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tdne_ops.link_prediction.traversal.search import traverse_from_source
from tdne_ops.link_prediction.traversal.workspace import (
    FIRST_SLOT,
    SOURCE_SLOT,
    ScoreColumns,
    ThreadLocalWorkspace,
    clear_workspace,
    create_workspace,
)
from tests.support.dense_features import (
    DenseGraph,
    build_similarity_matrix,
    compute_traversal_scores,
)
from tests.support.link_datasets import HUB, NODE_COUNT, get_index


def run_traversal(index, source):
    table, workspace = index.node_features, create_workspace(NODE_COUNT)
    traverse_from_source(
        index.neighbor_lists, table.similar_nodes, table.similarities, workspace, source
    )
    return workspace


@pytest.mark.parametrize("case", ["truncated", "undirected_truncated"])
def test_truncated_traversal_matches_dense_reference(case):
    index = get_index(case)
    graph = DenseGraph(index.dataset, index.limits.max_fanout)
    similarity = build_similarity_matrix(index.node_features)
    scores, is_unambiguous = compute_traversal_scores(graph, similarity, index.limits.beam_width)
    sources = np.flatnonzero(is_unambiguous)
    expected = np.stack([scores[name][sources] for name in ScoreColumns._fields], axis=-1)

    workspaces = [run_traversal(index, source) for source in sources]
    actual = [workspace.path_scores[workspace.slots] for workspace in workspaces]
    np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-5)

    # The case must reach the fanout limit, and both take and skip the fifth hop.
    assert graph.degree.max() > graph.max_fanout
    has_fifth_hop = scores["beam_five_hop_paths"][sources].any(axis=1)
    assert 0 < has_fifth_hop.sum() < len(sources) / 2


def test_visited_nodes_occupy_consecutive_slots():
    workspace = run_traversal(get_index("truncated"), HUB)
    visited_nodes = np.flatnonzero(workspace.slots)
    slots = workspace.slots[visited_nodes]
    assert workspace.slots[HUB] == SOURCE_SLOT
    assert sorted(slots) == list(range(SOURCE_SLOT, workspace.slot_count[0]))
    np.testing.assert_array_equal(workspace.nodes[slots], visited_nodes)
    assert not workspace.path_scores[:FIRST_SLOT].any()


def test_clear_workspace_resets_slots_flags_and_scores():
    workspace = run_traversal(get_index("directed"), HUB)
    arrays = workspace.slots, workspace.flags, workspace.path_scores
    assert all(array.any() for array in arrays)
    clear_workspace(workspace)
    assert not any(array.any() for array in arrays)


def test_each_thread_has_its_own_workspace():
    state = ThreadLocalWorkspace(NODE_COUNT)
    state.workspace.slots[0] = SOURCE_SLOT
    with ThreadPoolExecutor(1) as executor:
        other_workspace = executor.submit(lambda: state.workspace).result()
    assert state.workspace.slots[0] == SOURCE_SLOT
    assert other_workspace.slots.tolist() == [0] * NODE_COUNT
