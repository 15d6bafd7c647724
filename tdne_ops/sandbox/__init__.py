"""A temporary local Neo4j server and Airflow home, for `tdne sandbox` and `tdne demo`."""

from tdne_ops.sandbox.server import Sandbox

__all__ = ["Sandbox"]
