"""Find a DAG's runs through their XComs, and read their reports, on the API server."""

import logging
from collections.abc import Iterator
from typing import NamedTuple

from airflow.models import DagRun
from airflow.models.xcom import XComModel
from airflow.utils.session import create_session
from sqlalchemy import select

from tdne_ops.airflow.links import build_report_url
from tdne_ops.airflow.storage import open_run_store
from tdne_ops.airflow.xcom import RUN_XCOM_KEY, RunReference
from tdne_ops.errors import TransientError
from tdne_ops.report.data import RunListRow
from tdne_ops.storage import schemas
from tdne_ops.storage.metadata import ExtractMetadata, PredictMetadata, QualityReport
from tdne_ops.storage.run import Run

log = logging.getLogger(__name__)

MAX_LISTED_DAG_RUNS = 30


class TaskKey(NamedTuple):
    """Identifies a task instance within a DAG run."""

    task_id: str
    map_index: int


def read_report(dag_id: str, dag_run_id: str, task: TaskKey) -> bytes | None:
    """Return the HTML report of the run that `task` started, or None if there is none."""
    reference = _fetch_run_references(dag_id, dag_run_id).get(task)
    run = _open_reported_run(dag_id, reference) if reference else None
    return run.read_file(schemas.REPORT_PAGE_FILE) if run else None


def iterate_run_rows(dag_id: str) -> Iterator[RunListRow]:
    """Yield the runs that have a report, newest first. Log and skip any that cannot be read."""
    unavailable_paths = set()  # each further attempt would wait for the same timeout
    for dag_run_id in _fetch_latest_dag_run_ids(dag_id):
        for task, reference in _fetch_run_references(dag_id, dag_run_id).items():
            if reference.runs_path in unavailable_paths:
                continue
            try:
                if run := _open_reported_run(dag_id, reference):
                    yield _build_row(run, dag_run_id, build_report_url(dag_id, dag_run_id, *task))
            except Exception as error:  # each store's library has its own exception types
                log.warning("Cannot read the run of %s in %s: %s", task.task_id, dag_id, error)
                if isinstance(error, TransientError):
                    unavailable_paths.add(reference.runs_path)


def _fetch_latest_dag_run_ids(dag_id: str) -> list[str]:
    query = select(DagRun.run_id).filter_by(dag_id=dag_id).order_by(DagRun.id.desc())
    with create_session() as session:
        return list(session.scalars(query.limit(MAX_LISTED_DAG_RUNS)))


def _fetch_run_references(dag_id: str, dag_run_id: str) -> dict[TaskKey, RunReference]:
    """Return the well-formed run references of a DAG run."""
    # get_many raises for an empty run_id. No DAG run has the id "?".
    query = XComModel.get_many(run_id=dag_run_id or "?", dag_ids=dag_id, key=RUN_XCOM_KEY)
    with create_session() as session:
        return {
            TaskKey(xcom.task_id, xcom.map_index): reference
            for xcom in session.scalars(query)
            if (reference := RunReference.from_xcom(xcom.value))
        }


def _open_reported_run(dag_id: str, reference: RunReference) -> Run | None:
    """Return the run if it has a report. An XCom can be edited, so check the manifest's DAG."""
    run = open_run_store(reference.runs_path, reference.job_name).get_run(reference.run_id)
    has_report_file = (run.path / schemas.REPORT_PAGE_FILE).exists()
    return run if has_report_file and run.manifest.dag_id == dag_id else None


def _build_row(run: Run, dag_run_id: str, report_url: str) -> RunListRow:
    quality_report = run.find_metadata(QualityReport)
    return RunListRow(
        run_id=run.id,
        job_name=run.job.name,
        verdict=quality_report.verdict if quality_report else "Outdated: a stage was rerun",
        relationship_count=run.read_metadata(ExtractMetadata).relationship_count,
        precision=_get_precision(run.find_metadata(PredictMetadata)),
        dag_run_id=dag_run_id,
        report_url=report_url,
    )


def _get_precision(metadata: PredictMetadata | None) -> float | None:
    """Return Precision@N for reconstructed links, and held-out precision for new links."""
    if metadata is None:
        return None
    if metadata.precision_at_n is not None:
        return metadata.precision_at_n
    if metadata.evaluation and metadata.evaluation.tdne:
        return metadata.evaluation.tdne.precision
    return None
