"""Administration commands for a new server."""

from dataclasses import replace

from tdne_ops.neo4j.connection import Connection


def set_initial_password(connection: Connection) -> None:
    """Replace a new server's default password with `connection.password`."""
    with replace(connection, password="neo4j").open_driver() as driver:
        driver.execute_query(
            "ALTER CURRENT USER SET PASSWORD FROM 'neo4j' TO $password",
            password=connection.password,
            database_="system",
        )
