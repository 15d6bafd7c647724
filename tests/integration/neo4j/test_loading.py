"""Loading nodes and edges."""

import pandas as pd
import pytest

from tdne_ops.errors import InputError
from tdne_ops.neo4j.write.loading import load_edges, load_nodes
from tests.support.graphs import build_edge_frame


def read_labels(db):
    return {key: set(labels) for key, labels in db.query("MATCH (n) RETURN n.id, labels(n)")}


def test_load_nodes_adds_labels_only_to_new_nodes(db):
    db.query("CREATE (:Node:Existing {id: 1})")
    special_label = "a`) DELETE n //"
    keys = pd.Index([1, 2, 3, 4])
    label_lists = [["Person"], ["Person", special_label], [], ["Node"]]
    expected = {
        1: {"Node", "Existing"},
        2: {"Node", "Person", special_label},
        3: {"Node"},
        4: {"Node"},
    }
    assert load_nodes(db.database, keys, label_lists) == 3
    assert read_labels(db) == expected
    assert load_nodes(db.database, keys, [["Other"]] * 4) == 0
    assert load_edges(db.database, build_edge_frame([(2, 3), (3, 5)])) == 2
    assert read_labels(db) == expected | {5: {"Node"}}


@pytest.mark.parametrize(
    ("keys", "label_lists", "label", "message"),
    [
        ([2, 3], [[], ["TdneJob"]], "Node", "'TdneJob' is reserved"),
        ([2, 3], [[], []], "TdneJob", "'TdneJob' is reserved"),
        ([2, 3], [[], ["a\\b"]], "Node", "backslash"),
        (["1", "2"], [[], []], "Node", "keys of another type"),
    ],
)
def test_load_nodes_validates_before_writing(db, keys, label_lists, label, message):
    db.query("CREATE (:Node {id: 1})")
    with pytest.raises(InputError, match=message):
        load_nodes(db.database, pd.Index(keys), label_lists, label)
    assert read_labels(db) == {1: {"Node"}}
