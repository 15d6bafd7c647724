import numpy as np
import pandas as pd
import pytest

from tdne_ops import TDNEError
from tdne_ops.graph.converters import build_snapshot
from tests.support.graphs import build_edge_frame

EDGES = build_edge_frame([("b", "d"), ("d", "e")])


def get_labels_by_key(snapshot):
    nodes = snapshot.nodes
    return {
        key: nodes.label_sets[id_] for key, id_ in zip(nodes.keys, nodes.label_set_ids, strict=True)
    }


def test_labels_may_be_text_lists_nulls_or_repeated_rows():
    labels = ["Person", ["Person", "Actor"], None, np.array(["Film"]), "Director"]
    nodes = pd.DataFrame({"node": ["d", "b", "c", "a", "d"], "label": labels})
    snapshot = build_snapshot(EDGES, True, nodes)
    assert get_labels_by_key(snapshot) == {
        "a": ["Film"],
        "b": ["Actor", "Person"],
        "c": [],
        "d": ["Director", "Person"],
        "e": [],
    }
    keys, edges = snapshot.nodes.keys, snapshot.edges
    assert (list(keys[edges.source]), list(keys[edges.target])) == (["b", "d"], ["d", "e"])
    assert build_snapshot(EDGES, True, nodes[::-1]).nodes.label_sets == snapshot.nodes.label_sets


def test_isolated_nodes_keep_long_integer_keys():
    edges = build_edge_frame([(2**63 - 1, 2**63 - 2)])
    nodes = pd.DataFrame({"node": np.array([2**63 - 1, 2**63 + 1], np.uint64)})
    assert list(build_snapshot(edges, True, nodes).nodes.keys) == [2**63 - 2, 2**63 - 1, 2**63 + 1]


def test_other_columns_are_reported_as_unused(caplog):
    build_snapshot(EDGES, True, pd.DataFrame({"node": ["b"], "Label": ["Person"]}))
    assert "not: Label" in caplog.text


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        (["b"], "nodes cannot be a list"),
        (pd.DataFrame({"Node": ["b"]}), "Did you mean 'Node'"),
        (pd.DataFrame({"node": ["b", None]}), "Row 1 of nodes has no key"),
        (pd.DataFrame({"node": ["b"], "label": [3]}), "Row 0 of nodes has a label of type int"),
        (pd.DataFrame({"node": [1, 2]}), "keys like 1, and the edges like 'b'"),
    ],
)
def test_invalid_nodes_raise_with_cause(nodes, message):
    with pytest.raises(TDNEError, match=message):
        build_snapshot(EDGES, True, nodes)
