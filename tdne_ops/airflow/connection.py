"""Read Airflow connections. The Neo4j provider's hook is not used, because it can drop TLS."""

from airflow.sdk import Connection as AirflowConnection

from tdne_ops.airflow.exceptions import AirflowNotFoundException
from tdne_ops.airflow.uri import build_uri
from tdne_ops.credentials import redact_credentials
from tdne_ops.errors import TransientError
from tdne_ops.neo4j.connection import Connection


def fetch_airflow_connection(conn_id: str) -> AirflowConnection:
    """Look up `conn_id` in Airflow's secrets backends.

    Raises
    ------
    TransientError
        If it is not found, which is also how Airflow reports an outage of a secrets backend.
    """
    try:
        return AirflowConnection.get(conn_id)
    except AirflowNotFoundException:
        raise TransientError(
            f"Airflow has no connection {redact_credentials(conn_id)!r}: either it is not "
            "defined or malformed, or its secrets backend is unavailable. Check both."
        ) from None


def convert_connection(connection: AirflowConnection) -> Connection:
    """Convert an Airflow connection to a Neo4j connection. Its schema is the database name."""
    return Connection(
        uri=build_uri(connection),
        username=connection.login or None,
        password=connection.password or None,
        database=connection.schema or None,
    )
