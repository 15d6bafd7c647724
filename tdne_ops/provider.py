"""The entry point that registers this package as an Airflow provider."""

from typing import Any


def get_provider_info() -> dict[str, Any]:
    """Return the provider's metadata, in the schema that Airflow defines."""
    return {
        "package-name": "tdne-ops",
        "name": "TDNE",
        "description": "Node embeddings and predicted relationships for Neo4j",
        "operators": [
            {"integration-name": "TDNE", "python-modules": ["tdne_ops.airflow.operators"]}
        ],
        "extra-links": ["tdne_ops.airflow.links.ReportLink"],
    }
