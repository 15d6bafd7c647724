"""The exact top pairs by the decomposition."""

import tracemalloc

import networkx as nx
import numpy as np
import pytest

from tdne_ops import TDNE
from tests.support.graphs import build_edge_frame, generate_communities, list_pairs


@pytest.mark.parametrize("directed", [True, False])
def test_paper_method_ranks_pairs_by_inner_product_of_role_vectors(directed):
    model = TDNE(method="paper", directed=directed).fit(generate_communities(node_count=1200))
    scores = model.embedding_ @ model.embedding_.T
    candidates = scores[~np.eye(1200, dtype=bool)] if directed else scores[np.triu_indices(1200, 1)]
    table = model.reconstruct(5000)
    np.testing.assert_allclose(table.score, np.sort(candidates)[::-1][:5000], rtol=1e-5)
    np.testing.assert_allclose(table.score, scores[table.source, table.target])


def test_weighted_method_reconstructs_edges():
    edges = generate_communities()
    table = TDNE(rank=128).fit(edges).reconstruct(1000)
    assert len(set(list_pairs(table)) & set(list_pairs(edges))) >= 950


def test_memory_is_subquadratic_when_all_scores_tie():
    model = TDNE(rank=2, directed=False).fit(build_edge_frame(nx.star_graph(50_000).edges))
    tracemalloc.start()
    table = model.reconstruct(60_000)
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert len(table) == 60_000
    assert (table.source[:50_000] == 0).all()
    assert peak_bytes < 300e6
