"""Positive-unlabeled calibration: from a ranker's score to the probability of a true link.

The model assumes that the graph lacks a random tenth of its true links. In training those links
are unlabeled and count as negatives, so even a certain link is a held-out edge only about half of
the time. That rate is the label frequency c, and P(held out | score) = c * P(true link | score).

References
----------
C. Elkan and K. Noto, "Learning Classifiers from Only Positive and Unlabeled Data", KDD, 2008.
"""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit

# The fraction of the true links that the graph has, and of its edges that each holdout retains.
RETAINED_FRACTION = 0.9


@dataclass(frozen=True)
class CalibrationOptions:
    """The tuning values of the calibrator."""

    positives_per_knot: int = 2000  # with fewer positives, the map is linear
    max_knot_count: int = 6  # knots are at equally spaced quantiles of the positives' scores
    bins_per_score_unit: int = 100  # binning the scores leaves a few thousand rows to fit
    intercept_range: tuple[float, float] = (-20, 20)  # bounds for the optimizer
    slope_range: tuple[float, float] = (0.05, 6)  # positive, so that the map is increasing
    max_logit: float = 4.5  # held-out edges cannot provide evidence for a higher logit
    quantile_count: int = 8  # `adapt` matches the quantiles 1/2, 3/4, 7/8 and so on
    # The fraction of a score increase that `adapt` cancels. The remainder is justified, because a
    # graph with more edges provides better evidence.
    spurious_shift_fraction: float = 0.85


OPTIONS = CalibrationOptions()


@dataclass(frozen=True)
class Calibrator:
    """A monotonic piecewise-linear map from score to logit, followed by the logistic function.

    Parameters
    ----------
    knots : array of shape (knot_count,)
        The scores at which the slope changes, in ascending order.
    coefficients : array of shape (knot_count + 2,)
        The logit at score 0, and then the slope of each segment.
    logit_offset : float
        Corrects the prior: the full graph lacks fewer true links than the training graph did.
    score_shifts : array of shape (2, k)
        Ascending scores, and the amount to subtract from each. Amounts are interpolated between
        them. The default subtracts nothing.
    """

    knots: np.ndarray
    coefficients: np.ndarray
    logit_offset: float
    score_shifts: np.ndarray = field(default_factory=lambda: np.zeros((2, 1)))

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        """Return the probability that each scored pair is a true link, as float64."""
        shifted_scores = scores - np.interp(scores, *self.score_shifts)
        logits = _build_spline_basis(shifted_scores, self.knots) @ self.coefficients
        return expit(np.minimum(logits, OPTIONS.max_logit) + self.logit_offset)

    def adapt(self, scores_before: np.ndarray, scores_after: np.ndarray) -> Self:
        """Adapt to a graph with more edges than the training graph, by quantile matching.

        More edges raise the scores, but cannot change how many of the top pairs are true links.

        Parameters
        ----------
        scores_before, scores_after : arrays of shape (pair_count,)
            The scores of the same non-edges, on the training graph and on the new graph.

        Returns
        -------
        Calibrator
            A copy with new `score_shifts`, or this calibrator if there are no pairs.
        """
        if not len(scores_before):
            return self
        levels = 1 - 0.5 ** np.arange(1, OPTIONS.quantile_count + 1)
        quantiles_before = np.quantile(scores_before, levels)
        quantiles_after = np.quantile(scores_after, levels)
        shifts = OPTIONS.spurious_shift_fraction * (quantiles_after - quantiles_before)
        return replace(self, score_shifts=np.array([quantiles_after, shifts]))


def fit_calibrator(
    scores: np.ndarray, labels: np.ndarray, sample_weights: np.ndarray, holdout_count: int
) -> Calibrator:
    """Fit a calibrator to the top of a ranking by maximum likelihood.

    Parameters
    ----------
    scores : array of shape (candidate_count,)
    labels : bool array of shape (candidate_count,)
        Whether each candidate is an edge of the last holdout. At least one must be.
    sample_weights : array of shape (candidate_count,)
        The number of candidates that each row represents after subsampling.
    holdout_count : int
        How many times a tenth of the edges was held out to obtain the graph on which the scores
        were computed: 1 for training, and 2 for training inside an evaluation.

    Returns
    -------
    Calibrator
    """
    missing_fraction = 1 - RETAINED_FRACTION ** (holdout_count + 1)
    held_out_fraction = RETAINED_FRACTION**holdout_count * (1 - RETAINED_FRACTION)
    label_frequency = held_out_fraction / missing_fraction

    knot_count = min(labels.sum() // OPTIONS.positives_per_knot, OPTIONS.max_knot_count)
    knots = np.quantile(scores[labels], np.arange(1, knot_count + 1) / (knot_count + 1))
    bin_scores, bin_labels, bin_weights = _bin_scores(scores, labels, sample_weights)
    solution = minimize(
        compute_log_loss,
        np.ones(knot_count + 2),
        args=(_build_spline_basis(bin_scores, knots), bin_labels, bin_weights, label_frequency),
        jac=True,
        bounds=[OPTIONS.intercept_range, *[OPTIONS.slope_range] * (knot_count + 1)],
    )
    logit_offset = float(np.log((1 - RETAINED_FRACTION) / missing_fraction))
    return Calibrator(knots, solution.x, logit_offset)


def compute_log_loss(
    coefficients: np.ndarray,
    basis: np.ndarray,
    labels: np.ndarray,
    sample_weights: np.ndarray,
    label_frequency: float,
) -> tuple[float, np.ndarray]:
    """Return the positive-unlabeled log loss, up to a constant, and its gradient."""
    logits = basis @ coefficients
    link_probabilities = expit(logits)
    label_probabilities = label_frequency * link_probabilities
    losses = -np.where(labels, log_expit(logits), np.log1p(-label_probabilities))
    label_odds = label_probabilities / (1 - label_probabilities)
    logit_gradients = (1 - link_probabilities) * np.where(labels, -1, label_odds)
    return losses @ sample_weights, (logit_gradients * sample_weights) @ basis


def _bin_scores(
    scores: np.ndarray, labels: np.ndarray, sample_weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Merge rows with equal rounded score and label. Return their scores, labels and weights."""
    rounded_scores = np.rint(OPTIONS.bins_per_score_unit * scores).astype(int)
    bin_codes, bin_indexes = np.unique(2 * rounded_scores + labels, return_inverse=True)
    bin_scores = bin_codes // 2 / OPTIONS.bins_per_score_unit
    return bin_scores, bin_codes % 2 > 0, np.bincount(bin_indexes, sample_weights)


def _build_spline_basis(scores: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """Return a column of ones, then the signed length of [0, score] within each segment."""
    lower_bounds = np.r_[-np.inf, knots]
    upper_bounds = np.r_[knots, np.inf]
    origins = np.clip(0, lower_bounds, upper_bounds)
    lengths = np.clip(scores[:, None], lower_bounds, upper_bounds) - origins
    return np.column_stack([np.ones(len(scores)), lengths])
