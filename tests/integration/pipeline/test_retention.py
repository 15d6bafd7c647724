"""The stages prune run directories, also where a restored copy shares their `runs_path`.

`tests/unit/storage/test_retention.py` covers each rule of the policy.
"""

import shutil
import time
from dataclasses import replace
from pathlib import Path

import pytest

from tdne_ops import TDNEError
from tdne_ops.cli import main
from tdne_ops.neo4j.write.mode import WriteMode
from tdne_ops.pipeline.lifecycle import rollback_job
from tdne_ops.pipeline.stages.extract import run_extract
from tdne_ops.pipeline.stages.write import run_write
from tdne_ops.sandbox import Sandbox
from tdne_ops.storage.run_store import RunStore
from tests.support.database import DatabaseFixture
from tests.support.graphs import build_karate_graph
from tests.support.proxy import open_proxy
from tests.support.servers import SERVERS

pytestmark = pytest.mark.parametrize("server", SERVERS[:1], indirect=True)


@pytest.fixture(autouse=True)
def karate_graph(db):
    db.load_edges(build_karate_graph())


def list_run_ids():
    return [run.id for run in RunStore("tdne-runs", "tdne").list_runs()]


def test_run_awaiting_approval_survives_dry_and_unwritten_runs(db):
    db.publish_run(top_n=3)
    previewed = db.prepare_run(top_n=9)
    db.write_run(previewed, mode=WriteMode.DRY_RUN)
    for _ in range(6):
        db.extract_run(dry_run=True)
        db.prepare_run()
    assert db.write_run(previewed)["links"] == len(db.read_links()) == 9


def test_extract_prunes_failed_runs(db):
    published_id = db.publish_run()["run"]
    failed_ids = [db.extract_run().id for _ in range(8)]
    assert list_run_ids() == [published_id, *failed_ids[-5:]]


def test_run_with_a_future_timestamp_is_not_the_latest(db, run_cli):
    path = Path(db.publish_run(dry_run=True)["path"])
    path.rename(path.with_name("2999" + path.name[4:]))
    assert db.publish_run()["run"] == run_cli("report")["run"]


def test_same_database_id_at_another_address_prunes_only_its_own_runs(db):
    published_ids = [db.publish_run(top_n=top_n)["run"] for top_n in (2, 3)]
    failed_id = db.extract_run().id
    with open_proxy(db.server, lambda _: None) as connection:
        other_ids = [run_extract(db.build_job(), connection).id for _ in range(7)]
    assert list_run_ids() == [*published_ids, failed_id, *other_ids[-5:]]


@pytest.mark.long
def test_restored_copy_shares_runs_path_safely(db, run_cli, monkeypatch, capsys):
    production_ids = [db.publish_run(top_n=top_n)["run"] for top_n in (2, 3)]
    with Sandbox(heap="256m") as copy:
        copy.kill()
        db.server.kill()
        shutil.rmtree(copy.home / "data")
        shutil.copytree(db.server.home / "data", copy.home / "data")
        db.server.start()
        copy.start()
        copy.connection = replace(db.server.connection, uri=copy.connection.uri)
        with copy.connection.open() as database:
            staging = DatabaseFixture(copy, database)
            assert database.fetch_info().id == db.database.fetch_info().id

            # The copy is behind the transaction at which this run read production.
            for _ in range(20):
                db.query("MATCH (n:Node {id: 0}) SET n.visits = coalesce(n.visits, 0) + 1")
            pending_run = db.prepare_run(top_n=4)
            start_time = time.monotonic()
            run_write(pending_run, copy.connection, mode=WriteMode.DRY_RUN)
            assert time.monotonic() - start_time < 25, "a bookmark wait takes 30 s"

            staging_ids = [staging.publish_run(top_n=top_n)["run"] for top_n in range(10, 17)]
            assert list_run_ids() == [*production_ids, pending_run.id, *staging_ids[-5:]]
            assert run_cli("export", "links", "-o", "links.csv")["run"] == production_ids[-1]
            monkeypatch.setenv("NEO4J_URI", copy.connection.uri)
            assert run_cli("export", "links", "-o", "links.csv")["run"] == staging_ids[-1]

    monkeypatch.delenv("NEO4J_URI")
    assert main(["export", "links"]) == 2
    assert "Several databases" in capsys.readouterr().err
    assert rollback_job(db.build_job(), db.server.connection).run_id == production_ids[0]
    with pytest.raises(TDNEError, match="no earlier run"):
        rollback_job(db.build_job(), db.server.connection)
