"""Every night, embed the graph of the connection `neo4j_default` and predict new links."""

from datetime import UTC, datetime, timedelta

from airflow.sdk import DAG, Param

from tdne_ops.airflow import TDNETaskGroup

with DAG(
    "tdne_nightly",
    doc_md=__doc__,
    schedule="@daily",
    start_date=datetime(2026, 1, 1, tzinfo=UTC),
    catchup=False,
    max_active_runs=1,
    render_template_as_native_obj=True,
    default_args={"retries": 2, "retry_delay": timedelta(minutes=1)},
    params={
        "orientation": Param("natural", enum=["natural", "reverse", "undirected"]),
        "top_k": Param(None, type=["null", "integer"], description="Maximum links per node."),
        "dry_run": Param(False, type="boolean", description="Count the changes without writing."),
        "force": Param(False, type="boolean", description="Write even if the quality gate fails."),
    },
    tags=["tdne"],
):
    TDNETaskGroup(
        orientation="{{ params.orientation }}",
        top_k="{{ params.top_k }}",
        dry_run="{{ params.dry_run }}",
        force="{{ params.force }}",
    )
