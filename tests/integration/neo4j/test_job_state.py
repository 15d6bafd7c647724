from tdne_ops.neo4j.job_state import fetch_job_states


def test_damaged_metrics_are_ignored_with_warning(db, caplog):
    db.query("CREATE (:TdneJob {name: 'a', format: 2, runs: ['run'], metrics: '{\"nodes\": '})")
    state = fetch_job_states(db.database)["a"]
    assert (state.run_ids, state.metrics) == (["run"], None)
    assert "The metrics of job 'a' are damaged" in caplog.text
