"""The settings that select the links to predict."""

from typing import Annotated, Literal, NamedTuple, Self

from pydantic import Field, model_validator

from tdne_ops.config.base import CASE_INSENSITIVE, Integer, Name, NameList, Probability, Settings
from tdne_ops.errors import InputError

EDGES_PER_DEFAULT_LINK = 10


class LinkLimits(NamedTuple):
    """The maximum number of links in total and for each source. None is no limit."""

    top_n: int | None
    top_k: int | None


class PredictionSettings(Settings):
    """Which links are predicted, and how many."""

    links: Annotated[Literal["new", "reconstructed"], CASE_INSENSITIVE] = "new"
    """new: missing links. reconstructed: the paper's top pairs, existing edges included."""
    top_n: Annotated[Integer, Field(ge=0, le=100_000_000)] | None = None
    """The maximum number of links. With neither this nor top_k, one for every ten edges."""
    top_k: Annotated[Integer, Field(ge=1, le=1000)] | None = None
    """The maximum number of links from each node: 1 to 1,000."""
    threshold: Probability | None = None
    """Keep only links with at least this probability."""
    source_labels: NameList | None = None
    """Predict only from nodes with any of these labels."""
    target_labels: NameList | None = None
    """Predict only to nodes with any of these labels."""
    target_relationship_type: Name | None = None
    """Learn from every type that is read, and predict only this one."""

    @model_validator(mode="after")
    def _check_threshold(self) -> Self:
        if self.links == "reconstructed" and self.threshold is not None:
            raise InputError("Reconstructed links have no probability. Remove threshold.")
        return self

    def resolve_limits(self, edge_count: int) -> LinkLimits:
        """Return `top_n` and `top_k`, or the default for `edge_count` edges if neither is set."""
        if self.top_n is None and self.top_k is None:
            return LinkLimits(max(edge_count // EDGES_PER_DEFAULT_LINK, 1), None)
        return LinkLimits(self.top_n, self.top_k)

    def estimate_link_count(self, node_count: int, edge_count: int) -> int:
        """Return an upper bound on the number of links for a graph of this size."""
        top_n, top_k = self.resolve_limits(edge_count)
        pair_count = min(top_k or node_count, node_count) * node_count
        return pair_count if top_n is None else min(top_n, pair_count)
