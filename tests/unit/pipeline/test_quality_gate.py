import time
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from tdne_ops.errors import InputError, SupersededError
from tdne_ops.neo4j.job_state import MAX_CLOCK_SKEW, JobState
from tdne_ops.pipeline.quality_gate import check_quality_gate, check_schedule_order
from tdne_ops.storage.metrics import EvaluationMetadata, LinkMetricsMetadata, RunMetrics

SERVER_TIME = 1_000_000
PUBLISHED_READ_AT = 500_000


def build_metrics(relationship_count=1000, precision=None, held_out_count=10_000):
    evaluation = None
    if precision is not None:
        link_metrics = LinkMetricsMetadata(precision=precision, recall=0.5)
        evaluation = EvaluationMetadata(held_out_count=held_out_count, tdne=link_metrics)
    return RunMetrics(
        run_id="run", node_count=100, relationship_count=relationship_count, evaluation=evaluation
    )


def build_results(metrics=None, read_at=600_000, observed_read_at=0, scheduled_at=None):
    """Return the fields of `RunResults` that the gate reads."""
    return SimpleNamespace(
        run_id="run",
        metrics=metrics or build_metrics(),
        read_at=read_at,
        observed_read_at=observed_read_at,
        scheduled_at=scheduled_at,
    )


def run_gate(results, published_metrics=None, force=False, **state_fields):
    """Return the gate's error, or None if the run passes."""
    state_fields = {"read_at": PUBLISHED_READ_AT, "metrics": published_metrics} | state_fields
    state = JobState("job", **state_fields)
    try:
        check_quality_gate(results, state, server_time=SERVER_TIME, force=force)
    except InputError as error:
        return error
    return None


def parse_utc_time(text):
    """Return epoch milliseconds."""
    return int(datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp() * 1000)


@pytest.mark.parametrize(
    ("published_count", "count", "is_rejected"),
    [(1000, 500, False), (1000, 499, True), (99, 1, False), (100, 1, True), (1000, 9000, False)],
)
def test_relationship_count_thresholds(published_count, count, is_rejected):
    error = run_gate(build_results(build_metrics(count)), build_metrics(published_count))
    assert (error is not None) == is_rejected


@pytest.mark.parametrize(
    ("precision", "held_out_count", "published_held_out_count", "is_rejected"),
    [
        pytest.param(0.2, 10_000, 10_000, False, id="half"),
        pytest.param(0.199, 10_000, 10_000, True, id="below half"),
        pytest.param(0.07, 100, 100, False, id="3.89 standard errors"),
        pytest.param(0.06, 100, 100, True, id="4.04 standard errors"),
        pytest.param(0.0, 99, 10_000, False, id="99 held-out edges"),
        pytest.param(0.0, 100, 10_000, True, id="100 held-out edges"),
        pytest.param(0.0, 10_000, 99, False, id="99 published held-out edges"),
        pytest.param(0.0, 10_000, 100, True, id="100 published held-out edges"),
    ],
)
def test_precision_thresholds(precision, held_out_count, published_held_out_count, is_rejected):
    metrics = build_metrics(precision=precision, held_out_count=held_out_count)
    published = build_metrics(precision=0.4, held_out_count=published_held_out_count)
    assert (run_gate(build_results(metrics), published) is not None) == is_rejected


@pytest.mark.parametrize(("precision", "published_precision"), [(None, 0.4), (0.0, None)])
def test_precision_is_not_compared_without_both_evaluations(precision, published_precision):
    results = build_results(build_metrics(precision=precision))
    assert run_gate(results, build_metrics(precision=published_precision)) is None


def test_first_run_passes():
    results = build_results(build_metrics(1, precision=0.0), scheduled_at=1)
    assert run_gate(results, read_at=0) is None


@pytest.mark.parametrize(
    ("metrics", "expected_text"),
    [
        (build_metrics(10, 0.4), "it read 10 relationships, and the published run read 1,000."),
        (build_metrics(1000, 0.1), "its precision is 0.100, and the published run's is 0.400."),
    ],
)
def test_rejection_states_values_and_force_overrides_it(metrics, expected_text):
    results, published = build_results(metrics), build_metrics(1000, 0.4)
    error = run_gate(results, published)
    assert type(error) is InputError
    assert expected_text in str(error)
    assert run_gate(results, published, force=True) is None


@pytest.mark.parametrize("force", [False, True])
@pytest.mark.parametrize(
    ("read_at", "observed_read_at", "is_superseded"),
    [
        pytest.param(PUBLISHED_READ_AT - 1, 0, True, id="earlier read"),
        pytest.param(PUBLISHED_READ_AT, 0, False, id="retry of the same run"),
        pytest.param(PUBLISHED_READ_AT + 1, 0, False, id="later read"),
        pytest.param(1, PUBLISHED_READ_AT, False, id="clock set back, no other write"),
        pytest.param(1, None, True, id="no observed time"),
        pytest.param(SERVER_TIME + MAX_CLOCK_SKEW, 0, False, id="within clock skew"),
        pytest.param(SERVER_TIME + MAX_CLOCK_SKEW + 1, 0, True, id="beyond clock skew"),
    ],
)
def test_read_time_determines_superseded_run(read_at, observed_read_at, is_superseded, force):
    error = run_gate(build_results(read_at=read_at, observed_read_at=observed_read_at), force=force)
    assert type(error) is (SupersededError if is_superseded else type(None))


@pytest.mark.parametrize("force", [False, True])
@pytest.mark.parametrize(
    ("scheduled_at", "is_superseded"), [(4999, True), (5000, False), (5001, False), (None, False)]
)
def test_logical_date_determines_superseded_run(scheduled_at, is_superseded, force):
    error = run_gate(build_results(scheduled_at=scheduled_at), force=force, scheduled_at=5000)
    assert type(error) is (SupersededError if is_superseded else type(None))


def test_published_logical_date_in_the_future_is_ignored():
    future = int(1000 * time.time()) + 10 * MAX_CLOCK_SKEW
    assert run_gate(build_results(scheduled_at=5000), scheduled_at=future) is None


@pytest.mark.parametrize(
    ("logical_date", "expected_text"),
    [("2020-01-03", "2020-01-03"), ("2020-01-06T23:30", "2020-01-06T23:30:00+00:00")],
)
def test_skip_message_states_both_logical_dates(logical_date, expected_text):
    state = JobState("job", scheduled_at=parse_utc_time("2020-01-07"))
    with pytest.raises(SupersededError) as raised:
        check_schedule_order(parse_utc_time(logical_date), state)
    assert str(raised.value) == (
        f"Skipped: logical_date {expected_text} is before the published run's 2020-01-07."
    )
