"""Record the start and the end of a stage in its run directory."""

import logging
import time
from dataclasses import dataclass, field

from tdne_ops import progress
from tdne_ops.config.stages import Stage
from tdne_ops.storage.metadata import (
    EmbedMetadata,
    ExtractMetadata,
    PredictMetadata,
    QualityReport,
    WriteMetadata,
)
from tdne_ops.storage.run import Run

log = logging.getLogger(__name__)

type StageMetadata = (
    ExtractMetadata | EmbedMetadata | PredictMetadata | WriteMetadata | QualityReport
)


@dataclass(frozen=True)
class StageTracker:
    """A stage in progress. It is finished once its metadata is written, after its tables."""

    stage: Stage
    started_at: float = field(default_factory=time.perf_counter)

    def finish(self, run: Run, metadata: StageMetadata) -> None:
        """Write `metadata` to `run`, with the stage's duration."""
        seconds = time.perf_counter() - self.started_at
        run.write_metadata(metadata.model_copy(update={"seconds": round(seconds, 3)}))
        log.info("%s: done in %.1f s", self.stage, seconds)


def start_stage(stage: Stage) -> StageTracker:
    """Report `stage` to the progress listeners, and start its timer."""
    progress.start_step(stage.value)
    return StageTracker(stage)


def reset_stage(run: Run, stage: Stage, prerequisite: Stage) -> None:
    """Mark `stage` and all later stages as unfinished, because their outputs are about to be stale.

    Raises
    ------
    DamagedRunError
        If the stage `prerequisite` has not finished. Nothing is changed then.
    """
    run.check_stage(prerequisite)
    stages = list(Stage)
    for stale_stage in reversed(stages[stages.index(stage) :]):
        run.delete_stage(stale_stage)
