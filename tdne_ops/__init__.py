"""Node embeddings and predicted relationships for Neo4j, run by Airflow."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tdne_ops.api import run
    from tdne_ops.config.job import Job
    from tdne_ops.errors import TDNEError
    from tdne_ops.estimator import TDNE

__all__ = ["TDNE", "Job", "TDNEError", "run"]
__version__ = "0.2.0"

# Imported on first use, because Airflow imports this package each time it parses a DAG file.
_EXPORT_MODULES = {
    "TDNE": "tdne_ops.estimator",
    "Job": "tdne_ops.config.job",
    "TDNEError": "tdne_ops.errors",
    "run": "tdne_ops.api",
}


def __getattr__(name: str) -> Any:
    if name not in _EXPORT_MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_EXPORT_MODULES[name]), name)
