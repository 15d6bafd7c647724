"""The DAGs of test_mapping.py."""

from datetime import timedelta

from airflow.sdk import DAG, task, task_group

from tdne_ops.airflow import TDNEOperator, TDNETaskGroup

with DAG(
    "mapped",
    params={"top_n": 3},
    default_args={"dry_run": True, "job_file": "paper.yaml", "top_n": "{{ params.top_n }}"},
):
    TDNEOperator(task_id="single")
    TDNEOperator.partial(task_id="expanded", name="expanded").expand(top_n=[4, 5])

    @task_group(default_args={"dry_run": False})
    def run_variant(name, top_n):
        group = TDNETaskGroup(
            name=name,
            top_n=top_n,
            write_property="embedding_{{ ti.map_index }}",
            features_property="features_{{ ti.map_index }}",
            write_relationship_type=name,
        )
        group.stages["write"].settings["dry_run"] = "{{ ti.map_index == 1 }}"

    run_variant.expand_kwargs([{"name": "WRITTEN", "top_n": 6}, {"name": "DRY", "top_n": 7}])

with DAG("mapped_over_xcom", default_args={"neo4j_conn_id": "absent"}):
    TDNEOperator.partial(
        task_id="job",
        top_n=task(lambda: 2, task_id="get_top_n")(),
        default_args={"dry_run": True, "job_file": "paper.yaml", "neo4j_conn_id": "neo4j_default"},
    ).expand_kwargs(task(lambda: [{"name": "a"}, {"name": "b"}], task_id="get_jobs")())

with DAG("no_connection", default_args={"retries": 1, "retry_delay": timedelta(seconds=1)}):
    TDNEOperator(task_id="job", default_args={"neo4j_conn_id": "absent"})
