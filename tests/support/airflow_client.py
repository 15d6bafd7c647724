"""A client of Airflow's REST API."""

from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import httpx

from tests.support.tools import wait_until

DAG_RUN_TIMEOUT = 300  # seconds
LOG_TAIL_LENGTH = 6000  # characters in an assertion message


@dataclass
class AirflowClient:
    home: Path
    url: str
    password: str  # of the user admin
    http: httpx.Client  # authenticated, with `url` as its base

    def get_json(self, path):
        return self.http.get(f"/api/v2/{path}").raise_for_status().json()

    def send_json(self, method, path, **body):
        response = self.http.request(method, f"/api/v2/{path}", json=body)
        assert response.is_success, response.text
        return response.json()

    def unpause_dag(self, dag_id):
        self.send_json("PATCH", f"dags/{dag_id}", is_paused=False)

    def schedule_dag(self, dag_id):
        """Unpause a DAG that has a schedule, and return its first run."""
        self.unpause_dag(dag_id)
        return self.wait_for_runs(dag_id)[0]

    def create_run(self, dag_id, **params):
        """Create a manual run. It stays queued while the DAG is paused."""
        run = self.send_json("POST", f"dags/{dag_id}/dagRuns", logical_date=None, conf=params)
        return DagRunClient(self, dag_id, run["dag_run_id"])

    def trigger_dag(self, dag_id, **params):
        """Unpause a DAG, and start a manual run."""
        self.unpause_dag(dag_id)
        return self.create_run(dag_id, **params)

    def wait_for_runs(self, dag_id):
        """Wait until the DAG has a run, and return all its runs, oldest first."""
        runs = wait_until(lambda: self.get_json(f"dags/{dag_id}/dagRuns?order_by=id")["dag_runs"])
        return [DagRunClient(self, dag_id, run["dag_run_id"]) for run in runs]


@dataclass
class DagRunClient:
    airflow: AirflowClient
    dag_id: str
    id: str

    @property
    def api_path(self):
        return f"dags/{self.dag_id}/dagRuns/{quote(self.id, safe='')}"

    def list_tasks(self):
        """Return all task instances, including each map index."""
        return self.airflow.get_json(f"{self.api_path}/taskInstances")["task_instances"]

    def get_task(self, task_id):
        return self.airflow.get_json(f"{self.api_path}/taskInstances/{task_id}")

    def wait_for_completion(self):
        """Wait until the run has finished, and return each unmapped task's state by task id."""
        wait_until(
            lambda: self.airflow.get_json(self.api_path)["state"] in ("success", "failed"),
            DAG_RUN_TIMEOUT,
        )
        return {task["task_id"]: task["state"] for task in self.list_tasks()}

    def wait_for_success(self):
        """Wait until the run has finished, assert that every task succeeded, and return it."""
        self.wait_for_completion()
        states = {task["state"] for task in self.list_tasks()}
        assert states == {"success"}, self.read_log()[-LOG_TAIL_LENGTH:]
        return self

    def get_xcom(self, task_id, key="return_value", map_index=-1):
        path = f"{self.api_path}/taskInstances/{task_id}/xcomEntries/{key}?map_index={map_index}"
        return self.airflow.get_json(path)["value"]

    def get_report_url(self, task_id, map_index=-1):
        path = f"{self.api_path}/taskInstances/{task_id}/links?map_index={map_index}"
        return self.airflow.get_json(path)["extra_links"]["TDNE report"]

    def read_log(self):
        """Return the logs of all tasks and attempts."""
        directory = self.airflow.home / "logs" / f"dag_id={self.dag_id}" / f"run_id={self.id}"
        return "".join(path.read_text() for path in sorted(directory.rglob("*.log")))
