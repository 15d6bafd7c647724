"""The stages that a task can run."""

from enum import StrEnum


class TaskStage(StrEnum):
    """The pipeline's stages and the optional preview, in order. The values are the task ids."""

    EXTRACT = "extract"
    EMBED = "embed"
    PREDICT = "predict"
    PREVIEW = "preview"  # a dry run of the write, followed by the report
    WRITE = "write"
    REPORT = "report"


def list_stages(*, preview: bool) -> tuple[TaskStage, ...]:
    """Return the stages of a complete job, with PREVIEW only if `preview` is true."""
    return tuple(stage for stage in TaskStage if preview or stage is not TaskStage.PREVIEW)
