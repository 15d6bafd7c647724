import numpy as np
from hypothesis import given

from tdne_ops.graph.converters import build_snapshot
from tdne_ops.graph.sparse import contains_entries, filter_entries
from tests.support.graphs import small_graphs


def list_entries(matrix):
    entries = matrix.tocoo()
    return list(zip(entries.row, entries.col, entries.data, strict=True))


@given(small_graphs())
def test_contains_entries_matches_set_lookup(edges):
    matrix = build_snapshot(edges, directed=True).graph.adjacency
    stored_pairs = {(row, column) for row, column, _ in list_entries(matrix)}
    rows, columns = np.indices(matrix.shape).reshape(2, -1)
    expected = [pair in stored_pairs for pair in zip(rows, columns, strict=True)]
    assert contains_entries(matrix, rows, columns).tolist() == expected


@given(small_graphs())
def test_filter_entries_keeps_explicit_zeros(edges):
    matrix = build_snapshot(edges, directed=True).graph.adjacency
    expected = [entry for entry in list_entries(matrix) if entry[2] <= 0.5]
    assert list_entries(filter_entries(matrix, matrix.data <= 0.5)) == expected
