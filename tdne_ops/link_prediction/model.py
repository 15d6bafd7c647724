"""The trained part of link prediction."""

from dataclasses import dataclass

from tdne_ops.link_prediction.calibration import Calibrator
from tdne_ops.link_prediction.candidates.batch import ScoreFunction
from tdne_ops.link_prediction.features.pairs import sum_tensor_slices
from tdne_ops.link_prediction.features.schema import FeatureSchema
from tdne_ops.link_prediction.ranker.model import Ranker


@dataclass(frozen=True, eq=False)
class LinkModel:
    """Everything that `LinkPredictor` learns from one graph.

    Attributes
    ----------
    feature_schema : FeatureSchema
        The columns that `ranker` expects.
    ranker : Ranker or None
        Maps features to scores. None if the graph has too few edges to train on.
    calibrator : Calibrator or None
        Maps scores to probabilities. None if `ranker` is.
    """

    feature_schema: FeatureSchema
    ranker: Ranker | None
    calibrator: Calibrator | None

    @property
    def score_function(self) -> ScoreFunction:
        """The ranker or, without one, the sum of the reconstructed tensor slices."""
        return self.ranker or sum_tensor_slices
