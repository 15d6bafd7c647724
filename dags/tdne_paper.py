"""Run the paper's algorithm, and write its top-N reconstructed pairs as relationships."""

from airflow.sdk import DAG, Param

from tdne_ops.airflow import TDNEOperator

with DAG(
    "tdne_paper",
    doc_md=__doc__,
    max_active_runs=1,
    params={
        "n_steps": Param(3, type="integer", minimum=1, maximum=32),
        "rank": Param(4, type="integer", minimum=1, maximum=1024),
        "top_n": Param(100, type="integer", minimum=1),
    },
    tags=["tdne"],
):
    TDNEOperator(
        task_id="tdne",
        method="paper",
        links="reconstructed",
        n_steps="{{ params.n_steps }}",
        rank="{{ params.rank }}",
        top_n="{{ params.top_n }}",
        write_property="tdne_paper_embedding",
        features_property="tdne_paper_features",
        write_relationship_type="TDNE_RECONSTRUCTED",
    )
