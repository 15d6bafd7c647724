"""Register the report plugin if tdne_ops is on the Python path but not installed.

An installed package registers it through an entry point, and Airflow reports a duplicate as an
import error.
"""

from importlib.metadata import entry_points

if not entry_points(group="airflow.plugins", name="tdne"):
    from tdne_ops.airflow.plugin import TDNEPlugin  # noqa: F401
