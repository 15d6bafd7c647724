"""`default_args`, mapped tasks and a missing connection, under a real Airflow scheduler."""

import json
from pathlib import Path

import pytest

from tests.support.servers import default_server_only

pytestmark = [default_server_only, pytest.mark.usefixtures("karate_db")]


def test_each_map_index_has_its_own_settings_run_and_report(db, airflow, subtests):
    run = airflow.trigger_dag("mapped").wait_for_success()
    expected = {  # (task_id, map_index): (job, links_created, dry_run)
        ("single", -1): ("paper", 3, True),
        ("expanded", 0): ("expanded", 4, True),
        ("expanded", 1): ("expanded", 5, True),
        ("run_variant.tdne.report", 0): ("WRITTEN", 6, False),
        ("run_variant.tdne.report", 1): ("DRY", 7, True),  # only its write task has dry_run
    }
    run_directories = []
    for (task_id, map_index), expected_values in expected.items():
        summary = run.get_xcom(task_id, map_index=map_index)
        assert (summary["job"], summary["links_created"], summary["dry_run"]) == expected_values
        assert summary["run"] in airflow.http.get(run.get_report_url(task_id, map_index)).text
        run_directories.append(Path(summary["path"]))
    link_counts = db.query("MATCH ()-[r]->() WHERE type(r) <> 'LINK' RETURN type(r), count(*)")
    assert link_counts == [("WRITTEN", 6)]
    assert len(db.read_vectors("features_0")) == 34
    assert not db.read_vectors("features_1")
    assert not db.read_vectors()

    def count_listed_runs():
        return airflow.http.get("/tdne/dags/mapped").raise_for_status().text.count("map_index=")

    with subtests.test("the run list omits only the damaged runs"):
        assert count_listed_runs() == 5
        (run_directories[0] / "manifest.json").write_text("{")
        (run_directories[1] / "predict.json").write_text("")  # stays listed: its report is intact
        (run_directories[2] / "extract.json").write_text(json.dumps({"relationships": None}))
        (run_directories[3] / "report.json").unlink()
        (run_directories[3] / "report.json").mkdir()
        assert count_listed_runs() == 2
        assert airflow.http.get(run.get_report_url("single")).status_code == 404

    with subtests.test("the run list omits only the runs of an unavailable runs_path"):
        reference = run.get_xcom("single", "tdne_run") | {"runs_path": "s3://absent@runs/nightly"}
        xcom_path = f"{run.api_path}/taskInstances/single/xcomEntries/tdne_run"
        airflow.send_json("PATCH", xcom_path, value=reference)
        assert count_listed_runs() == 2
        assert airflow.http.get(run.get_report_url("single")).status_code == 503


@pytest.mark.long
def test_missing_connection_is_retried(airflow):
    run = airflow.trigger_dag("no_connection")
    assert run.wait_for_completion() == {"job": "failed"}
    assert run.get_task("job")["try_number"] == 2
    assert "not defined or malformed, or its secrets backend is unavailable" in run.read_log()


@pytest.mark.long
@pytest.mark.parametrize(
    ("dag_id", "expected_names", "link_count"),
    [("mapped_over_xcom", ["a", "b"], 2), ("compare_ranks", ["rank_4", "rank_8"], 170)],
)
def test_expand_kwargs_keeps_dry_run(db, airflow, dag_id, expected_names, link_count):
    initial_dump = db.dump()
    run = airflow.trigger_dag(dag_id).wait_for_success()
    for map_index, name in enumerate(expected_names):
        summary = run.get_xcom("job", map_index=map_index)
        assert (summary["job"], summary["links_created"]) == (name, link_count)
    assert db.dump() == initial_dump
