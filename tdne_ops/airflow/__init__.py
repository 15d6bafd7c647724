"""Airflow 3 operators that run a job, and the plugin that serves its reports."""

from importlib.util import find_spec

if not find_spec("airflow"):
    raise ImportError('The operators need their extra: pip install "tdne-ops[airflow]"')

from tdne_ops.airflow.operators import TDNEOperator, TDNETaskGroup

__all__ = ["TDNEOperator", "TDNETaskGroup"]
