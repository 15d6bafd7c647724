"""Large graphs on a server with a 512 MB heap."""

import pytest

from tests.support.servers import SERVERS

pytestmark = [pytest.mark.long, pytest.mark.parametrize("server", SERVERS[:1], indirect=True)]


def test_hub_with_one_million_relationships_is_processed(db):
    db.query("CREATE CONSTRAINT IF NOT EXISTS FOR (n:Node) REQUIRE n.id IS UNIQUE")
    db.query("CREATE (:Node {id: -1})")
    for first_key in range(0, 10**6, 25_000):
        db.query(
            """MATCH (hub:Node {id: -1}) UNWIND range($first_key, $first_key + 24999) AS id
            CREATE (hub)-[:LINK]->(:Node {id: id})""",
            first_key=first_key,
        )
    summary = db.run_job(rank=8)
    assert (summary["relationships"], summary["features_written"]) == (10**6, 10**6 + 1)
    assert summary["links_created"] == summary["links"]
