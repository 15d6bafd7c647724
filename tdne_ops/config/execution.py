"""The settings that select where the computation runs."""

from typing import Annotated

from pydantic import Field, field_validator

from tdne_ops.config.base import Integer, Settings


class ExecutionSettings(Settings):
    """Threads and the Dask cluster. These are not part of any cache key."""

    n_jobs: Annotated[Integer, Field(ge=-1024, le=1024)] | None = None
    """The number of threads. The default is one for each available core."""
    dask_scheduler: str | None = None
    """The address of a Dask cluster to compute on, such as tcp://scheduler:8786."""

    @field_validator("n_jobs")
    @classmethod
    def _reject_zero_threads(cls, value: int | None) -> int | None:
        if value == 0:
            raise ValueError("give a number of threads, or omit it to use every core")
        return value
