"""One nightly DAG for each job file in `jobs/`.

A file is read only when its DAG runs, so an invalid file fails only its own DAG.
"""

import re
from datetime import UTC, datetime, timedelta
from pathlib import Path
from zlib import crc32

from airflow.sdk import DAG, literal

from tdne_ops.airflow import TDNEOperator

MAX_STEM_LENGTH = 200  # Airflow limits a dag_id to 250 characters

for job_path in sorted(Path(__file__).parent.glob("jobs/[!.]*.y*ml")):
    dag_id = re.sub(r"\W", "_", job_path.stem, flags=re.ASCII)[:MAX_STEM_LENGTH]
    if job_path.name != f"{dag_id}.yaml":  # a checksum keeps the ids of similar names distinct
        dag_id += f"_{crc32(job_path.name.encode()):08x}"
    with DAG(
        f"job_{dag_id}",
        schedule="@daily",
        start_date=datetime(2026, 1, 1, tzinfo=UTC),
        catchup=False,
        max_active_runs=1,
        default_args={"retries": 2, "retry_delay": timedelta(minutes=1)},
        tags=["tdne"],
    ):
        job_file = literal(f"jobs/{job_path.name}")  # a file name is not a Jinja template
        TDNEOperator(task_id="tdne", job_file=job_file)  # type: ignore[arg-type]
