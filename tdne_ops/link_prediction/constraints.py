"""Infer from a graph's edges which labels a link may join.

Two categories of label matter. Type labels partition the nodes, as Person and Film do, and a link
may join two types only if an edge does. The partition is selected by minimum description length
(MDL). Any other label matters only where the absence of its edges is statistically significant,
which yields an exclusion rule. So labels that are independent of the edges have no effect.

References
----------
J. Rissanen, "Modeling by Shortest Data Description", Automatica, 1978.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from tdne_ops.graph.csr import Graph

MAX_LABEL_COUNT = 1024  # the most frequent labels are considered
MAX_RULE_COUNT = 1000  # the rules with the most expected edges are applied
MAX_CLASS_COUNT = 2048  # no rule is applied that could exceed it
MIN_RULE_EVIDENCE = 10.0  # the negative log of the probability of one spurious rule
MAX_PARTITION_COUNT = 64  # the partitions that hill climbing evaluates
# In nats. It accepts a small schema on little evidence, but not many labels that explain nothing.
MIN_PARTITION_SCORE = -40.0
PAIR_COST_OVERHEAD = 2  # in nats, for each listed pair of types, beyond the cost of its index


class AllowedPairs(NamedTuple):
    """A link from u to v is allowed if `allowed[node_classes[u], node_classes[v]]`."""

    node_classes: np.ndarray  # int32 of shape (node_count,)
    allowed: np.ndarray  # bool of shape (class_count, class_count)


@dataclass(frozen=True)
class LabelConstraints:
    """The nodes' labels, and the job's settings for them.

    Parameters
    ----------
    label_set_ids : integer array of shape (node_count,)
        Each node's index into `label_sets`.
    label_sets : list of lists of str
    source_labels, target_labels : list of str, optional
        If given, that endpoint of a link must have at least one of these labels.
    stored_edges : tuple of two integer arrays, optional
        For an undirected graph whose pairs are listed once: the sources and the targets of its
        edges in their stored direction. Links are then oriented like those edges.
    """

    label_set_ids: np.ndarray
    label_sets: list[list[str]]
    source_labels: list[str] | None = None
    target_labels: list[str] | None = None
    stored_edges: tuple[np.ndarray, np.ndarray] | None = None

    def infer_allowed_pairs(self, graph: Graph) -> AllowedPairs:
        """Group the nodes into classes, and decide which pairs of classes a link may join.

        Parameters
        ----------
        graph : Graph
            Only its edges count as evidence, so that held-out edges do not leak.

        Returns
        -------
        AllowedPairs
        """
        used_ids, set_ids = np.unique(self.label_set_ids, return_inverse=True)
        label_sets = [self.label_sets[index] for index in used_ids]
        sources, targets = graph.entry_rows, graph.adjacency.indices
        edge_counts = _count_group_pairs(set_ids, sources, targets, len(used_ids))
        classes, allowed = _infer_classes(label_sets, np.bincount(set_ids), edge_counts)

        is_source = _match_any_label(label_sets, self.source_labels)
        is_target = _match_any_label(label_sets, self.target_labels)
        refined_classes, representatives = _split_classes(classes, is_source, is_target)
        parent_pairs = np.ix_(classes[representatives], classes[representatives])
        is_requested = np.outer(is_source[representatives], is_target[representatives])
        allowed = allowed[parent_pairs] & is_requested
        if self.stored_edges:
            counts = _count_group_pairs(classes[set_ids], *self.stored_edges, classes.max() + 1)
            is_stored_direction = counts.toarray()[parent_pairs] > 0
            allowed &= is_stored_direction | ~allowed.T
        return AllowedPairs(refined_classes[set_ids].astype(np.int32), allowed)


def _match_any_label(label_sets: list[list[str]], labels: list[str] | None) -> np.ndarray:
    """Return whether each label set has one of `labels`. All match if there are no `labels`."""
    if not labels:
        return np.ones(len(label_sets), bool)
    requested_labels = set(labels)
    return np.array([not requested_labels.isdisjoint(label_set) for label_set in label_sets])


def _infer_classes(
    label_sets: list[list[str]], node_counts: np.ndarray, edge_counts: sp.csr_array
) -> tuple[np.ndarray, np.ndarray]:
    """Return each label set's class, and the allowed pairs of classes."""
    membership = _build_membership(label_sets, node_counts)
    classes = _select_types(membership, edge_counts)
    allowed = _count_type_pairs(classes, edge_counts) > 0
    for source_literal, target_literal in _find_rules(membership, node_counts, edge_counts):
        is_source = _evaluate_literal(membership, source_literal)
        is_target = _evaluate_literal(membership, target_literal)
        excluded_pairs = np.ix_(np.unique(classes[is_source]), np.unique(classes[is_target]))
        is_redundant = not allowed[excluded_pairs].any()
        if is_redundant or 4 * len(allowed) > MAX_CLASS_COUNT:  # a class may split into four
            continue
        refined_classes, representatives = _split_classes(classes, is_source, is_target)
        allowed = allowed[np.ix_(classes[representatives], classes[representatives])]
        allowed &= ~np.outer(is_source[representatives], is_target[representatives])
        classes = refined_classes
    return classes, allowed


def _build_membership(label_sets: list[list[str]], node_counts: np.ndarray) -> sp.csc_array:
    """Return a 0/1 matrix with a row for each label set, and labels by descending frequency.

    Column 0 matches any node, so labels that every node has are omitted.
    """
    rows = np.repeat(np.arange(len(label_sets)), [len(labels) + 1 for labels in label_sets])
    entry_labels = [label for labels in label_sets for label in ("", *labels)]
    _, columns = np.unique(entry_labels, return_inverse=True)
    membership = sp.csc_array((np.ones(len(rows)), (rows, columns)))
    frequencies = node_counts @ membership
    order = np.argsort(-frequencies, kind="stable")
    informative_columns = order[frequencies[order] < frequencies[0]]
    return membership[:, np.r_[0, informative_columns][:MAX_LABEL_COUNT]]


def _evaluate_literal(membership: sp.csc_array, literal: int) -> np.ndarray:
    """Return a mask of label sets. Literals number the labels, and then their negations."""
    is_negated, column = divmod(literal, membership.shape[1])
    return membership[:, [column]].toarray().ravel() != is_negated


def _find_rules(
    membership: sp.csc_array, node_counts: np.ndarray, edge_counts: sp.csr_array
) -> np.ndarray:
    """Return the pairs of literals that no edge joins, by descending expected edge count.

    The null hypothesis is the configuration model, with a Bonferroni correction over all pairs.
    """

    def append_negations(counts: np.ndarray) -> np.ndarray:
        return np.concatenate([counts, counts[0] - counts])

    label_pair_counts = (membership.T @ edge_counts @ membership).toarray()
    observed = append_negations(append_negations(label_pair_counts).T).T
    edge_count = observed[0, 0]
    degrees = observed[:, 0] + observed[0, :]
    expected = np.outer(degrees, degrees) / (4 * max(edge_count, 1))
    # The edges of one node are not independent, so each node contributes at most one bit.
    frequencies = append_negations(node_counts @ membership)
    evidence = np.minimum(expected, np.minimum.outer(frequencies, frequencies) * np.log(2))
    is_significant = evidence > MIN_RULE_EVIDENCE + np.log(observed.size)
    rules = np.argwhere((observed == 0) & is_significant)
    order = np.argsort(-expected[rules[:, 0], rules[:, 1]], kind="stable")
    return rules[order[:MAX_RULE_COUNT]]


def _select_types(membership: sp.csc_array, edge_counts: sp.csr_array) -> np.ndarray:
    """Number each label set by its type label, from 1. One without a type label gets 0.

    Supertypes and status labels partition the nodes too. Hill climbing finds the partition with
    the minimum description length.
    """
    labels = membership[:, 1:]
    is_disjoint = (labels.T @ labels).toarray() == 0
    is_labeled = np.diff(labels.tocsr().indptr) > 0
    # Each labeled node has either a candidate, or a label that never occurs with it.
    candidates = [
        label
        for label, is_alternative in enumerate(is_disjoint | np.eye(len(is_disjoint), dtype=bool))
        if (labels @ is_alternative > 0)[is_labeled].all()
    ]
    best_types = np.zeros(labels.shape[0], np.int64)
    best_partition: list[int] = []
    best_score = MIN_PARTITION_SCORE
    untried_labels = candidates
    for _ in range(MAX_PARTITION_COUNT):
        if not untried_labels:
            break
        partition = untried_labels[:1]
        for label in best_partition + candidates:
            if is_disjoint[label, partition].all():
                partition.append(label)
        untried_labels = np.setdiff1d(untried_labels, partition).tolist()
        types = (labels[:, partition] @ np.arange(1, len(partition) + 1)).astype(np.int64)
        score = _score_partition(_count_type_pairs(types, edge_counts))
        if score > best_score:
            best_types, best_partition, best_score = types, partition, score
    return best_types


def _score_partition(pair_counts: np.ndarray) -> float:
    """Return the nats that excluding the empty type pairs saves, less those to list the rest."""
    edge_count = pair_counts.sum()
    if not edge_count:
        return -np.inf
    is_joined = pair_counts > 0
    endpoint_fractions = (pair_counts.sum(axis=0) + pair_counts.sum(axis=1)) / (2 * edge_count)
    saving = -edge_count * np.log(endpoint_fractions @ is_joined @ endpoint_fractions)
    type_count = np.count_nonzero(endpoint_fractions)
    pair_cost = np.log(type_count**2 / is_joined.sum()) + PAIR_COST_OVERHEAD
    return float(saving - is_joined.sum() * pair_cost)


def _count_type_pairs(types: np.ndarray, edge_counts: sp.csr_array) -> np.ndarray:
    """Aggregate the edge counts between label sets into a dense matrix between `types`."""
    entries = edge_counts.tocoo()
    type_count = types.max() + 1
    pair_counts = np.zeros((type_count, type_count))
    np.add.at(pair_counts, (types[entries.row], types[entries.col]), entries.data)
    return pair_counts


def _split_classes(
    classes: np.ndarray, is_source: np.ndarray, is_target: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the classes split by both masks, and the index of a member of each new class."""
    codes = 4 * classes + 2 * is_source + is_target
    _, representatives, refined_classes = np.unique(codes, return_index=True, return_inverse=True)
    return refined_classes, representatives


def _count_group_pairs(
    groups: np.ndarray, sources: np.ndarray, targets: np.ndarray, group_count: int
) -> sp.csr_array:
    """Count the edges from each group of nodes to each group."""
    if group_count == 1:
        return sp.csr_array([[float(len(sources))]])
    groups = groups.astype(np.int32)
    entries = np.ones(len(sources)), (groups[sources], groups[targets])
    return sp.csr_array(entries, shape=(group_count, group_count))
