"""The quality gate stops a run before its first write."""

import numpy as np
import pytest

from tdne_ops import TDNEError
from tests.support.graphs import generate_communities


def test_gate_rejects_run_that_lost_most_relationships(db):
    edges = generate_communities(40, degree=5)
    db.load_edges(edges)
    db.publish_run()
    db.query("MATCH ()-[r:LINK]->() WITH r SKIP 50 DELETE r")
    before = db.dump()
    with pytest.raises(TDNEError, match=f"read 50 relationships, .* {len(edges)}.*--force"):
        db.run_job()
    assert db.dump() == before
    assert db.run_job(force=True)["links"] == 5
    db.query("MATCH ()-[r:LINK]->() WITH r SKIP 10 DELETE r")
    assert db.publish_run()["links"] == 1, "the gate does not apply to a small graph"


def test_gate_rejects_run_whose_precision_dropped(db):
    edges = generate_communities(community_size=10, degree=14)
    db.load_edges(edges)
    assert db.publish_run()["evaluation"]["tdne"]["precision"] > 0.2
    db.publish_run(random_state=1)  # random variation passes the gate
    db.query("MATCH ()-[r:LINK]->() DELETE r")
    db.load_edges(edges.assign(target=np.random.default_rng(0).permutation(edges.target)))
    with pytest.raises(TDNEError, match=r"precision is 0\.0\d+, .* published run's is 0\.\d+"):
        db.run_job()
