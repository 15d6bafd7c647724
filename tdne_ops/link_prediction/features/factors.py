"""The CP decomposition behind the ranker's factor features, and those features of a pair."""

from typing import NamedTuple

import numpy as np

from tdne_ops.backends.base import ArrayBackend
from tdne_ops.decomposition.factors import CPFactors
from tdne_ops.decomposition.tensor import TransitionTensor
from tdne_ops.decomposition.weighted import iterate_weighted_als, unscale_factors
from tdne_ops.graph.csr import Graph
from tdne_ops.graph.sparse import replace_values
from tdne_ops.kernels.jit import kernel
from tdne_ops.link_prediction.features.pair_columns import FACTOR, SLICES_START, STEP_COUNT

# The tensor's degree exponent. It is below the embedding's, which gives low-degree nodes more
# weight in the fit, because most sources are such nodes.
ALPHA = 0.6
EPSILON = 1e-12  # keeps the scale of an empty component positive

SOURCE_NORM, TARGET_NORM = range(2)  # the columns of `NodeFactors.norms`

# Each truncated score's column, and the range of components that it adds to the previous one.
TRUNCATIONS = ((FACTOR.first_slice_rank_8, 0, 8), (FACTOR.first_slice_rank_24, 8, 24))


class NodeFactors(NamedTuple):
    """The CP factors in the form that pair features use. All arrays are float32."""

    source: np.ndarray  # (node_count, rank), with unit rows
    target: np.ndarray  # (node_count, rank), with unit rows
    step: np.ndarray  # (STEP_COUNT, rank)
    norms: np.ndarray  # (node_count, 2): the rows' norms before normalization
    neighborhood: np.ndarray  # (node_count, rank): the mean direction of the neighbors' `target`


def fit_ranker_factors(graph: Graph, rank: int, seed: int, backend: ArrayBackend) -> CPFactors:
    """Fit the factors that the ranker uses, with one ALS iteration.

    The embedding's factors would not do: each training fold needs factors without its held-out
    edges, and the whole graph needs the same kind of fit for its features to be comparable.

    Parameters
    ----------
    graph : Graph
        With uncompressed weights.
    rank, seed : int
    backend : ArrayBackend

    Returns
    -------
    CPFactors
        With the largest components first, so that a partial sum is a coarser and more stable
        model. A component has the same norm in `source` and `target`, and ±1 in `step[0]`.
    """
    graph = _flatten_weights(graph.with_compressed_weights())
    tensor = TransitionTensor(graph, STEP_COUNT, ALPHA, np.float32, backend)
    factors, _ = next(iterate_weighted_als(tensor, rank, seed))
    del tensor  # frees its sparse matrices

    source_norms, target_norms = _compute_column_norms(factors, backend)
    order = np.argsort(-np.abs(factors.step[0]) * source_norms * target_norms, kind="stable")

    # CP leaves each component's scale undetermined. Fix it, so that rows are comparable.
    factors = unscale_factors(graph, factors, ALPHA)
    source_norms, target_norms = _compute_column_norms(factors, backend)
    step = factors.step * source_norms * target_norms
    magnitudes = np.abs(step[0]) + EPSILON
    source_transform = np.diag(np.sqrt(magnitudes) / source_norms)[:, order]
    target_transform = np.diag(np.sqrt(magnitudes) / target_norms)[:, order]
    return CPFactors(
        source=backend.matmul(factors.source, source_transform),
        target=backend.matmul(factors.target, target_transform),
        step=(step / magnitudes)[:, order].astype(np.float32, order="C"),
    )


def _flatten_weights(graph: Graph) -> Graph:
    """Map each weight to 1 + log1p(|weight| / mean): an edge's existence matters most."""
    magnitudes = np.abs(graph.adjacency.data)
    mean_magnitude = magnitudes.mean() if magnitudes.any() else 1
    weights = 1 + np.log1p(magnitudes / mean_magnitude)
    return graph.with_edges(replace_values(graph.adjacency, weights), graph.directed)


def _compute_column_norms(
    factors: CPFactors, backend: ArrayBackend
) -> tuple[np.ndarray, np.ndarray]:
    source_squares = backend.compute_column_dots(factors.source, factors.source)
    target_squares = backend.compute_column_dots(factors.target, factors.target)
    return np.sqrt(source_squares) + EPSILON, np.sqrt(target_squares) + EPSILON


@kernel
def compute_factor_features(
    factors: NodeFactors, source: int, targets: np.ndarray, features: np.ndarray
) -> None:
    """Write the groups `factors` and `slices` into the row of `features` for each target."""
    source_rows, target_rows, step, norms, neighborhood = factors
    rank = source_rows.shape[1]
    for row, target in enumerate(targets):
        forward = backward = as_sources = as_targets = np.float32(0)
        for r in range(rank):
            forward += source_rows[source, r] * step[0, r] * target_rows[target, r]
            backward += source_rows[target, r] * step[0, r] * target_rows[source, r]
            as_sources += source_rows[source, r] * source_rows[target, r]
            as_targets += target_rows[source, r] * target_rows[target, r]
        features[row, FACTOR.normalized_first_slice] = forward
        features[row, FACTOR.backward_first_slice] = (
            backward * norms[target, SOURCE_NORM] * norms[source, TARGET_NORM]
        )
        features[row, FACTOR.cosine_as_sources] = as_sources
        features[row, FACTOR.cosine_as_targets] = as_targets

        norm_product = norms[source, SOURCE_NORM] * norms[target, TARGET_NORM]
        partial_sum = np.float32(0)
        for column, start, stop in TRUNCATIONS:
            for r in range(start, min(stop, rank)):
                partial_sum += source_rows[source, r] * step[0, r] * target_rows[target, r]
            features[row, column] = partial_sum * norm_product

        to_target = to_source = between_neighborhoods = np.float32(0)
        for r in range(rank):
            to_target += neighborhood[source, r] * target_rows[target, r]
            to_source += target_rows[source, r] * neighborhood[target, r]
            between_neighborhoods += neighborhood[source, r] * neighborhood[target, r]
        features[row, FACTOR.neighborhood_to_target_cosine] = to_target
        features[row, FACTOR.neighborhood_to_source_cosine] = to_source
        features[row, FACTOR.neighborhood_cosine] = between_neighborhoods

        features[row, SLICES_START] = forward * norm_product
        for k in range(1, STEP_COUNT):
            slice_entry = np.float32(0)
            for r in range(rank):
                slice_entry += source_rows[source, r] * step[k, r] * target_rows[target, r]
            features[row, SLICES_START + k] = slice_entry * norm_product
