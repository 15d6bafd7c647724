"""The write stage: publish a run's vectors and links to Neo4j."""

from functools import partial

from tdne_ops.config.stages import Stage
from tdne_ops.errors import InputError
from tdne_ops.neo4j.connection import Connection
from tdne_ops.neo4j.database import DatabaseInfo
from tdne_ops.neo4j.write.mode import WriteMode
from tdne_ops.neo4j.write.publisher import publish_results
from tdne_ops.pipeline.job_state import load_job_states
from tdne_ops.pipeline.publication import finish_publication, load_run_results
from tdne_ops.pipeline.quality_gate import check_quality_gate
from tdne_ops.pipeline.report_data import save_display_names
from tdne_ops.pipeline.stages.report import run_report
from tdne_ops.pipeline.stages.tracking import reset_stage, start_stage
from tdne_ops.storage.metadata import StopMetadata, WriteMetadata
from tdne_ops.storage.retention import prune_runs
from tdne_ops.storage.run import Run


def run_write(
    run: Run, connection: Connection, *, force: bool = False, mode: WriteMode = WriteMode.APPLY
) -> None:
    """Publish the results of `run`, if it passes the quality gate.

    Parameters
    ----------
    run : Run
        A run whose predict stage has finished.
    connection : Connection
        It must lead to the database that `run` read.
    force : bool
        Skip the gate's comparison with the published run's metrics.
    mode : WriteMode
        `DRY_RUN` only counts the changes. It is implied if the run's job has `dry_run`.

    Raises
    ------
    SupersededError
        If a later run has been published.
    InputError
        If the gate or an ownership check rejects the run, whose report is then saved.
    """
    tracker = start_stage(Stage.WRITE)
    reset_stage(run, Stage.WRITE, prerequisite=Stage.PREDICT)
    job = run.job
    if job.dry_run:
        mode = WriteMode.DRY_RUN
    with connection.open() as database:
        if mode is WriteMode.APPLY:
            database.fetch_leader_bookmark()
        info = database.fetch_info()
        _check_same_database(run, info)
        results = load_run_results(run, database)
        job_states = load_job_states(database, job.name, job.output, run.store)
        guard = partial(check_quality_gate, results, server_time=info.server_time, force=force)
        save_display_names(run, database, results.nodes)
        run.delete_metadata(StopMetadata)
        try:
            counts = publish_results(database, results, job_states, guard, mode)
        except InputError as error:  # the user needs the report to diagnose the rejection
            run.write_metadata(StopMetadata(reason=str(error)))
            run_report(run)
            raise
        if mode is WriteMode.APPLY:
            published_run_ids = finish_publication(database, run)
            prune_runs(run, published_run_ids)
    tracker.finish(run, WriteMetadata(counts=counts, dry_run=mode is WriteMode.DRY_RUN))


def run_preview(run: Run, connection: Connection, *, force: bool = False) -> None:
    """Count what `run_write` would change, and save a report with those counts."""
    run_write(run, connection, force=force, mode=WriteMode.DRY_RUN)
    run_report(run)


def _check_same_database(run: Run, info: DatabaseInfo) -> None:
    if info.id != run.manifest.database_id:
        raise InputError(
            f"Run {run.id} read a different database than the one at {info.address}, so nothing "
            "was written. Check the connection, or start a new run."
        )
