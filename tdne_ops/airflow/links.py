"""The URLs of the reports in Airflow's UI."""

from typing import Any
from urllib.parse import quote, urlencode

from airflow.configuration import conf
from airflow.sdk import BaseOperatorLink

URL_PREFIX = "/tdne"
UNMAPPED_INDEX = -1  # Airflow's map_index for a task that is not mapped


def get_base_url() -> str:
    """Return the URL under which the plugin's routes are mounted."""
    return (conf.get("api", "base_url", fallback="") or "").rstrip("/") + URL_PREFIX


def build_report_url(dag_id: str, dag_run_id: str, task_id: str, map_index: int) -> str:
    """Return the URL of the report of the run that a task instance started."""
    query = urlencode({"run_id": dag_run_id, "task_id": task_id, "map_index": map_index})
    return f"{get_base_url()}/dags/{quote(dag_id, safe='')}/report?{query}"


class ReportLink(BaseOperatorLink):
    """The extra link from a task instance to its run's report."""

    name = "TDNE report"

    def get_link(self, operator: Any, *, ti_key: Any) -> str:
        """Return the report's URL for the task instance `ti_key`."""
        # A mapped task that fails before it is unmapped has no extract_task_id.
        task_id = getattr(operator, "extract_task_id", None) or ti_key.task_id
        map_index = UNMAPPED_INDEX if ti_key.map_index is None else ti_key.map_index
        return build_report_url(ti_key.dag_id, ti_key.run_id, task_id, map_index)
