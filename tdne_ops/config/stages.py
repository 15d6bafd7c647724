"""The stages of a job."""

from enum import StrEnum


class Stage(StrEnum):
    """A stage of a job. The members are in execution order."""

    EXTRACT = "extract"
    EMBED = "embed"
    PREDICT = "predict"
    WRITE = "write"
    REPORT = "report"
