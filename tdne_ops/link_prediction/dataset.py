"""The input of link prediction: the edges to predict, the other edges, and the allowed pairs."""

import logging
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import scipy.sparse as sp

from tdne_ops.config.prediction import PredictionSettings
from tdne_ops.errors import InputError, build_unknown_name_error
from tdne_ops.graph.csr import Graph
from tdne_ops.graph.snapshot import GraphSnapshot
from tdne_ops.graph.sparse import contains_entries
from tdne_ops.graph.tables import EdgeTable
from tdne_ops.link_prediction.constraints import LabelConstraints

log = logging.getLogger(__name__)

NO_TARGET_EDGES_MESSAGE = (
    "No relationship to predict runs from source_labels to target_labels in what was read. "
    "Check those settings, target_relationship_type and orientation."
)


@dataclass(frozen=True, eq=False)
class LinkDataset:
    """A graph, divided by the role that each edge has in link prediction.

    Attributes
    ----------
    target_edges : Graph
        The edges of the predicted type. Only these are held out, and count as existing links.
    context_edges : scipy.sparse.csr_array
        The edges of the other types, which only contribute to the features.
    rejected_pairs : scipy.sparse.csr_array
        The pairs that users have rejected.
    node_classes : ndarray of int32
        Each node's class under the label constraints.
    allowed_classes : ndarray of bool
        Whether a link may run from the row's class to the column's.
    constraints : LabelConstraints, optional
        The labels from which the classes were inferred. None if all pairs are allowed.
    """

    target_edges: Graph
    context_edges: sp.csr_array
    rejected_pairs: sp.csr_array
    node_classes: np.ndarray
    allowed_classes: np.ndarray
    constraints: LabelConstraints | None = None

    @classmethod
    def from_snapshot(
        cls, snapshot: GraphSnapshot, settings: PredictionSettings | None = None
    ) -> Self:
        """Divide the edges of `snapshot` by type, and infer the allowed pairs from its labels.

        Raises
        ------
        InputError
            If `settings` name an unknown type or only unknown labels, or allow no pair.
        """
        settings = settings or PredictionSettings()
        _check_names(snapshot, settings)
        if settings.target_relationship_type:
            is_target = snapshot.edges.match_type(settings.target_relationship_type)
            edges, context = snapshot.edges.take(is_target), snapshot.edges.take(~is_target)
            graph = snapshot.build_graph(edges)
        else:
            edges, context, graph = snapshot.edges, EdgeTable.empty(), snapshot.graph
        if not len(edges):
            raise InputError(NO_TARGET_EDGES_MESSAGE)
        dataset = cls(
            target_edges=graph,
            context_edges=snapshot.build_graph(context).adjacency,
            rejected_pairs=snapshot.build_graph(snapshot.rejected).adjacency,
            node_classes=np.zeros(graph.node_count, np.int32),
            allowed_classes=np.ones((1, 1), bool),
            constraints=_build_constraints(snapshot, edges, settings),
        ).infer_allowed_classes()
        if not dataset.allowed_classes.any():
            raise InputError(NO_TARGET_EDGES_MESSAGE)
        return dataset

    @property
    def node_count(self) -> int:
        """The number of nodes."""
        return len(self.node_classes)

    @cached_property
    def graph(self) -> Graph:
        """The edges of all types."""
        if not self.context_edges.nnz:
            return self.target_edges
        # Sparse addition would drop the edges of weight zero.
        target, context = self.target_edges.adjacency.tocoo(), self.context_edges.tocoo()
        endpoints = np.r_[target.row, context.row], np.r_[target.col, context.col]
        adjacency = sp.csr_array((np.r_[target.data, context.data], endpoints), shape=target.shape)
        return self.target_edges.with_edges(adjacency, self.target_edges.directed)

    def infer_allowed_classes(self) -> Self:
        """Return a dataset whose classes are inferred from the present `target_edges` alone."""
        if not self.constraints:
            return self
        node_classes, allowed_classes = self.constraints.infer_allowed_pairs(self.target_edges)
        return replace(self, node_classes=node_classes, allowed_classes=allowed_classes)

    def is_allowed(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Return a mask of the pairs that have allowed classes and are no loop or rejection."""
        is_rejected = contains_entries(self.rejected_pairs, sources, targets)
        return self._has_allowed_classes(sources, targets) & (sources != targets) & ~is_rejected

    def is_target_edge(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Return a mask of the pairs that an edge of the predicted type joins."""
        return contains_entries(self.target_edges.adjacency, sources, targets)

    def is_canonical_order(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Return a mask of the undirected pairs that are in the one order in which to list them."""
        return (sources < targets) | ~self._has_allowed_classes(targets, sources)

    def _has_allowed_classes(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return self.allowed_classes[self.node_classes[sources], self.node_classes[targets]]


def _build_constraints(
    snapshot: GraphSnapshot, target_edges: EdgeTable, settings: PredictionSettings
) -> LabelConstraints | None:
    nodes = snapshot.nodes
    has_distinct_labels = bool(np.ptp(nodes.label_set_ids))
    if not (has_distinct_labels or settings.source_labels or settings.target_labels):
        return None
    lists_pairs_once = not snapshot.directed and settings.top_k is None
    endpoints = target_edges.source, target_edges.target
    return LabelConstraints(
        nodes.label_set_ids,
        nodes.label_sets,
        settings.source_labels,
        settings.target_labels,
        endpoints if lists_pairs_once and has_distinct_labels else None,
    )


def _check_names(snapshot: GraphSnapshot, settings: PredictionSettings) -> None:
    type_name, known_types = settings.target_relationship_type, snapshot.edges.type_names
    if type_name and type_name not in known_types:
        raise build_unknown_name_error(
            "type among those read:", type_name, filter(None, known_types)
        )
    known_labels = {label for labels in snapshot.nodes.label_sets for label in labels}
    for labels in filter(None, [settings.source_labels, settings.target_labels]):
        _check_labels(labels, known_labels)


def _check_labels(labels: list[str], known_labels: Collection[str]) -> None:
    """A label may be valid in the database though no node that was read has it."""
    if not known_labels:
        raise InputError(f"No node has a label, such as {labels[0]!r}. For a file, give --nodes.")
    errors = [
        build_unknown_name_error("label among those read:", label, known_labels)
        for label in labels
        if label not in known_labels
    ]
    if len(errors) == len(labels):
        raise errors[0]
    for error in errors:
        log.warning("%s", error)
