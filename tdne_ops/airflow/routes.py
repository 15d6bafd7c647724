"""The HTTP routes of a DAG's reports. Each requires permission to read that DAG's XComs."""

import logging

from airflow.api_fastapi.auth.managers.models.resource_details import DagAccessEntity
from airflow.api_fastapi.core_api.security import requires_access_dag
from fastapi import Depends, FastAPI, HTTPException
from fastapi.responses import HTMLResponse

from tdne_ops.airflow.links import UNMAPPED_INDEX
from tdne_ops.airflow.reports import TaskKey, iterate_run_rows, read_report
from tdne_ops.errors import TransientError
from tdne_ops.report.html import render_template

log = logging.getLogger(__name__)

RESPONSE_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; img-src data:; style-src 'unsafe-inline'",
    "Cache-Control": "no-store",
}

app = FastAPI(
    openapi_url=None, dependencies=[Depends(requires_access_dag("GET", DagAccessEntity.XCOM))]
)


@app.get("/dags/{dag_id}")
def list_runs(dag_id: str) -> HTMLResponse:
    """Serve the table of the DAG's latest runs."""
    html = render_template("runs.html", dag_id=dag_id, runs=list(iterate_run_rows(dag_id)))
    return HTMLResponse(html, headers=RESPONSE_HEADERS)


@app.get("/dags/{dag_id}/report")
def get_report(
    dag_id: str, run_id: str, task_id: str, map_index: int = UNMAPPED_INDEX
) -> HTMLResponse:
    """Serve the report of the run that a task instance of the DAG run `run_id` started."""
    try:
        if (html := read_report(dag_id, run_id, TaskKey(task_id, map_index))) is not None:
            return HTMLResponse(html, headers=RESPONSE_HEADERS)
    except Exception as error:  # each store's library has its own exception types
        log.warning("Cannot read the report of %s in %s: %s", task_id, dag_id, error)
        if isinstance(error, TransientError):
            raise HTTPException(503, "No report: its runs_path is unavailable.") from None
    raise HTTPException(404, "No report: the run is unfinished, pruned, damaged or unreadable.")
