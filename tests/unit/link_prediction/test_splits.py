import numpy as np
import pandas as pd
import pytest

from tdne_ops import TDNEError
from tdne_ops.config.prediction import PredictionSettings
from tdne_ops.graph.converters import build_snapshot
from tdne_ops.link_prediction.dataset import LinkDataset
from tdne_ops.link_prediction.splits import iterate_folds, split_by_time, split_randomly
from tests.support.graphs import generate_communities


def build_dataset(edges, directed=True):
    return LinkDataset.from_snapshot(build_snapshot(edges, directed))


def list_key_pairs(matrix, dataset):
    keys, entries = dataset.target_edges.nodes, matrix.tocoo()
    return set(zip(keys[entries.row], keys[entries.col], strict=True))


def split_edges_by_time(edges, **settings):
    snapshot, settings = build_snapshot(edges, directed=True), PredictionSettings(**settings)
    return split_by_time(LinkDataset.from_snapshot(snapshot, settings), snapshot, settings)


@pytest.mark.parametrize("directed", [True, False])
def test_folds_partition_edges(directed):
    dataset = build_dataset(generate_communities(), directed)
    adjacency, splits = dataset.target_edges.adjacency, list(iterate_folds(dataset, (0,)))
    assert len(splits) == 10
    assert (sum(split.held_out for split in splits) != adjacency).nnz == 0
    for train, held_out in splits:
        assert (train.target_edges.adjacency + held_out != adjacency).nnz == 0
        assert held_out.nnz == pytest.approx(adjacency.nnz / 10, rel=0.25)
        assert ((held_out != held_out.T).nnz > 0) == directed


def test_held_out_edges_depend_only_on_keys_and_seed():
    def list_held_out(edges, seed):
        dataset = build_dataset(edges)
        return list_key_pairs(split_randomly(dataset, seed).held_out, dataset)

    edges = generate_communities()
    subgraph = edges[(edges.source >= 100) & (edges.target >= 100)]
    expected = {pair for pair in list_held_out(edges, 0) if min(pair) >= 100}
    assert list_held_out(subgraph, 0) == expected != list_held_out(subgraph, 1)


def test_time_split_holds_out_only_pairs_first_linked_after_cutoff():
    earlier = [(i, i + 1, "A", i) for i in range(17)] + [(30, 31, "A", None)]
    later = [(0, 1, "A", 50), (5, 9, "A", 50), (7, 2, "B", 50), (8, 2, "B", 3)]
    columns = ["source", "target", "relationship_type", "timestamp"]
    edges = pd.DataFrame(earlier + later, columns=columns)
    train, held_out = split_edges_by_time(edges, target_relationship_type="A")
    assert list_key_pairs(held_out, train) == {(5, 9)}
    assert list_key_pairs(train.target_edges.adjacency, train) == {edge[:2] for edge in earlier}
    assert list_key_pairs(train.context_edges, train) == {(8, 2)}


@pytest.mark.parametrize("columns", [{}, {"timestamp": 7}, {"timestamp": np.nan}])
def test_time_split_needs_two_distinct_times(columns):
    with pytest.raises(TDNEError, match="same time, or none"):
        split_edges_by_time(generate_communities().assign(**columns))
