"""The trained ranker."""

from dataclasses import dataclass

import numpy as np

from tdne_ops.batching import split_slices
from tdne_ops.link_prediction.ranker.compression import compress_features
from tdne_ops.link_prediction.ranker.mlp import MLP

SCORING_BATCH_SIZE = 1024  # rows, so that the activations stay in the CPU cache


@dataclass(frozen=True)
class Ranker:
    """Logarithmic feature compression followed by an MLP.

    Parameters
    ----------
    feature_scale : float32 array of shape (feature_count,)
        The multiplier of each feature before compression.
    network : MLP
        It has `2 * feature_count` inputs. Input standardization is folded into its weights.
    """

    feature_scale: np.ndarray
    network: MLP

    def __call__(self, features: np.ndarray) -> np.ndarray:
        """Score candidate links.

        Parameters
        ----------
        features : float32 array of shape (candidate_count, feature_count)

        Returns
        -------
        float32 array of shape (candidate_count,)
            The logit that each candidate is a held-out edge, up to an additive constant.
        """
        scores = np.empty(len(features), np.float32)
        for rows in split_slices(len(features), SCORING_BATCH_SIZE):
            scores[rows] = self.network(compress_features(features[rows], self.feature_scale))
        return scores
