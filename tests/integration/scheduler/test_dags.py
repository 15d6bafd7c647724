"""DAGs under a real Airflow scheduler, with a real Neo4j server."""

import json
import signal
from pathlib import Path

import psutil
import pytest

from tests.support.cluster import start_local_cluster
from tests.support.graphs import generate_communities
from tests.support.servers import default_server_only
from tests.support.tools import wait_until

pytestmark = [default_server_only, pytest.mark.usefixtures("karate_db")]

LINK_COUNTS_QUERY = "MATCH ()-[r]->() WHERE r.job IS NOT NULL RETURN type(r), r.job, count(*)"
BLOCKED_COUNT_QUERY = """SHOW TRANSACTIONS YIELD metaData, status
    WHERE metaData.app = 'tdne-ops' AND status STARTS WITH 'Blocked' RETURN count(*)"""


def send_task_signal(run, signal_number):
    psutil.Process(run.get_task("job")["pid"]).send_signal(signal_number)


def test_nightly_dag_runs_one_task_per_stage(db, airflow):
    run = airflow.schedule_dag("tdne_nightly").wait_for_success()
    stages = ("extract", "embed", "predict", "write", "report")
    assert {task["task_id"] for task in run.list_tasks()} == {f"tdne.{stage}" for stage in stages}
    assert len(db.read_vectors()) == 34
    assert db.query(LINK_COUNTS_QUERY) == [("TDNE_PREDICTED", "tdne_nightly", 7)]

    summary = run.get_xcom("tdne.report")
    runs_path = airflow.home / "tdne-runs"
    assert summary["links_created"] == 7
    assert len(json.dumps(summary)) < 2000
    assert Path(summary["path"]).parent == runs_path / "tdne_nightly"
    expected_reference = {"runs_path": str(runs_path), "job": "tdne_nightly", "run": summary["run"]}
    assert run.get_xcom("tdne.extract", "tdne_run") == expected_reference

    log = run.read_log()
    assert "embed: done in" in log
    assert "7 created" in log
    assert db.server.connection.password not in log + str(summary)


@pytest.mark.parametrize(
    ("dag_id", "link_count"),
    [("recommendations", 170), pytest.param("embeddings", 7, marks=pytest.mark.long)],
)
def test_documented_dags_succeed(db, airflow, dag_id, link_count):
    airflow.trigger_dag(dag_id)
    # Soon after midnight, the schedule adds a second run.
    states = [set(run.wait_for_completion().values()) for run in airflow.wait_for_runs(dag_id)]
    assert {"success"} in states
    assert db.query(LINK_COUNTS_QUERY) == [("TDNE_PREDICTED", dag_id, link_count)]


def test_paper_dag_uses_its_params(db, airflow):
    run = airflow.trigger_dag("tdne_paper", top_n=40, n_steps=6, rank=2).wait_for_success()
    assert db.query(LINK_COUNTS_QUERY) == [("TDNE_RECONSTRUCTED", "tdne_paper", 40)]
    assert len(db.read_vectors("tdne_paper_embedding")[0]) == 12
    assert run.get_xcom("tdne")["precision_at_n"] > 0


def test_asset_event_triggers_run_that_emits_its_summary(airflow):
    airflow.unpause_dag("tdne_on_change")
    [asset] = airflow.get_json("assets?name_pattern=neo4j_graph")["assets"]
    airflow.send_json("POST", "assets/events", asset_id=asset["id"])
    airflow.wait_for_runs("tdne_on_change")[0].wait_for_success()
    [event] = airflow.get_json("assets/events?source_dag_id=tdne_on_change")["asset_events"]
    assert (event["name"], event["extra"]["links_created"]) == ("tdne_results", 7)


def test_invalid_job_file_fails_only_its_dag_without_retry(db, airflow):
    [invalid_dag] = airflow.get_json("dags?dag_id_pattern=job_broken")["dags"]
    airflow.unpause_dag("job_tdne_top_five")
    invalid_run = airflow.schedule_dag(invalid_dag["dag_id"])
    assert invalid_run.wait_for_completion() == {"tdne": "failed"}
    assert invalid_run.get_task("tdne")["try_number"] == 1
    assert "broken {{ 1 }}.yaml is not valid YAML" in invalid_run.read_log()
    airflow.wait_for_runs("job_tdne_top_five")[0].wait_for_success()
    assert db.query(LINK_COUNTS_QUERY) == [("TDNE_TOP_FIVE", "tdne_top_five", 170)]


def test_approval_dag_writes_only_after_approval(db, airflow):
    initial_dump = db.dump()
    run = airflow.trigger_dag("tdne_approved")
    [request] = wait_until(lambda: airflow.get_json(f"{run.api_path}/hitlDetails")["hitl_details"])
    preview = run.get_xcom("tdne.preview")
    assert f"Quality checks: **{preview['status']}**" in request["body"]
    assert "write 34 feature vectors,\ncreate 7" in request["body"]
    assert Path(preview["path"], "report.html").exists()
    assert db.dump() == initial_dump

    approval_path = f"{run.api_path}/taskInstances/tdne.approve/-1/hitlDetails"
    airflow.send_json("PATCH", approval_path, chosen_options=["Approve"])
    run.wait_for_success()
    assert db.query(LINK_COUNTS_QUERY) == [("TDNE_APPROVED", "tdne_approved", 7)]


def test_backfill_before_published_run_is_skipped(db, airflow):
    airflow.schedule_dag("single_task").wait_for_success()
    date = "2021-01-01T00:00:00Z"
    backfill = {"from_date": date, "to_date": date, "dag_run_conf": {"top_n": 2}}
    airflow.send_json("POST", "backfills", dag_id="single_task", **backfill)
    assert airflow.wait_for_runs("single_task")[-1].wait_for_completion() == {"job": "skipped"}
    assert db.query(LINK_COUNTS_QUERY) == [("TDNE_PREDICTED", "paper", 4)]


def test_stages_share_object_store_and_write_can_be_cleared(db, airflow, s3):
    run = airflow.trigger_dag("on_s3").wait_for_success()
    expected_links = db.read_links()
    assert s3.exists(f"runs/nightly/paper/{run.get_xcom('tdne.write')['run']}/report.html")

    db.query("MATCH ()-[r {rank: 1}]->() DELETE r")
    selection = {"dag_run_id": run.id, "task_ids": ["tdne.write"], "only_failed": False}
    airflow.send_json("POST", "dags/on_s3/clearTaskInstances", dry_run=False, **selection)
    assert run.wait_for_success().get_xcom("tdne.write")["links_created"] == 1
    assert db.read_links() == expected_links
    assert "paper" in airflow.http.get("/tdne/dags/on_s3").text
    assert s3.secret not in run.read_log()


def test_sigterm_and_timeout_interrupt_blocked_write(db, airflow):
    """Without the signals, each attempt would wait about 50 s for the lock that this test holds."""

    def is_write_blocked():
        return db.query_value(BLOCKED_COUNT_QUERY) > 0

    with db.server.connection.open_driver() as driver, driver.session() as session:
        session.begin_transaction().run("MATCH (n:Node) SET n.locked = true").consume()
        run = airflow.trigger_dag("with_timeout")
        wait_until(is_write_blocked)
        send_task_signal(run, signal.SIGTERM)
        wait_until(lambda: "The task was terminated" in run.read_log(), 10)
        wait_until(lambda: not is_write_blocked(), 10)

        wait_until(lambda: run.read_log().count("predict: done") == 2 and is_write_blocked())
        assert run.get_task("job")["try_number"] == 2
        send_task_signal(run, signal.SIGALRM)  # expires the timer of execution_timeout
        wait_until(lambda: "AirflowTaskTimeout" in run.read_log(), 10)
        assert run.wait_for_completion() == {"job": "failed"}
        wait_until(lambda: not is_write_blocked(), 10)
    assert db.query_value("MATCH (j:TdneJob) RETURN j.owner") is None


def test_task_runs_on_dask_and_sigterm_cancels_its_futures(db, airflow):
    db.load_edges(generate_communities())
    with start_local_cluster(2) as client:
        scheduler = client.scheduler.address
        run = airflow.trigger_dag("on_dask", scheduler=scheduler).wait_for_success()
        assert run.get_xcom("job")["links_created"] == len(db.read_links()) > 0
        executed_counts = client.run(lambda dask_worker: dask_worker.state.executed_count)
        assert min(executed_counts.values()) > 0

        def is_cluster_busy():
            return any(client.run(lambda dask_worker: len(dask_worker.state.executing)).values())

        run = airflow.trigger_dag("on_dask", scheduler=scheduler, rank=9)
        wait_until(lambda: "embed: done" in run.read_log() and is_cluster_busy())
        send_task_signal(run, signal.SIGTERM)
        wait_until(lambda: not is_cluster_busy(), 5)
        assert run.wait_for_completion() == {"job": "failed"}
        assert not client.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks))
