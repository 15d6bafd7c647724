"""What Airflow loads in a new process."""

import shutil
import subprocess
import sys

from tests.support.tools import ROOT

PARSE_DAG = """
import sys
from airflow.sdk import DAG, BaseOperator
initial_modules = set(sys.modules)
from tdne_ops.airflow import TDNEOperator, TDNETaskGroup, plugin
with DAG("parsed"):
    group = TDNETaskGroup(top_k=1, retries=1)
    TDNEOperator.partial(task_id="mapped", rank=2).expand(top_k=[1, 2])
heavy_modules = {"matplotlib", "neo4j", "numba", "numpy", "pandas", "pyarrow", "scipy"}
print(len(group.children), sorted(heavy_modules & (set(sys.modules) - initial_modules)))
"""
LIST_PLUGINS_WITHOUT_INSTALLATION = """
import importlib.metadata
from airflow import plugins_manager
entry_points = importlib.metadata.entry_points
importlib.metadata.entry_points = lambda **selection: (
    [] if selection.get("name") == "tdne" else entry_points(**selection)
)
plugins = plugins_manager.get_plugin_info()
print([(plugin["name"], "PLUGINS_FOLDER" in str(plugin["source"])) for plugin in plugins])
"""


def run_python(code, airflow_home):
    environment = {"AIRFLOW_HOME": str(airflow_home), "AIRFLOW__CORE__LOAD_EXAMPLES": "false"}
    result = subprocess.run(
        [sys.executable, "-c", code], cwd=ROOT, env=environment, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_dag_parsing_imports_no_heavy_module(tmp_path):
    assert run_python(PARSE_DAG, tmp_path).splitlines()[-1] == "5 []"


def test_plugins_directory_registers_plugin_if_package_is_not_installed(tmp_path):
    shutil.copytree(ROOT / "plugins", tmp_path / "plugins")
    assert run_python(LIST_PLUGINS_WITHOUT_INSTALLATION, tmp_path).count("('tdne', True)") == 1
