"""The conversion of Airflow connections to Neo4j connections."""

import json

import pytest

from tdne_ops.errors import InputError


@pytest.fixture(scope="module")
def convert_fields(airflow_sdk):
    """A function that converts a connection of type `neo4j` with the given fields."""
    from tdne_ops.airflow.connection import convert_connection

    return lambda extra, **fields: convert_connection(
        airflow_sdk.Connection(
            conn_id="neo4j_default", conn_type="neo4j", extra=json.dumps(extra), **fields
        )
    )


@pytest.fixture(scope="module", params=["sdk", "model"])
def parse_connection(request, airflow_sdk):
    """A function that parses a URI or a dict of fields with one of Airflow's two classes."""
    from airflow import models

    from tdne_ops.airflow.connection import convert_connection

    # In Airflow 3.0, only the model parses a URI.
    use_sdk = request.param == "sdk" and hasattr(airflow_sdk.Connection, "from_uri")

    def parse_value(value):
        if isinstance(value, dict):
            connection_class = airflow_sdk.Connection if use_sdk else models.Connection
            fields = {"conn_type": "neo4j", "host": "db"} | value
            return connection_class.from_json(json.dumps(fields), conn_id="graph")
        if use_sdk:
            return airflow_sdk.Connection.from_uri(value, conn_id="graph")
        return models.Connection(conn_id="graph", uri=value)

    return lambda value: convert_connection(parse_value(value))


@pytest.mark.parametrize(
    ("host", "port", "extra", "expected_uri"),
    [
        ("db", None, {}, "bolt://db:7687"),
        ("db", 1, {"neo4j_scheme": True}, "neo4j://db:1"),
        ("db:2", 1, {"neo4j_scheme": "false"}, "bolt://db:2"),
        ("db", 1, {"neo4j_scheme": "true", "certs_trusted_ca": True}, "neo4j+s://db:1"),
        ("db", 1, {"certs_self_signed": True}, "bolt+ssc://db:1"),
        ("db", 1, {"encrypted": True}, "bolt+s://db:1"),
        ("neo4j+s://db", None, {"encrypted": False}, "neo4j+s://db:7687"),
        ("neo4j://db:3", None, {"encrypted": "True"}, "neo4j+s://db:3"),
    ],
)
def test_uri_combines_host_port_and_extra(convert_fields, host, port, extra, expected_uri):
    login = {"login": "me", "password": "secret", "schema": "films"}
    connection = convert_fields(extra, host=host, port=port, **login)
    assert connection.uri == expected_uri
    assert (connection.username, connection.database) == ("me", "films")
    assert "secret" not in repr(connection)


@pytest.mark.parametrize("scheme", ["neo4j+s", "neo4j+ssc", "bolt+s", "bolt+ssc", "bolt"])
@pytest.mark.parametrize(("host", "expected_host"), [("db", "db:7687"), ("[::1]:2", "[::1]:2")])
def test_scheme_is_preserved_in_every_format(parse_connection, scheme, host, expected_host):
    login = {"login": "me", "password": "p@ss", "schema": "films"}
    for value in (
        f"{scheme}://me:p%40ss@{host}/films",
        f"{scheme.upper()}://me:p%40ss@{host}/films",
        f"{scheme.replace('+', '-')}://me:p%40ss@{host}/films",
        f"neo4j://{scheme}://me:p%40ss@{host}/films",
        {"conn_type": scheme.upper(), "host": host, **login},
        {"conn_type": "generic", "host": f"{scheme}://{host}", **login},
        {"host": f"{scheme.upper()}://{host}", **login},
        {"host": f"neo4j://{scheme}://{host}", **login},
    ):
        connection = parse_connection(value)
        assert connection.uri == f"{scheme}://{expected_host}", value
        assert (connection.password, connection.database) == ("p@ss", "films")


@pytest.mark.parametrize(
    ("value", "expected_uri"),
    [
        ("neo4j://db", "bolt://db:7687"),
        ("neo4j://db?encrypted=false&sslmode=", "bolt://db:7687"),
        ("neo4j://db?encrypted=True", "bolt+s://db:7687"),
        ("neo4j://db?Encrypted=1&neo4j_scheme=true", "neo4j+s://db:7687"),
        ("neo4j://db?ssl=true", "bolt+s://db:7687"),
        ("neo4j://db?extra__neo4j__certs_self_signed=true", "bolt+ssc://db:7687"),
        ("neo4j+s://db?encrypted=false", "neo4j+s://db:7687"),
        ("neo4j+s://bolt://db", "bolt+s://db:7687"),
        ("neo4j://neo4j%2Bs%3A%2F%2Fdb", "neo4j+s://db:7687"),
        ({"host": "neo4j+s://neo4j://db"}, "neo4j+s://db:7687"),
        ({"host": "neo4j://db/?policy=eu&encrypted=true"}, "neo4j+s://db:7687?policy=eu"),
        ({"host": "::1", "port": 2}, "bolt://[::1]:2"),
    ],
)
def test_any_tls_option_enables_tls(parse_connection, value, expected_uri):
    assert parse_connection(value).uri == expected_uri


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("neo4j+tls://me:hunter2@db", "unknown scheme"),
        ("https://me:hunter2@db", "unknown scheme"),
        ({"host": "neo4js://db"}, "unknown scheme"),
        ("neo4j://db?sslmode=require", "'sslmode' .* is not supported"),
        ("neo4j://db?scheme=neo4j+s", "'scheme' .* is not supported"),
        ("neo4j://db?encrypted=hunter2", "true or false"),
        ({"extra": {"neo4j_scheme": "neo4j+s"}}, "true or false"),
        ({"host": "neo4j+s://me:hunter2@db"}, "contains a login"),
        ({"host": "me:hunter2/x@db"}, "contains a login"),
        ({"host": "neo4j://db?password=hunter2"}, "contains a login"),
        ({"host": "me:hunter2"}, "invalid host or port"),
        ({"host": "me:hunter2:7687"}, "invalid host or port"),
        ({"host": "neo4j+s://"}, "invalid host or port"),
        ({"host": ""}, "has no host"),
    ],
)
def test_invalid_connection_error_omits_secret(parse_connection, value, message):
    with pytest.raises(InputError, match=message) as error_info:
        parse_connection(value)
    assert "hunter2" not in str(error_info.value)


def test_extra_must_be_json_object(convert_fields):
    with pytest.raises(InputError, match="not a JSON object"):
        convert_fields("{encrypted: true}", host="db")
