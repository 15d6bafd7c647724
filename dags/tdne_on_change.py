"""Run on each event of the asset `neo4j_graph`, and then emit an event of `tdne_results`.

The extra of that event is the run's summary.
"""

from datetime import timedelta

from airflow.sdk import DAG, Asset

from tdne_ops.airflow import TDNEOperator

with DAG(
    "tdne_on_change",
    doc_md=__doc__,
    schedule=[Asset("neo4j_graph")],
    max_active_runs=1,
    default_args={"retries": 2, "retry_delay": timedelta(minutes=1)},
    tags=["tdne"],
):
    TDNEOperator(
        task_id="tdne",
        outlets=[Asset("tdne_results")],
        write_property="tdne_live_embedding",
        features_property="tdne_live_features",
        write_relationship_type="TDNE_LIVE",
    )
