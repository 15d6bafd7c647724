"""Find the nodes whose stored vector differs from the new one by more than a tolerance."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from neo4j.exceptions import ClientError

from tdne_ops.neo4j.database import Database, Transaction, run_query
from tdne_ops.neo4j.driver_errors import is_transient
from tdne_ops.neo4j.names import quote_name
from tdne_ops.neo4j.nodes import MATCH_NODES
from tdne_ops.neo4j.read.vectors import read_vectors

INT8_MAX = 127
# The Euclidean similarity is 1 / (1 + distance²), so a unit vector's to the origin is 0.5.
IS_UNIT_VECTOR = "abs(vector.similarity.euclidean(stored, $origin) - 0.5) < 1e-4"


@dataclass(frozen=True)
class VectorSpec:
    """How one of a job's vectors is stored, indexed and compared.

    Parameters
    ----------
    property_name : str
    dimension : int
    similarity : {"cosine", "euclidean"}
        The similarity function of its indexes.
    tolerance : float
        A stored vector is kept if it is within this distance of the new one, relative to the new
        one's norm. For "cosine" it is an angle in radians.
    reference_norm : float, optional
        A vector with a smaller norm gets the tolerance of a vector with this norm.
    """

    property_name: str
    dimension: int
    similarity: Literal["cosine", "euclidean"]
    tolerance: float
    reference_norm: float = 0.0


def find_outdated_vectors(
    database: Database, spec: VectorSpec, element_ids: list[str], new_vectors: np.ndarray
) -> np.ndarray:
    """Return a Boolean mask: whether each stored vector is missing or outside the tolerance."""
    if spec.similarity == "cosine":
        try:
            angles = database.execute_transaction(
                lambda tx: _compute_angle_bounds(tx, spec, element_ids, new_vectors), write=False
            )
            return ~(angles <= spec.tolerance)  # NaN is outdated
        except ClientError as error:  # the server refuses to compare a vector that contains NaN
            if is_transient(error):
                raise
    stored_vectors = database.execute_transaction(
        lambda tx: read_vectors(tx, element_ids, spec.property_name, spec.dimension), write=False
    )
    norms = np.maximum(np.linalg.norm(new_vectors, axis=1), spec.reference_norm)
    distances = np.linalg.norm(stored_vectors - new_vectors, axis=1)
    return ~(distances <= spec.tolerance * norms)


def _compute_angle_bounds(
    tx: Transaction, spec: VectorSpec, element_ids: list[str], new_vectors: np.ndarray
) -> np.ndarray:
    """Return an upper bound on each stored vector's angle to the new one.

    The server compares with an int8 quantization of the new vector, which is much faster than
    reading the stored one. The bound is NaN unless the stored vector has unit norm.
    """
    scaled = new_vectors * (INT8_MAX / np.abs(new_vectors).max(axis=1, keepdims=True))
    quantized = scaled.round()
    query = f"""{MATCH_NODES}
        WITH i, n.{quote_name(spec.property_name)} AS stored
        WHERE CASE WHEN stored IS :: LIST<FLOAT NOT NULL> AND size(stored) = size($origin)
            THEN {IS_UNIT_VECTOR} END
        RETURN collect(i) AS indexes,
               collect(vector.similarity.cosine(stored, $quantized[i])) AS similarities"""
    [row] = run_query(
        tx,
        query,
        element_ids=element_ids,
        origin=bytes(spec.dimension),
        quantized=[vector.tobytes() for vector in quantized.astype(np.int8)],
    )
    cosines = 2 * np.array(row["similarities"]) - 1  # Neo4j maps the cosine to [0, 1]
    angles = np.full(len(element_ids), np.nan)
    angles[row["indexes"]] = np.arccos(np.clip(cosines, -1, 1))
    quantization_errors = np.linalg.norm(quantized - scaled, axis=1)
    return angles + np.arcsin(quantization_errors / np.linalg.norm(scaled, axis=1))
