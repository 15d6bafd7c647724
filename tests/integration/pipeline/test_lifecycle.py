"""Rollback, and the run directories that it needs."""

from pathlib import Path

import numpy as np
import pytest

from tdne_ops import TDNEError
from tdne_ops.pipeline.lifecycle import get_status, rollback_job
from tdne_ops.storage.run_store import RunStore
from tests.support.graphs import build_edge_frame, build_karate_graph


@pytest.fixture(autouse=True)
def karate_graph(db):
    db.load_edges(build_karate_graph())


def test_rollback_restores_one_run_at_a_time(db):
    job, connection = db.build_job(), db.server.connection
    published = []
    for rank in (4, 6, 8):
        run_id = db.publish_run(rank=rank, top_n=rank)["run"]
        published.append((run_id, db.read_links(), db.read_vectors()[0]))
    for run_id, links, vector in reversed(published[:-1]):
        rollback_job(job, connection)
        assert get_status(job, connection).run_id == run_id
        assert db.read_links() == links
        np.testing.assert_array_equal(db.read_vectors()[0], vector)
    with pytest.raises(TDNEError, match="no earlier run"):
        rollback_job(job, connection)


def test_rollback_skips_runs_that_changed_nothing(db):
    expected_run_id = db.publish_run(top_n=3)["run"]
    for _ in range(3):
        db.publish_run(top_n=9)
    assert rollback_job(db.build_job(), db.server.connection).run_id == expected_run_id
    assert len(db.read_links()) == 3


@pytest.mark.parametrize("orientation", ["natural", "reverse", "undirected"])
def test_rollback_omits_links_rejected_or_accepted_since(db, orientation):
    db.publish_run(orientation=orientation)
    _, accepted, *remaining = db.read_links()
    db.query("MATCH (a)-[{rank: 1}]->(b) CREATE (a)-[:TDNE_REJECTED]->(b)")
    db.load_edges(build_edge_frame([accepted if orientation == "natural" else accepted[::-1]]))
    db.publish_run(orientation=orientation)
    assert rollback_job(db.build_job(), db.server.connection).counts.links_skipped == 2
    assert db.read_links() == remaining


def test_pruning_keeps_the_published_run(db):
    published_run_id = db.publish_run()["run"]
    for _ in range(7):
        db.publish_run(dry_run=True)
    assert len(list(Path("tdne-runs/tdne").glob("*/"))) == 6
    assert RunStore("tdne-runs", "tdne").get_run(published_run_id).is_written()
