from collections import Counter

import numpy as np
from hypothesis import given

from tdne_ops.graph import reordering
from tdne_ops.graph.converters import build_snapshot
from tests.support.graphs import generate_communities, small_graphs


def propagate_labels_in_python(adjacency):
    """Of several most frequent labels, the first to reach that count wins."""
    labels = list(range(adjacency.shape[0]))
    for node, neighbors in enumerate(np.split(adjacency.indices, adjacency.indptr[1:-1])):
        votes = Counter()
        for label in [labels[neighbor] for neighbor in neighbors]:
            if votes[label] == max(votes.values(), default=0):
                labels[node] = label
            votes[label] += 1
    return labels


@given(small_graphs())
def test_label_propagation_matches_reference(edges):
    adjacency = build_snapshot(edges, directed=False).graph.adjacency
    labels = np.arange(adjacency.shape[0], dtype=np.int32)
    reordering.propagate_labels(adjacency.indptr, adjacency.indices, labels)
    assert labels.tolist() == propagate_labels_in_python(adjacency)


def test_traversal_order_groups_shuffled_communities(monkeypatch):
    monkeypatch.setattr(reordering, "MIN_REORDERED_NODES", 0)
    shuffled_keys = np.random.default_rng(0).permutation(400)
    edges = generate_communities().map(shuffled_keys.__getitem__)
    order = build_snapshot(edges, directed=False).graph.traversal_order
    assert sorted(order) == list(range(400))
    communities = np.argsort(shuffled_keys)[order] // 20
    assert np.mean(np.diff(communities) == 0) > 0.7  # 0.05 in key order
