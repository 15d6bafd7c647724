"""Delete the run directories that are no longer needed."""

import logging
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from tdne_ops.config.stages import Stage
from tdne_ops.errors import DamagedRunError, InputError, TDNEError
from tdne_ops.storage import filesystem
from tdne_ops.storage.metadata import StopMetadata
from tdne_ops.storage.publications import read_publications
from tdne_ops.storage.run import Run

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class RetentionPolicy:
    """Which runs are kept besides the published ones."""

    # The newest runs to keep: of all runs, of the pending ones, and of those ready to be written.
    kept_run_count: int = 5
    # How long to keep a run that awaits approval, or whose database is unknown.
    grace_period: timedelta = timedelta(days=30)


DEFAULT_POLICY = RetentionPolicy()


def prune_runs(
    current_run: Run, published_run_ids: list[str], policy: RetentionPolicy = DEFAULT_POLICY
) -> None:
    """Delete the obsolete runs of the database that `current_run` read.

    A failure only costs disk space, so it is logged and does not fail the run.

    Parameters
    ----------
    current_run : Run
        It is always kept. The runs of other databases and of later formats are never deleted.
    published_run_ids : list of str
        The runs in that database's job state.
    policy : RetentionPolicy
        The limits on the other runs.
    """
    try:
        for run in _find_obsolete_runs(current_run, published_run_ids, policy):
            filesystem.delete_path(run.path)
    except TDNEError as error:
        log.warning("Old runs were not pruned: %s", error)


def _find_obsolete_runs(
    current_run: Run, published_run_ids: list[str], policy: RetentionPolicy
) -> list[Run]:
    store = current_run.store
    own_runs, unattributed_runs = _group_runs_by_database(current_run)
    expiry_time = datetime.now(UTC) - policy.grace_period
    published_at = max(
        (store.get_run(run_id).created_at for run_id in published_run_ids), default=None
    )
    pending_runs = [
        run
        for run in own_runs
        if (published_at is None or run.created_at > published_at) and _is_pending(run)
    ]
    writable_runs = [
        run
        for run in pending_runs
        if run.has_stage(Stage.PREDICT) and not run.find_metadata(StopMetadata)
    ]
    # A pending run with a finished write stage was previewed, and awaits approval.
    previewed_runs = [
        run for run in writable_runs if run.has_stage(Stage.WRITE) and run.created_at > expiry_time
    ]

    kept_ids = {current_run.id, *published_run_ids, *(run.id for run in previewed_runs)}
    for runs in (own_runs, pending_runs, writable_runs):
        kept_ids.update(run.id for run in runs[-policy.kept_run_count :])
    for publication in read_publications(store):
        kept_ids.update(publication.run_ids)
    expired_runs = [run for run in unattributed_runs if run.created_at < expiry_time]
    return [run for run in own_runs + expired_runs if run.id not in kept_ids]


def _group_runs_by_database(current_run: Run) -> tuple[list[Run], list[Run]]:
    """Return the runs of the database of `current_run`, and those that may be another's."""
    own_runs, unattributed_runs = [], []
    for run in current_run.store.list_runs():
        try:
            manifest = run.manifest
        except DamagedRunError:
            unattributed_runs.append(run)
            continue
        except InputError:  # a later format, or another user's directory
            continue
        if manifest.database_id not in (None, current_run.manifest.database_id):
            continue
        if manifest.database_address is None:
            unattributed_runs.append(run)
        elif manifest.database_address == current_run.manifest.database_address:
            own_runs.append(run)
    return own_runs, unattributed_runs


def _is_pending(run: Run) -> bool:
    """Return whether the run is meant to be written, and has not been."""
    return not run.job.dry_run and not run.is_written()
