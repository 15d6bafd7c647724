"""The settings that determine the embedding."""

from typing import Annotated, Literal

from pydantic import Field

from tdne_ops.config.base import Integer, Settings

MAX_FEATURE_DIMENSION = 128
MAX_AUTO_RANK = 128
PAPER_MAX_AUTO_RANK = 4
NODES_PER_COMPONENT = 4  # at least, so that a small graph is summarized and not reproduced


class ModelSettings(Settings):
    """How the tensor is built and decomposed."""

    n_steps: Annotated[Integer, Field(ge=1, le=32)] = 3
    """K, the number of transition steps: 1 to 32."""
    rank: Literal["auto"] | Annotated[Integer, Field(ge=1, le=1024)] = "auto"
    """The number of CP components: 1 to 1,024, or auto."""
    method: Literal["weighted", "paper"] = "weighted"
    """weighted, the degree-weighted decomposition, or paper, the published algorithm."""
    random_state: Annotated[Integer, Field(ge=0, lt=2**32)] = 0
    """The random seed. The same graph and seed give the same result."""

    @property
    def role_dimension(self) -> int:
        """The dimension of a role vector: a source and a target value for each step."""
        return 2 * self.n_steps

    @property
    def feature_dimension(self) -> int:
        """The dimension of a feature vector."""
        if self.rank == "auto":
            return MAX_FEATURE_DIMENSION
        return min(self.rank, MAX_FEATURE_DIMENSION)

    def resolve_rank(self, node_count: int) -> int:
        """Return the number of CP components for a graph with `node_count` nodes."""
        if self.rank != "auto":
            return self.rank
        max_rank = PAPER_MAX_AUTO_RANK if self.method == "paper" else MAX_AUTO_RANK
        return compute_auto_rank(node_count, max_rank)


def compute_auto_rank(node_count: int, max_rank: int) -> int:
    """Return a rank between 2 and `max_rank` that is well below `node_count`."""
    return min(max(node_count // NODES_PER_COMPONENT, 2), max_rank)
