"""The DAGs of test_dags.py and test_plugin.py."""

from datetime import UTC, datetime, timedelta

from airflow.sdk import DAG, task

from tdne_ops.airflow import TDNEOperator, TDNETaskGroup

with DAG(
    "single_task",
    schedule="@daily",
    start_date=datetime(2020, 1, 1, tzinfo=UTC),
    params={"top_n": 4, "label": "Node"},
    default_args={"retries": 3},
):
    TDNEOperator(
        task_id="job",
        job_file="paper.yaml",
        top_n="{{ params.top_n }}",
        node_labels=["{{ params.label }}"],
    )

with DAG("with_timeout", default_args={"retries": 1, "retry_delay": timedelta(seconds=1)}):
    TDNEOperator(task_id="job", job_file="paper.yaml", execution_timeout=timedelta(minutes=5))

with DAG("on_s3"):
    TDNETaskGroup(job_file="paper.yaml", runs_path="s3://store@runs/nightly")

with DAG("on_dask", params={"scheduler": "", "rank": 8}):
    TDNEOperator(task_id="job", dask_scheduler="{{ params.scheduler }}", rank="{{ params.rank }}")

with DAG("unrelated"):
    task(lambda: None, task_id="no_op")()
