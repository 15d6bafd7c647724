"""Inspect, roll back or remove the results that a job has published."""

import logging
from functools import partial

from tdne_ops.config.job import Job
from tdne_ops.errors import (
    DamagedRunError,
    InputError,
    TDNEError,
    TransientError,
    build_unknown_name_error,
)
from tdne_ops.neo4j.connection import Connection
from tdne_ops.neo4j.database import Database
from tdne_ops.neo4j.job_state import JobState, fetch_job_states
from tdne_ops.neo4j.write.mode import WriteMode
from tdne_ops.neo4j.write.publisher import publish_results, remove_results
from tdne_ops.pipeline.job_state import load_job_states
from tdne_ops.pipeline.publication import finish_publication, load_run_results, save_publication
from tdne_ops.pipeline.results import ChangeResult, JobStatus
from tdne_ops.storage.run import Run
from tdne_ops.storage.run_store import RunStore

log = logging.getLogger(__name__)

UNKNOWN_RUN_NOTE = "the job has results, but runs_path does not record which run wrote them"


def get_status(job: Job, connection: Connection) -> JobStatus:
    """Return the published run's id and metrics. Raise `InputError` if the job has no results."""
    with connection.open() as database:
        state = _require_job_states(database, job)[job.name]
    # `cached` says that the graph was unchanged when the run started, which may not hold now.
    metrics = state.metrics.model_copy(update={"cached": None}) if state.metrics else None
    return JobStatus(
        job=job.name,
        run_id=state.run_ids[-1] if state.run_ids else None,
        metrics=metrics,
        writing_run_id=state.writing_run_id,
        note=None if state.run_ids or state.writing_run_id else UNKNOWN_RUN_NOTE,
    )


def rollback_job(job: Job, connection: Connection) -> ChangeResult:
    """Publish the run before the published one or, after an interrupted write, the published one.

    Parameters
    ----------
    job : Job
        It gives `name`, `runs_path` and `dry_run`. The run is written with its own settings.
    connection : Connection

    Raises
    ------
    InputError
        If there is no earlier run, or its directory is missing or damaged.
    TransientError
        If another run is published during the rollback.
    """
    mode = WriteMode.DRY_RUN if job.dry_run else WriteMode.APPLY
    with connection.open() as database:
        if mode is WriteMode.APPLY:
            database.fetch_leader_bookmark()
        job_states = _require_job_states(database, job)
        run = _find_rollback_run(job, job_states[job.name])
        guard = partial(_check_published_runs, job_states[job.name].run_ids)
        results = load_run_results(run, database)
        counts = publish_results(database, results, job_states, guard, mode)
        if mode is WriteMode.APPLY:
            finish_publication(database, run)
    return ChangeResult(job=job.name, run_id=run.id, dry_run=job.dry_run, counts=counts)


def clean_job(job: Job, connection: Connection) -> ChangeResult:
    """Remove the job's vectors, relationships, indexes and state node from the database."""
    mode = WriteMode.DRY_RUN if job.dry_run else WriteMode.APPLY
    with connection.open() as database:
        counts = remove_results(database, _require_job_states(database, job)[job.name], mode)
        if mode is WriteMode.APPLY:
            try:
                save_publication(database, job.name, RunStore(job.runs_path, job.name))
            except TDNEError as error:
                log.warning("The run directories still list a published run: %s", error)
    return ChangeResult(job=job.name, dry_run=job.dry_run, counts=counts)


def _require_job_states(database: Database, job: Job) -> dict[str, JobState]:
    """Return the states of all jobs. Raise `InputError` unless `job` has one."""
    job_states = fetch_job_states(database)
    if job.name not in job_states or job_states[job.name].is_empty:
        try:
            store = RunStore(job.runs_path, job.name)
            job_states = load_job_states(database, job.name, job.output, store)
        except InputError as error:  # such as a runs_path that names an Airflow connection
            log.warning("The run directories were not consulted: %s", error)
            job_states = load_job_states(database, job.name, job.output, store=None)
    if not job_states:
        raise InputError(
            f"Job {job.name!r} has no results in this database. Give its job file, or its --name "
            "and --runs-path, or start it with `tdne run`."
        )
    if job.name not in job_states:
        raise build_unknown_name_error("job", job.name, job_states)
    return job_states


def _find_rollback_run(job: Job, state: JobState) -> Run:
    run_ids = state.run_ids if state.writing_run_id else state.run_ids[:-1]
    if not run_ids:
        raise InputError(
            f"Job {job.name!r} has no earlier run to restore. If its TdneJob node was deleted, "
            "give the runs_path that it ran with."
        )
    run = RunStore(job.runs_path, job.name).get_run(run_ids[-1])
    try:
        run.check_integrity()
    except DamagedRunError as error:
        raise InputError(
            f"The earlier run cannot be published again. {error.cause} Check runs_path."
        ) from None
    return run


def _check_published_runs(expected_run_ids: list[str], state: JobState) -> None:
    if state.run_ids != expected_run_ids:
        raise TransientError("Another run was published during the rollback. See `tdne status`.")
