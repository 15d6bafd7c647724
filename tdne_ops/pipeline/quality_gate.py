"""The checks that a run must pass before it replaces the published results."""

from datetime import UTC, datetime

from tdne_ops.errors import InputError, SupersededError
from tdne_ops.neo4j.job_state import MAX_CLOCK_SKEW, JobState
from tdne_ops.neo4j.write.results import RunResults
from tdne_ops.report.statistics import GATE_THRESHOLDS, is_precision_drop
from tdne_ops.storage.metrics import RunMetrics

MIN_RELATIONSHIP_COUNT = 100  # in a smaller published graph, a drop is not evidence of a fault
MIN_RELATIONSHIP_RATIO = 0.5  # of this run's count to the published run's


def check_quality_gate(
    results: RunResults, state: JobState, *, server_time: int, force: bool
) -> None:
    """Raise unless `results` may replace the published run.

    Parameters
    ----------
    results : RunResults
        The run to be written.
    state : JobState
        The job's current state in the database.
    server_time : int
        The database's clock, in epoch milliseconds.
    force : bool
        Skip the comparison of metrics. A superseded run is rejected regardless.

    Raises
    ------
    SupersededError
        If the published run read the graph later, or has a later logical date.
    InputError
        If the number of relationships or the precision has dropped.
    """
    if _is_superseded(results, state, server_time):
        raise SupersededError(
            f"Run {results.run_id} read the graph before a run that has since been written. "
            "Start a new run, or use `tdne rollback` to restore an earlier one."
        )
    check_schedule_order(results.scheduled_at, state)
    if force or state.metrics is None:
        return
    regression = _find_relationship_drop(results.metrics, state.metrics)
    regression = regression or _find_precision_drop(results.metrics, state.metrics)
    if regression:
        raise InputError(
            f"The quality gate stopped this run before any write: {regression}. If that is "
            "expected, run with --force (force: true)."
        )


def check_schedule_order(scheduled_at: int | None, state: JobState) -> None:
    """Raise `SupersededError` if the logical date `scheduled_at` is before the published run's.

    Read times cannot detect this: a backfill reads the graph after the runs that it precedes.
    """
    published_at = state.valid_scheduled_at
    if scheduled_at is not None and scheduled_at < published_at:
        raise SupersededError(
            f"Skipped: logical_date {_format_logical_date(scheduled_at)} is before the published "
            f"run's {_format_logical_date(published_at)}."
        )


def _format_logical_date(epoch_milliseconds: int) -> str:
    """Format a time as ISO 8601 in UTC, or as only the date at midnight."""
    time = datetime.fromtimestamp(epoch_milliseconds / 1000, UTC)
    return time.isoformat().removesuffix("T00:00:00+00:00")


def _is_superseded(results: RunResults, state: JobState, server_time: int) -> bool:
    """Compare the read times only if another run began its write after this run started."""
    if state.read_at in (results.observed_read_at, results.read_at):
        return False
    return not state.read_at <= results.read_at <= server_time + MAX_CLOCK_SKEW


def _find_relationship_drop(current: RunMetrics, published: RunMetrics) -> str | None:
    count, published_count = current.relationship_count, published.relationship_count
    if (
        published_count < MIN_RELATIONSHIP_COUNT
        or count >= MIN_RELATIONSHIP_RATIO * published_count
    ):
        return None
    return f"it read {count:,} relationships, and the published run read {published_count:,}"


def _find_precision_drop(current: RunMetrics, published: RunMetrics) -> str | None:
    if not is_precision_drop(current.evaluation, published.evaluation, GATE_THRESHOLDS):
        return None
    assert current.evaluation and current.evaluation.tdne
    assert published.evaluation and published.evaluation.tdne
    return (
        f"its precision is {current.evaluation.tdne.precision:.3f}, and the published run's is "
        f"{published.evaluation.tdne.precision:.3f}"
    )
