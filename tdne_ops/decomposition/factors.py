"""The factor matrices of a CP decomposition, and the result of fitting them."""

from typing import NamedTuple

import numpy as np


class CPFactors(NamedTuple):
    """A rank-R CP model of an n × n × K tensor. Slice k is `(source * step[k]) @ target.T`.

    Attributes
    ----------
    source, target : array of shape (n, R)
        Dask arrays if a Dask backend computed them.
    step : ndarray of shape (K, R)
    """

    source: np.ndarray
    target: np.ndarray
    step: np.ndarray

    def to_numpy(self) -> "CPFactors":
        """Return the factors as NumPy arrays in the memory of this process."""
        return CPFactors(np.asarray(self.source), np.asarray(self.target), np.asarray(self.step))


class ALSCheckpoint(NamedTuple):
    """The input of one ALS iteration. The iteration computes the source factor from it."""

    target_factor: np.ndarray  # as bfloat16
    step_factor: np.ndarray


class DecompositionResult(NamedTuple):
    """Fitted factors, and the metrics of the fit."""

    factors: CPFactors
    explained_variance: float  # the fraction of the tensor's squared Frobenius norm
    iteration_count: int
    checkpoint: ALSCheckpoint | None = None  # before the last iteration, for a later warm start
