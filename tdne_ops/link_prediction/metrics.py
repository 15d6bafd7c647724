"""The result of an evaluation."""

from dataclasses import dataclass, field

UNTRAINED_NOTE = (
    "too few edges to learn from: links are ranked by the tensor, and have no probability"
)


@dataclass(frozen=True)
class LinkMetrics:
    """The accuracy of one method on the held-out edges.

    Attributes
    ----------
    precision : float
        The fraction of held-out edges among as many top links as there are held-out edges.
    recall : float
        The mean recall@10 of the sources that have a held-out edge.
    """

    precision: float
    recall: float


@dataclass(frozen=True)
class Evaluation:
    """The ranker's metrics beside those of two baselines.

    Attributes
    ----------
    held_out_count : int
        The number of held-out edges. An undirected edge counts from each of its endpoints.
    is_trained : bool
        Whether the graph had enough edges to train a ranker.
    calibration : list of [float, float]
        For each decile of the top links: the mean probability, and the precision.
    tdne, adamic_adar, degree_product : LinkMetrics or None
        None if `held_out_count` is 0.
    """

    held_out_count: int
    is_trained: bool
    calibration: list[list[float]] = field(default_factory=list)
    tdne: LinkMetrics | None = None
    adamic_adar: LinkMetrics | None = None
    degree_product: LinkMetrics | None = None
