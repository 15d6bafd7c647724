"""Inference of the label pairs that a link may join."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tdne_ops.graph.snapshot import GraphSnapshot
from tdne_ops.graph.tables import EdgeTable, NodeTable
from tdne_ops.link_prediction.constraints import MAX_CLASS_COUNT, LabelConstraints
from tdne_ops.link_prediction.dataset import LinkDataset
from tdne_ops.link_prediction.splits import split_randomly
from tests.support.graphs import generate_communities

# Each edge starts at a Person. Only two of them end at the single Company.
NODE_TYPES = np.repeat(["Person", "Film", "Company"], [200, 100, 1])
PERSON_EDGES = generate_communities(node_count=200)
FILM_EDGES = generate_communities(node_count=200, seed=1).eval("target = 200 + target // 2")
EDGES = np.vstack([PERSON_EDGES, FILM_EDGES, [[0, 300], [1, 300]]])


def build_labeled_snapshot(node_labels, edges, directed=True):
    """Node `i` has the key `i` and the labels `node_labels[i]`."""
    set_ids, label_sets = pd.factorize(pd.Series([tuple(sorted(labels)) for labels in node_labels]))
    keys = pd.RangeIndex(len(node_labels))
    nodes = NodeTable(keys, set_ids.astype(np.int32), list(map(list, label_sets)))
    sources, targets = np.array(edges, np.int32).T.copy()
    return GraphSnapshot(nodes, EdgeTable(sources, targets), directed)


def infer_allowed_matrix(node_labels, edges, directed=True, **settings):
    """Return whether a link is allowed, for each pair of nodes."""
    snapshot = build_labeled_snapshot(node_labels, edges, directed)
    nodes = snapshot.nodes
    constraints = LabelConstraints(nodes.label_set_ids, nodes.label_sets, **settings)
    node_classes, allowed = constraints.infer_allowed_pairs(snapshot.graph)
    return allowed[np.ix_(node_classes, node_classes)]


def add_random_tags(node_labels, seed, probabilities):
    rng = np.random.default_rng(seed)
    has_tag = rng.random((len(node_labels), len(probabilities))) < probabilities
    return [
        [*labels, *(f"Tag{tag}" for tag in np.flatnonzero(row))]
        for labels, row in zip(node_labels, has_tag, strict=True)
    ]


@given(
    seed=st.integers(0, 1000),
    probabilities=st.lists(st.sampled_from([0.005, 0.05, 0.3, 0.6, 0.95, 1.0]), max_size=14),
    directed=st.booleans(),
)
def test_random_tags_do_not_change_allowed_pairs(seed, probabilities, directed):
    node_labels = add_random_tags(NODE_TYPES[:, None], seed, probabilities)
    allowed = infer_allowed_matrix(node_labels, EDGES, directed)
    expected = np.outer(NODE_TYPES == "Person", np.ones(len(NODE_TYPES), bool))
    np.testing.assert_array_equal(allowed, expected if directed else expected | expected.T)


@pytest.mark.parametrize("common_labels", [[], ["Node"]])
@pytest.mark.parametrize("tag_count", [3, 12, 35, 100, 600])
def test_mutually_exclusive_random_tags_allow_all_pairs(common_labels, tag_count):
    tags = np.random.default_rng(0).integers(tag_count, size=1000)
    node_labels = [[*common_labels, f"Tag{tag}"] for tag in tags]
    assert infer_allowed_matrix(node_labels, generate_communities(node_count=1000)).all()


@pytest.mark.parametrize(
    "get_extra_labels",
    [
        lambda key, type_: ["Entity"],
        lambda key, type_: {1: ["Party"], 2: ["Party"], 3: ["Place"], 4: ["Place"]}.get(type_, []),
        lambda key, type_: ["Active" if key % 5 else "Inactive"],
        lambda key, type_: [f"Year{key % 4}"] * int(type_ == 0),
    ],
    ids=["base label", "supertypes", "status", "subtypes"],
)
def test_other_partitions_do_not_replace_small_types(get_extra_labels):
    rng, types = np.random.default_rng(0), np.repeat(range(6), [250, 80, 9, 50, 4, 3])
    edge_counts = {(0, 1): 250, (0, 2): 250, (0, 5): 250, (2, 3): 50, (3, 4): 50, (2, 2): 8}
    edges = np.vstack(
        [
            np.column_stack([rng.choice(np.flatnonzero(types == type_), count) for type_ in pair])
            for pair, count in edge_counts.items()
        ]
    )
    labels = [[f"Type{type_}", *get_extra_labels(key, type_)] for key, type_ in enumerate(types)]
    expected = [[(source, target) in edge_counts for target in types] for source in types]
    np.testing.assert_array_equal(infer_allowed_matrix(labels, edges), expected)


def test_types_constrain_graph_with_one_edge():
    allowed = infer_allowed_matrix([["Person"], ["Person", "Critic"], ["Film"]], [(0, 2)])
    assert np.argwhere(allowed).tolist() == [[0, 2], [1, 2]]


def test_overlapping_label_constrains_where_statistically_significant():
    people = [["Person", *["Actor"] * (key < 100), *["Fan"] * (key % 2)] for key in range(200)]
    edges = np.vstack([FILM_EDGES.query("source < 100"), PERSON_EDGES])
    allowed = infer_allowed_matrix(people + [["Film"]] * 100, edges)
    assert allowed[:100, 200:250].all()
    assert allowed[:200, :200].all()
    assert not allowed[100:, 200:].any()


def test_source_and_target_labels_restrict_allowed_pairs():
    allowed = infer_allowed_matrix(
        NODE_TYPES[:, None], EDGES, source_labels=["Person", "Film"], target_labels=["Company"]
    )
    expected = np.outer(NODE_TYPES == "Person", NODE_TYPES == "Company")
    np.testing.assert_array_equal(allowed, expected)


def test_stored_edges_orient_undirected_pairs():
    allowed = infer_allowed_matrix(NODE_TYPES[:, None], EDGES, False, stored_edges=tuple(EDGES.T))
    expected = np.outer(NODE_TYPES == "Person", np.ones(len(NODE_TYPES), bool))
    np.testing.assert_array_equal(allowed, expected)


def test_class_count_does_not_grow_with_label_set_count():
    node_labels = add_random_tags([["Node"]] * 20_000, 0, [0.5] * 24)
    snapshot = build_labeled_snapshot(node_labels, generate_communities(node_count=20_000))
    constraints = LabelConstraints(snapshot.nodes.label_set_ids, snapshot.nodes.label_sets)
    assert len(constraints.label_sets) > 5 * MAX_CLASS_COUNT
    assert constraints.infer_allowed_pairs(snapshot.graph).allowed.shape == (1, 1)


def test_held_out_edge_does_not_allow_its_own_pair():
    unlabeled = LinkDataset.from_snapshot(build_labeled_snapshot([[]] * 200, PERSON_EDGES))
    source, target = (indexes[0] for indexes in split_randomly(unlabeled, 0).held_out.nonzero())
    node_labels = [[{source: "A", target: "B"}.get(key, "C")] for key in range(200)]
    dataset = LinkDataset.from_snapshot(build_labeled_snapshot(node_labels, PERSON_EDGES))

    split = split_randomly(dataset, 0)

    pair = np.array([source]), np.array([target])
    assert dataset.is_allowed(*pair).all()
    assert not split.train.is_allowed(*pair).any()
    assert split.held_out[source, target] == 1
