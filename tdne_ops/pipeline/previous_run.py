"""Find the run that was published before the current one, and the metrics of earlier runs."""

import logging

from tdne_ops.config.stages import Stage
from tdne_ops.errors import DamagedRunError
from tdne_ops.neo4j.job_state import JobState
from tdne_ops.storage.metadata import ExtractMetadata
from tdne_ops.storage.metrics import RunMetrics
from tdne_ops.storage.run import JobDirectory, Run

log = logging.getLogger(__name__)

MAX_HISTORY_LENGTH = 60


def find_intact_run(store: JobDirectory, state: JobState) -> Run | None:
    """Return the published run of `state`, unless its directory is missing or damaged."""
    if not state.run_ids:
        return None
    run = store.get_run(state.run_ids[-1])
    try:
        run.check_integrity()
    except DamagedRunError as error:
        log.warning("extract: the published run is unusable, so the fit is cold. %s", error.cause)
        return None
    return run


def find_previous_run(run: Run) -> Run | None:
    """Return the run that was published when `run` read the graph, if its directory remains."""
    previous_run_id = run.read_metadata(ExtractMetadata).previous_run_id
    if previous_run_id is None:
        return None
    previous_run = run.store.get_run(previous_run_id)
    return previous_run if previous_run.has_stage(Stage.PREDICT) else None


def load_history(store: JobDirectory, state: JobState) -> list[RunMetrics]:
    """Return the metrics of the published runs, oldest first.

    Each run copies its predecessor's history, so the metrics outlive pruned directories.
    """
    if not state.run_ids:
        return []
    metadata = store.get_run(state.run_ids[-1]).find_metadata(ExtractMetadata)
    history = list(metadata.history) if metadata else []
    if state.metrics:
        history.append(state.metrics)
    return history[-MAX_HISTORY_LENGTH:]
