"""The Neo4j versions under test, as parameters of the fixture `server`."""

import pytest

SERVERS = [
    pytest.param(("5.26.30", {}), id="5.26"),
    *(
        pytest.param(
            ("2026.10.2", {"db.query.default_language": f"CYPHER_{cypher_version}"}),
            id=f"2026-cypher{cypher_version}",
            marks=pytest.mark.long,
        )
        for cypher_version in (5, 25)
    ),
]

# For tests whose behavior does not depend on the Neo4j version.
default_server_only = pytest.mark.parametrize("server", SERVERS[:1], indirect=True)
