"""The public measurements of a run, which outlive its directory."""

from typing import Self

from pydantic import Field

from tdne_ops.link_prediction.metrics import Evaluation, LinkMetrics
from tdne_ops.storage import schemas
from tdne_ops.storage.base import StoredModel, configure_keys


class LinkMetricsMetadata(StoredModel):
    """The accuracy of one ranking method on the held-out edges."""

    model_config = configure_keys(schemas.LINK_METRICS_KEYS)

    precision: float
    """The fraction of the top `held_out_count` predictions that are held-out edges."""
    recall: float
    """The mean recall in each source's top 10 predictions."""


class EvaluationMetadata(StoredModel):
    """Link prediction measured on edges that neither the fit nor the ranker has seen."""

    model_config = configure_keys(schemas.EVALUATION_KEYS)

    held_out_count: int
    """The number of held-out edges. If it is 0, there are no metrics."""
    calibration: list[tuple[float, float]] = Field(default_factory=list)
    """For each decile of the predictions: the mean probability, and the observed frequency."""
    tdne: LinkMetricsMetadata | None = None
    """The metrics of this model."""
    adamic_adar: LinkMetricsMetadata | None = None
    """The metrics of the Adamic-Adar baseline."""
    degree_product: LinkMetricsMetadata | None = None
    """The metrics of the degree product (preferential attachment) baseline."""

    @classmethod
    def from_evaluation(cls, evaluation: Evaluation) -> Self:
        """Convert the result of `LinkPredictor.evaluate`."""
        return cls(
            held_out_count=evaluation.held_out_count,
            calibration=[(predicted, observed) for predicted, observed in evaluation.calibration],
            tdne=_convert_link_metrics(evaluation.tdne),
            adamic_adar=_convert_link_metrics(evaluation.adamic_adar),
            degree_product=_convert_link_metrics(evaluation.degree_product),
        )


def _convert_link_metrics(metrics: LinkMetrics | None) -> LinkMetricsMetadata | None:
    if metrics is None:
        return None
    return LinkMetricsMetadata(precision=metrics.precision, recall=metrics.recall)


class RunMetrics(StoredModel):
    """The public results of extract, embed and predict, as the job state and the history hold them.

    A field is None, and omitted from JSON, until its stage has finished or if it does not apply.
    """

    model_config = configure_keys(schemas.RUN_METRICS_KEYS)

    run_id: str
    """The id of the run, which starts with its creation time in UTC."""
    node_count: int
    """The number of nodes that were read."""
    relationship_count: int
    """The number of relationships that were read."""
    rank: int | None = None
    """The number of CP components."""
    iteration_count: int | None = None
    """The number of ALS iterations."""
    explained_variance: float | None = None
    """The fraction of the tensor's squared norm that the factors explain."""
    aligned: bool | None = None
    """Whether the feature vectors are aligned with those of the previous run."""
    alignment_lost: bool | None = None
    """Whether there was a previous run, but the feature vectors could not be aligned with it."""
    warm_start: bool | None = None
    """Whether the fit started from the state of an earlier cold fit."""
    cached: bool | None = None
    """Whether the graph was unchanged, so that the published run's fit was reused."""
    link_count: int | None = None
    """The number of predicted or reconstructed links."""
    evaluation: EvaluationMetadata | None = None
    """The metrics on held-out edges. Absent for `links: reconstructed`."""
    note: str | None = None
    """Why the links have no probability. Present only if the ranker was not trained."""
    precision_at_n: float | None = None
    """For `links: reconstructed`, the fraction of the links that are edges."""
    confirmed_link_count: int | None = None
    """How many of the previous run's links are edges now. Absent if they are not comparable."""
    previous_link_count: int | None = None
    """The number of links of the previous run. Present with `confirmed_link_count`."""
    seconds: dict[str, float] = Field(default_factory=dict)
    """The duration of each finished stage."""

    def to_json(self) -> str:
        """Serialize for the job state's `metrics` property."""
        return self.model_dump_json(by_alias=True, exclude_none=True)

    @classmethod
    def from_json(cls, text: str) -> Self:
        """Parse the result of `to_json`. Raise `ValueError` if `text` is not valid."""
        return cls.model_validate_json(text)
