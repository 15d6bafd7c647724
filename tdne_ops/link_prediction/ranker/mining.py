"""Hard negative mining with importance weights.

Negatives far outnumber positives, and only those that resemble positives affect the top of the
ranking. A linear pilot model sets each negative's inclusion probability. Dividing its weight by
that probability keeps the weighted loss unbiased.

References
----------
W. Fithian and T. Hastie, "Local Case-Control Sampling: Efficient Subsampling in Imbalanced Data
Sets", Annals of Statistics, 2014, for subsampling by a pilot model.
D. G. Horvitz and D. J. Thompson, "A Generalization of Sampling Without Replacement From a Finite
Universe", Journal of the American Statistical Association, 1952, for the weights.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tdne_ops.backends.cpu import CpuBackend
from tdne_ops.link_prediction.ranker.compression import compress_features, estimate_feature_scale


@dataclass(frozen=True)
class MiningOptions:
    """The sizes of the samples, and the preference for hard negatives."""

    scale_sample_size: int = 20_000  # rows from which the feature scale is estimated
    max_positive_count: int = 30_000  # more positives are subsampled uniformly
    target_negative_count: int = 80_000  # the expected sample size, before clipping probabilities
    pilot_positive_count: int = 2000  # training rows of the pilot
    pilot_negative_count: int = 4000  # likewise, drawn with replacement
    pilot_tolerance: float = 1e-2  # the stopping criterion of the pilot's solver
    pilot_logit_range: tuple[float, float] = (-6, 3)  # clipping bounds the importance weights
    hardness_exponent: float = 0.35  # inclusion is proportional to the pilot's odds to this power
    mean_negative_weight: float = 1.0  # of a sampled negative, where a positive has weight 1


DEFAULT_MINING = MiningOptions()


@dataclass(frozen=True)
class TrainingSample:
    """The examples that mining selected, in random order."""

    row_indexes: np.ndarray  # into the concatenated feature batches
    labels: np.ndarray
    importance_weights: np.ndarray
    logit_offset: np.float32  # added to a fitted logit, it restores the original class ratio
    feature_scale: np.ndarray  # for `compress_features`


def mine_hard_negatives(
    feature_batches: Sequence[np.ndarray],
    labels: np.ndarray,
    sample_weights: np.ndarray,
    rng: np.random.Generator,
    backend: CpuBackend,
    options: MiningOptions = DEFAULT_MINING,
) -> TrainingSample:
    """Sample the positives uniformly, and the negatives by hardness.

    The parameters are those of `train_ranker`.
    """
    scale_rows = np.sort(rng.integers(len(labels), size=options.scale_sample_size))
    feature_scale = estimate_feature_scale(gather_rows(feature_batches, scale_rows))
    positive_rows = rng.permutation(np.flatnonzero(labels))[: options.max_positive_count]
    negative_rows = np.flatnonzero(~labels)

    pilot_positives = positive_rows[: options.pilot_positive_count]
    pilot_negatives = rng.choice(negative_rows, options.pilot_negative_count)
    pilot_rows = np.sort(np.r_[pilot_positives, pilot_negatives])
    pilot_logits = _compute_pilot_logits(
        feature_batches, labels, pilot_rows, feature_scale, options.pilot_tolerance, backend
    )

    negative_count = min(options.target_negative_count, len(negative_rows))
    clipped_logits = np.clip(pilot_logits, *options.pilot_logit_range)
    hardness = np.exp(options.hardness_exponent * clipped_logits) * ~labels * sample_weights
    inclusion_probabilities = np.minimum(hardness * (negative_count / hardness.sum()), 1)
    sampled_negatives = np.flatnonzero(rng.random(len(labels)) < inclusion_probabilities)
    sorted_rows = np.sort(np.r_[positive_rows, sampled_negatives])
    rows = sorted_rows[rng.permutation(len(sorted_rows))]

    is_positive = labels[rows]
    negative_scale = options.mean_negative_weight * negative_count / sample_weights.sum()
    divisors = inclusion_probabilities[rows] + is_positive  # a positive's probability is 0 here
    negative_weights = negative_scale * sample_weights[rows] / divisors
    return TrainingSample(
        row_indexes=rows,
        labels=is_positive,
        importance_weights=np.where(is_positive, 1, negative_weights).astype(np.float32),
        logit_offset=np.float32(np.log(negative_scale * labels.sum() / len(positive_rows))),
        feature_scale=feature_scale,
    )


def gather_rows(batches: Sequence[np.ndarray], row_indexes: np.ndarray) -> np.ndarray:
    """Return `np.vstack(batches)[row_indexes]` without concatenating the batches."""
    batch_starts = np.cumsum([0, *map(len, batches[:-1])])
    order = np.argsort(row_indexes)
    positions_by_batch = np.split(order, np.searchsorted(row_indexes[order], batch_starts[1:]))
    rows = np.empty((len(row_indexes), batches[0].shape[1]), batches[0].dtype)
    for batch, start, positions in zip(batches, batch_starts, positions_by_batch, strict=True):
        rows[positions] = batch[row_indexes[positions] - start]
    return rows


def _compute_pilot_logits(
    feature_batches: Sequence[np.ndarray],
    labels: np.ndarray,
    pilot_rows: np.ndarray,
    feature_scale: np.ndarray,
    tolerance: float,
    backend: CpuBackend,
) -> np.ndarray:
    """Fit a logistic regression to `pilot_rows`, and return its logit for every row."""
    # At module level, this import would be a third of every command's startup time.
    from sklearn.linear_model import LogisticRegression

    inputs = compress_features(gather_rows(feature_batches, pilot_rows), feature_scale)
    pilot = LogisticRegression(solver="newton-cholesky", tol=tolerance)
    pilot.fit(inputs.astype(np.float64), labels[pilot_rows])
    coefficients = pilot.coef_[0].astype(np.float32)

    def score_batch(features: np.ndarray) -> np.ndarray:
        return compress_features(features, feature_scale) @ coefficients

    scores = np.concatenate(backend.pool.starmap(score_batch, zip(feature_batches)))
    return scores + pilot.intercept_.astype(np.float32)
