"""Run pipeline stages inside a task instance. The operators import this only in `execute`."""

from collections.abc import Sequence
from typing import Any, assert_never

from tdne_ops.airflow.connection import convert_connection, fetch_airflow_connection
from tdne_ops.airflow.stages import TaskStage
from tdne_ops.airflow.storage import open_run_store
from tdne_ops.airflow.xcom import RUN_XCOM_KEY, RunReference
from tdne_ops.config.job import Job
from tdne_ops.errors import InputError
from tdne_ops.neo4j.connection import Connection
from tdne_ops.neo4j.write.mode import WriteMode
from tdne_ops.pipeline.stages.embed import run_embed
from tdne_ops.pipeline.stages.extract import SchedulerContext, run_extract
from tdne_ops.pipeline.stages.predict import run_predict
from tdne_ops.pipeline.stages.report import run_report
from tdne_ops.pipeline.stages.write import run_preview, run_write
from tdne_ops.storage.run import Run
from tdne_ops.storage.summary import RunSummary, load_run_summary


def run_task_stages(
    job: Job,
    stages: Sequence[TaskStage],
    *,
    neo4j_conn_id: str,
    extract_task_id: str | None,
    context: Any,
) -> RunSummary:
    """Run `stages` in order, on a new run or on the run of an upstream task.

    Parameters
    ----------
    job : Job
        This task's settings. After extract, only `name`, `runs_path`, `force` and `dry_run` are
        used. All others come from the run's manifest.
    stages : sequence of TaskStage
        If it includes EXTRACT, a new run is started.
    neo4j_conn_id : str
        The id of the Airflow connection to Neo4j.
    extract_task_id : str or None
        The task whose run is continued if `stages` does not include EXTRACT.
    context : airflow.sdk.Context
        The task instance's context.

    Returns
    -------
    RunSummary
        The metrics of all stages that the run has completed.
    """
    connection = convert_connection(fetch_airflow_connection(neo4j_conn_id))
    if TaskStage.EXTRACT in stages:
        run = _start_run(job, connection, context["ti"], context["dag_run"])
    else:
        run = _open_upstream_run(job, context["ti"], extract_task_id)
    for stage in stages:
        _run_stage(stage, run, job, connection)
    return load_run_summary(run)


def _start_run(job: Job, connection: Connection, task_instance: Any, dag_run: Any) -> Run:
    store = open_run_store(job.runs_path, job.name)
    scheduler_context = SchedulerContext(
        dag_id=task_instance.dag_id, scheduled_at=_compute_scheduled_time(dag_run)
    )
    run = run_extract(job, connection, store, scheduler_context)
    task_instance.xcom_push(RUN_XCOM_KEY, RunReference(store.root, job.name, run.id).to_xcom())
    return run


def _open_upstream_run(job: Job, task_instance: Any, extract_task_id: str | None) -> Run:
    # Without map_indexes, a mapped task group would return the values of all its indexes.
    value = task_instance.xcom_pull(
        extract_task_id, key=RUN_XCOM_KEY, map_indexes=task_instance.map_index
    )
    reference = RunReference.from_xcom(value)
    if reference is None:
        raise InputError(f"The task {extract_task_id} has not started a run. Run it first.")
    return open_run_store(job.runs_path, job.name).get_run(reference.run_id)


def _run_stage(stage: TaskStage, run: Run, job: Job, connection: Connection) -> None:
    match stage:
        case TaskStage.EXTRACT:
            pass  # it has created `run`
        case TaskStage.EMBED:
            run_embed(run)
        case TaskStage.PREDICT:
            run_predict(run)
        case TaskStage.PREVIEW:
            run_preview(run, connection, force=job.force)
        case TaskStage.WRITE:
            mode = WriteMode.DRY_RUN if job.dry_run else WriteMode.APPLY
            run_write(run, connection, force=job.force, mode=mode)
        case TaskStage.REPORT:
            run_report(run)
        case _:
            assert_never(stage)


def _compute_scheduled_time(dag_run: Any) -> int:
    """Return `run_after`, or a manual run's earlier `logical_date`, in epoch milliseconds."""
    scheduled_time = dag_run.run_after
    if dag_run.run_type == "manual" and dag_run.logical_date:
        scheduled_time = min(scheduled_time, dag_run.logical_date)
    return int(scheduled_time.timestamp() * 1000)
