"""Writes under process kills, server restarts, lost commits, deadlocks and concurrent runs."""

import multiprocessing
import random
import threading
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from typing import NamedTuple

import pytest

from tdne_ops import TDNEError
from tdne_ops.neo4j import lease
from tdne_ops.neo4j.batches import map_batches
from tdne_ops.neo4j.database import run_query
from tdne_ops.neo4j.write import links, vectors
from tdne_ops.neo4j.write.executor import WriteExecutor
from tdne_ops.neo4j.write.mode import WriteMode
from tdne_ops.pipeline.lifecycle import rollback_job
from tdne_ops.pipeline.stages.write import run_write
from tdne_ops.storage.run import Run
from tests.support.graphs import build_karate_graph, generate_communities
from tests.support.proxy import CommitFault, open_proxy
from tests.support.tools import wait_until

CLIENT_TRANSACTION_COUNT_QUERY = """
    SHOW TRANSACTIONS YIELD metaData WHERE metaData.app = 'tdne-ops' RETURN count(*)"""
NODE_COUNT = 200
SMALL_LIMITS = [
    (lease, "LEASE_DURATION", 1),
    (vectors, "BATCH_SIZE", 50),
    (links, "BATCH_SIZE", 150),
]


class StoredResults(NamedTuple):
    links: dict  # source key -> [(target key, score)]
    features: dict  # key -> vector


class PendingWrite(NamedTuple):
    run: Run
    old_results: StoredResults  # of the published run
    new_results: StoredResults  # after `run` is written


@pytest.fixture
def small_limits(monkeypatch):
    for module, name, value in SMALL_LIMITS:
        monkeypatch.setattr(module, name, value)


def write_with_small_limits(run, connection):
    """The target of a child process, which does not inherit the patches of `small_limits`."""
    for module, name, value in SMALL_LIMITS:
        setattr(module, name, value)
    run_write(run, connection)


def read_results(db):
    links_by_source = defaultdict(list)
    query = "MATCH (a)-[r:TDNE_PREDICTED]->(b) RETURN a.id, b.id, r.score ORDER BY b.id"
    for source, target, score in db.query(query):
        links_by_source[source].append((target, score))
    features = {key: list(vector) for key, vector in db.read_vectors().items()}
    return StoredResults(dict(links_by_source), features)


@pytest.fixture
def pending_write(db, small_limits):
    """One run is published, and a run with different results is ready to write."""
    db.load_edges(generate_communities(node_count=NODE_COUNT))
    db.publish_run(top_k=2, rank=8)
    old_results = read_results(db)
    run = db.prepare_run(top_k=3, rank=16, orientation="reverse")
    db.write_run(run)
    new_results = read_results(db)
    rollback_job(db.build_job(), db.server.connection)
    assert read_results(db) == old_results != new_results
    return PendingWrite(run, old_results, new_results)


def write_and_kill(db, run, kill_commit_number):
    """Write in a child process that is killed at the given commit. Return its exit code."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([__name__])

    def kill_child(commit_number):
        if commit_number != kill_commit_number:
            return None
        child.kill()
        return CommitFault.DROP_COMMIT if commit_number % 3 == 0 else CommitFault.DROP_REPLY

    with open_proxy(db.server, kill_child) as connection:
        child = context.Process(target=write_with_small_limits, args=(run, connection))
        child.start()
        child.join()
    # The proxy may forward the last commit after the kill, and a read during it sees only a part.
    wait_until(lambda: db.query_value(CLIENT_TRANSACTION_COUNT_QUERY) == 1, 30)  # this query's own
    return child.exitcode


@pytest.mark.parametrize("stride", [4, pytest.param(1, marks=pytest.mark.long)])
def test_killed_write_is_atomic_per_node_and_retry_completes_it(db, pending_write, stride):
    run, old, new = pending_write
    partial_write_count = 0
    for commit_number in count(5, stride):  # the earlier transactions only read
        exit_code = write_and_kill(db, run, commit_number)
        if exit_code == 0:
            break
        assert exit_code == -9
        stored = read_results(db)
        for key in range(NODE_COUNT):
            assert stored.links[key] in (old.links[key], new.links[key])
            assert stored.features[key] in (old.features[key], new.features[key])
        partial_write_count += stored.links not in (old.links, new.links)
        if stored != old:
            db.write_run(run)
            assert read_results(db) == new
            rollback_job(db.build_job(), db.server.connection)
    assert partial_write_count >= 3 / stride


@pytest.mark.parametrize("fault", CommitFault)
def test_lost_commits_and_replies_create_no_duplicates(db, pending_write, fault):
    with open_proxy(db.server, lambda number: fault if number % 2 else None) as connection:
        run_write(pending_write.run, connection)
    assert read_results(db) == pending_write.new_results


def test_write_continues_after_server_restarts(db, pending_write):
    restart_commits = []

    def restart_server(commit_number):
        if commit_number in (12, 21):  # early and late in the write
            db.server.kill()
            db.server.start()
            restart_commits.append(commit_number)

    with open_proxy(db.server, restart_server) as connection:
        run_write(pending_write.run, connection)
    assert restart_commits == [12, 21]
    assert read_results(db) == pending_write.new_results


def test_concurrent_application_and_write_lose_no_updates(db, pending_write):
    is_finished = threading.Event()
    query = "UNWIND $ids AS id MATCH (n:Node {id: id}) SET n.visits = coalesce(n.visits, 0) + 1"

    def run_application():
        generator = random.Random(0)
        update_count = 0
        while not is_finished.is_set():  # many locks in random order, to cause deadlocks
            db.query(query, ids=generator.sample(range(NODE_COUNT), 100))
            update_count += 100
        return update_count

    with ThreadPoolExecutor(1) as pool:
        application = pool.submit(run_application)
        try:
            db.write_run(pending_write.run)
        finally:
            is_finished.set()
    assert db.query_value("MATCH (n) RETURN sum(n.visits)") == application.result() > 0
    assert read_results(db) == pending_write.new_results


def test_deadlock_is_retried(db):
    db.load_edges(build_karate_graph())
    barrier = threading.Barrier(2)
    attempts = []
    query = "MATCH (n:Node {id: $id}) SET n.x = coalesce(n.x, 0) + 1"

    def update_nodes(first_key, second_key):
        def run_updates(tx):
            attempts.append(first_key)
            run_query(tx, query, id=first_key)
            if attempts.count(first_key) == 1:
                barrier.wait(30)
            run_query(tx, query, id=second_key)

        db.database.execute_transaction(run_updates, write=True)

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(update_nodes, (0, 1), (1, 0)))
    assert len(attempts) > 2
    assert db.query_value("MATCH (n) RETURN sum(n.x)") == 4


def test_older_run_cannot_overwrite_newer_run(db):
    db.load_edges(build_karate_graph())
    older_run = db.prepare_run(top_n=3)
    db.publish_run(top_n=5)
    with pytest.raises(TDNEError, match="read the graph before"):
        db.write_run(older_run, force=True)
    assert len(db.read_links()) == 5


def test_concurrent_writes_leave_results_of_newer_run(db, pending_write, monkeypatch):
    monkeypatch.setattr(lease, "LEASE_DURATION", 30)
    newer_run = db.prepare_run(top_k=1, rank=4)
    with ThreadPoolExecutor(2) as pool:
        older_write = pool.submit(db.write_run, pending_write.run)
        newer_write = pool.submit(db.write_run, newer_run)
    assert not older_write.exception() or "read the graph before" in str(older_write.exception())
    assert newer_write.result()["features_written"] == NODE_COUNT
    assert db.write_run(newer_run)["links_unchanged"] == len(db.read_links()) == NODE_COUNT
    assert {len(vector) for vector in db.read_vectors().values()} == {4}


def test_expired_lease_fences_stalled_writer(db, small_limits):
    db.load_edges(build_karate_graph())
    db.publish_run()
    with lease.hold_lease(db.database, "tdne") as stalled_lease:
        db.publish_run(top_n=2)
        executor = WriteExecutor(db.database, stalled_lease, WriteMode.APPLY)
        with pytest.raises(TDNEError, match="took over"):
            links.remove_links(executor, ["TDNE_PREDICTED"])
    assert len(db.read_links()) == 2


def test_batch_that_exceeds_server_memory_is_halved(db):
    query = "UNWIND range(1, $n) AS i WITH collect([i, i, i]) AS items RETURN size(items) AS size"

    def collect_items(batch):
        return db.database.read(query, n=len(batch))[0]["size"]

    batch_sizes = list(map_batches(collect_items, [range(6_000_000)]))
    assert len(batch_sizes) > 1
    assert sum(batch_sizes) == 6_000_000
