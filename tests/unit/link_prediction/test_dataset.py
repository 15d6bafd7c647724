from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from tdne_ops import TDNEError
from tdne_ops.config.prediction import PredictionSettings
from tdne_ops.graph.converters import build_snapshot
from tdne_ops.graph.tables import EdgeTable, NodeTable
from tdne_ops.link_prediction.dataset import LinkDataset

# The people are 0 and 1, and the films 2 and 3.
SNAPSHOT = build_snapshot(
    pd.DataFrame(
        [(0, 2, "RATED"), (1, 3, "RATED"), (0, 1, "KNOWS")],
        columns=["source", "target", "relationship_type"],
    ),
    directed=True,
    nodes=pd.DataFrame({"node": range(4), "label": ["Person", "Person", "Film", "Film"]}),
)


def list_allowed_pairs(dataset):
    pairs = np.indices((4, 4)).reshape(2, -1)
    return pairs.T[dataset.is_allowed(*pairs)].tolist()


def test_target_type_separates_target_edges_from_context():
    settings = PredictionSettings(target_relationship_type="RATED")
    dataset = LinkDataset.from_snapshot(SNAPSHOT, settings)
    assert np.argwhere(dataset.target_edges.adjacency.toarray()).tolist() == [[0, 2], [1, 3]]
    assert np.argwhere(dataset.context_edges.toarray()).tolist() == [[0, 1]]
    assert dataset.graph.edge_count == 3
    assert list_allowed_pairs(dataset) == [[0, 2], [0, 3], [1, 2], [1, 3]]


def test_rejections_loops_and_label_filters_are_not_allowed():
    snapshot = replace(SNAPSHOT, rejected=EdgeTable(np.array([1]), np.array([0])))
    dataset = LinkDataset.from_snapshot(snapshot, PredictionSettings(target_labels=["Person"]))
    assert list_allowed_pairs(dataset) == [[0, 1]]


def test_label_filter_without_labels_names_nodes_option():
    snapshot = replace(SNAPSHOT, nodes=NodeTable.from_keys(SNAPSHOT.nodes.keys))
    with pytest.raises(TDNEError, match="give --nodes"):
        LinkDataset.from_snapshot(snapshot, PredictionSettings(source_labels=["Person"]))


def test_partly_unknown_labels_are_logged(caplog):
    LinkDataset.from_snapshot(SNAPSHOT, PredictionSettings(target_labels=["Person", "Films"]))
    assert "Did you mean 'Film'" in caplog.text


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"target_relationship_type": "rated"}, "Did you mean 'RATED'"),
        ({"source_labels": ["person"]}, "Did you mean 'Person'"),
        ({"source_labels": ["Film"]}, "No relationship to predict"),
    ],
)
def test_settings_that_allow_no_link_raise(settings, message):
    with pytest.raises(TDNEError, match=message):
        LinkDataset.from_snapshot(SNAPSHOT, PredictionSettings(**settings))
