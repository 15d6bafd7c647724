"""Weighted degrees in a unit that does not depend on the scale of the weights."""

from typing import NamedTuple

import numpy as np

from tdne_ops.graph.csr import Graph


class NormalizedDegrees(NamedTuple):
    """Each node's sums of absolute weights, divided by `weight_unit`."""

    weight_unit: float  # the mean absolute weight
    outgoing: np.ndarray
    incoming: np.ndarray


def compute_normalized_degrees(graph: Graph) -> NormalizedDegrees:
    """Return the degrees in units of the mean weight, which keeps them within float32.

    A degree of zero is replaced by 1, so that dividing by it leaves an empty row or column empty.
    """
    sums = graph.degrees.T.copy()
    weight_unit = sums[0].sum() / max(graph.adjacency.nnz, 1) or 1.0
    outgoing, incoming = np.where(sums > 0, sums / weight_unit, 1)
    return NormalizedDegrees(weight_unit, outgoing, incoming)
