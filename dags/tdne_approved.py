"""Preview the changes, and write them only after a manual approval. Needs Airflow 3.1."""

from datetime import timedelta

from airflow.sdk import DAG

from tdne_ops.airflow import TDNETaskGroup

try:
    from airflow.providers.standard.operators.hitl import ApprovalOperator
except Exception:  # Airflow 3.0 has no ApprovalOperator, so this file defines no DAG there
    ApprovalOperator = None  # type: ignore[assignment, misc]

APPROVAL_BODY = """\
{% set summary = ti.xcom_pull("tdne.preview") %}
Quality checks: **{{ summary.status }}**. The task `tdne.preview` links to its report.

The run would write {{ summary.features_written }} feature vectors,
create {{ summary.links_created }} relationships and remove {{ summary.links_removed }}.
"""

if ApprovalOperator is not None:
    with DAG(
        "tdne_approved",
        doc_md=__doc__,
        max_active_runs=1,
        default_args={"retries": 2, "retry_delay": timedelta(minutes=1)},
        tags=["tdne"],
    ):
        group = TDNETaskGroup(
            preview=True,
            write_property="tdne_approved_embedding",
            features_property="tdne_approved_features",
            write_relationship_type="TDNE_APPROVED",
        )
        approve = ApprovalOperator(
            task_id="approve",
            task_group=group,
            subject="Write this run to Neo4j?",
            body=APPROVAL_BODY,
        )
        group.stages["preview"] >> approve >> group.stages["write"]
