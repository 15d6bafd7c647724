import json

from tdne_ops.neo4j.connection import Connection
from tdne_ops.sandbox.airflow_home import AirflowHome


def test_environment_replaces_inherited_airflow_variables(tmp_path, monkeypatch):
    monkeypatch.setenv("AIRFLOW_HOME", str(tmp_path / "production"))
    monkeypatch.setenv("AIRFLOW__DATABASE__SQL_ALCHEMY_CONN", "sqlite:///production.db")
    monkeypatch.setenv("UNRELATED", "inherited")
    connection = Connection("bolt://127.0.0.1:1234", "neo4j", "secret")

    environment = AirflowHome(tmp_path, tmp_path / "dags", connection).build_environment()

    assert "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN" not in environment
    assert environment["AIRFLOW_HOME"] == str(tmp_path)
    assert environment["UNRELATED"] == "inherited"
    assert json.loads(environment["AIRFLOW_CONN_NEO4J_DEFAULT"]) == {
        "conn_type": "neo4j",
        "host": "127.0.0.1",
        "port": 1234,
        "login": "neo4j",
        "password": "secret",
    }
