"""Transient failures are retried or reported as transient, and hold locks only briefly."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import neo4j
import pytest

import tdne_ops
from tdne_ops.errors import TransientError
from tdne_ops.neo4j.batches import map_batches
from tdne_ops.neo4j.write import indexes
from tdne_ops.sandbox import Sandbox
from tests.support.graphs import build_karate_graph
from tests.support.tools import wait_until

SHOW_BLOCKED = """SHOW TRANSACTIONS YIELD transactionId, metaData, status
    WHERE metaData.app = 'tdne-ops' AND status STARTS WITH 'Blocked' RETURN transactionId"""


@contextmanager
def open_transaction(db, query):
    with (
        db.server.connection.open_driver() as driver,
        driver.session() as session,
        session.begin_transaction() as transaction,
    ):
        yield transaction.run(query).data()


def test_lock_wait_blocks_other_writers_for_under_five_seconds(db):
    db.load_edges(build_karate_graph())
    run = db.prepare_run()
    durations = []
    update = "MATCH (n:Node) WHERE n.id <> 9 SET n.visited = $visit"  # 9 is written last
    db.query(update, visit=-1)
    with ThreadPoolExecutor(1) as pool:
        with open_transaction(db, "MATCH (n:Node {id: 9}) SET n.locked = true"):
            write_future = pool.submit(db.write_run, run)
            for visit in range(2):
                wait_until(lambda: db.query(SHOW_BLOCKED))
                start_time = time.monotonic()
                db.query(update, visit=visit)
                durations.append(time.monotonic() - start_time)
        assert write_future.result()["features_written"] == len(db.read_vectors()) == 34
    assert max(durations) < 5


def test_terminated_transaction_is_retried(db):
    db.load_edges(build_karate_graph())
    run = db.prepare_run()
    with ThreadPoolExecutor(1) as pool:
        with open_transaction(db, "MATCH (n:Node {id: 9}) SET n.locked = true"):
            write_future = pool.submit(db.write_run, run)
            [(transaction_id,)] = wait_until(lambda: db.query(SHOW_BLOCKED))
            db.query("TERMINATE TRANSACTION $id", id=transaction_id)
        assert write_future.result()["features_written"] == 34


def test_lock_wait_that_times_out_is_transient(db):
    db.load_edges(build_karate_graph())
    update = "MATCH (n:Node {id: 9}) SET n.locked = true"
    with (
        open_transaction(db, update),
        pytest.raises(TransientError, match="held a lock"),
        db.server.connection.open() as database,
    ):
        database.execute_transaction(
            lambda tx: tx.run(update).consume(), write=True, timeout=0.1, retry_timeout=0
        )


def test_full_connection_pool_is_transient(db):
    db.load_edges(build_karate_graph())
    connection = db.server.connection
    options = {"max_connection_pool_size": 1, "connection_acquisition_timeout": 1}
    with neo4j.GraphDatabase.driver(
        connection.uri, auth=("neo4j", connection.password), **options
    ) as driver:
        with driver.session() as session, session.begin_transaction() as transaction:
            transaction.run("RETURN 1").consume()
            with pytest.raises(TransientError, match="connection from the pool"):
                tdne_ops.run(driver)
        assert tdne_ops.run(driver, vector_indexes=False)["links_created"] == 7


def test_unsplittable_batch_is_retried_until_memory_pool_is_free():
    query = """UNWIND range(1, $count) AS i WITH collect([i, i, i]) AS items
        UNWIND items AS item RETURN item[0]"""
    attempts = []
    settings = {"dbms.memory.transaction.total.max": "16m"}

    def allocate_memory(transaction):
        attempts.append(transaction)
        return transaction.run(f"{query} LIMIT 1", count=40_000).value()

    with (
        Sandbox(heap="512m", settings=settings) as server,
        server.connection.open() as database,
        ThreadPoolExecutor(1) as pool,
    ):
        with server.connection.open_driver() as driver, ExitStack() as sessions:
            with pytest.raises(neo4j.exceptions.TransientError, match="MemoryPool"):
                for _ in range(20):  # each unconsumed result holds its memory
                    session = sessions.enter_context(driver.session(fetch_size=1))
                    next(session.begin_transaction().run(query, count=20_000))
            batches = map_batches(
                lambda _: database.execute_transaction(allocate_memory, write=False), [[0]]
            )
            future = pool.submit(list, batches)
            wait_until(lambda: len(attempts) > 2 or future.done())
        assert future.result() == [[1]]
    assert len(attempts) > 2


def test_index_wait_times_out(db, monkeypatch):
    monkeypatch.setattr(indexes, "BUILD_TIMEOUT", 0)
    db.query("UNWIND range(1, 4000) AS i CREATE (:Node {position: [x IN range(1, 64) | rand()]})")
    spec = indexes.IndexSpec("Node", "position", 64, "cosine")
    indexes.create_index(db.database, "tdne_position_Node", spec)
    with pytest.raises(TransientError, match="'tdne_position_Node' is not online"):
        indexes.wait_for_indexes(db.database, ["position"], node_count=0)
