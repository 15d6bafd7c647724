"""Connection parameters."""

import pytest

from tdne_ops.errors import InputError
from tdne_ops.neo4j.connection import Connection


def test_environment_round_trip(monkeypatch):
    connection = Connection("neo4j://localhost", "user", "secret", "movies")
    for name, value in connection.to_environment().items():
        monkeypatch.setenv(name, value)
    assert Connection.from_environment() == connection
    assert "secret" not in repr(connection)


@pytest.mark.parametrize("uri", ["localhost", "ftp://localhost", "neo4j://localhost:port"])
def test_invalid_uri_is_refused(uri):
    with pytest.raises(InputError, match="not a Neo4j address"):
        Connection(uri).open_driver()
