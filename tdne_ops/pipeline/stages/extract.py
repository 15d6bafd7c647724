"""The extract stage: read the graph from Neo4j into a new run directory."""

from functools import cache
from typing import NamedTuple

from tdne_ops.config.job import Job
from tdne_ops.config.stages import Stage
from tdne_ops.neo4j.connection import Connection
from tdne_ops.neo4j.database import Database, DatabaseInfo
from tdne_ops.neo4j.job_state import JobState
from tdne_ops.neo4j.read.projection import resolve_projection
from tdne_ops.neo4j.read.snapshot import ExtractedGraph, read_graph
from tdne_ops.neo4j.recovery import fetch_or_recover_job_states
from tdne_ops.neo4j.write.indexes import check_unmanaged_indexes
from tdne_ops.neo4j.write.ownership import check_ownership
from tdne_ops.pipeline.alignment import sample_published_features
from tdne_ops.pipeline.fingerprint import compute_fingerprint
from tdne_ops.pipeline.job_state import load_saved_state
from tdne_ops.pipeline.node_seeds import assign_seeds, build_seeded_snapshot
from tdne_ops.pipeline.previous_run import find_intact_run, load_history
from tdne_ops.pipeline.quality_gate import check_schedule_order
from tdne_ops.pipeline.stages.tracking import start_stage
from tdne_ops.storage.metadata import ExtractMetadata
from tdne_ops.storage.retention import prune_runs
from tdne_ops.storage.run import Run
from tdne_ops.storage.run_store import RunStore
from tdne_ops.storage.snapshot import save_snapshot


class SchedulerContext(NamedTuple):
    """The scheduler's run that started a job."""

    dag_id: str | None = None
    scheduled_at: int | None = None  # its logical date, in epoch milliseconds


class _InitialStates(NamedTuple):
    """The job states at the start of a run."""

    by_name: dict[str, JobState]  # of all jobs in the database
    current: JobState  # this job's, which is empty before its first write
    baseline: JobState  # `current` or, if that lists no run, the one in the run directories


def run_extract(
    job: Job,
    connection: Connection,
    store: RunStore | None = None,
    context: SchedulerContext | None = None,
) -> Run:
    """Create a run, and save the current graph in it.

    Every check that needs no results is made here, so that a job fails before it computes.

    Parameters
    ----------
    job : Job
        It is saved in the run's manifest, from which the later stages read it.
    connection : Connection
    store : RunStore, optional
        The job's run directories. The default opens ``job.runs_path``.
    context : SchedulerContext, optional
        The scheduler's run, if a scheduler started the job.

    Returns
    -------
    Run

    Raises
    ------
    SupersededError
        If a run with a later logical date has been published.
    InputError
        If the settings do not match the database, or the job would overwrite unmanaged data.
    """
    tracker = start_stage(Stage.EXTRACT)
    store = store or RunStore(job.runs_path, job.name)
    context = context or SchedulerContext()
    with connection.open() as database:
        info = database.fetch_info()
        states = _fetch_initial_states(database, info, job, store)
        if not job.dry_run:
            check_schedule_order(context.scheduled_at, states.current)
        graph = _read_checked_graph(database, job, states.by_name)
        run = store.create_run(
            job,
            database_id=info.id,
            database_address=info.address,
            dag_id=context.dag_id,
            scheduled_at=context.scheduled_at,
        )
        previous_run = find_intact_run(store, states.baseline)
        graph = assign_seeds(database, graph, previous_run)
        prune_runs(run, states.baseline.run_ids)  # the write prunes too, but a run may fail earlier
        if states.current.properties:
            sample_published_features(run, database, graph.nodes, previous_run)
    save_snapshot(run, graph.nodes.table, graph.edges, graph.rejected)
    tracker.finish(run, _build_metadata(run, graph, info, states, previous_run))
    return run


def _fetch_initial_states(
    database: Database, info: DatabaseInfo, job: Job, store: RunStore
) -> _InitialStates:
    load_once = cache(lambda: load_saved_state(store, job.name, info))
    by_name = fetch_or_recover_job_states(database, job.name, job.output, load_once)
    current = by_name.get(job.name, JobState(job.name))
    # After the database is emptied and reloaded, only the run directories record the previous run.
    baseline = current if current.run_ids else load_once() or current
    return _InitialStates(by_name, current, baseline)


def _read_checked_graph(
    database: Database, job: Job, job_states: dict[str, JobState]
) -> ExtractedGraph:
    """Read the graph, and check that the write would not conflict with unmanaged data."""
    projection = resolve_projection(database, job.source, job.prediction, job.output, job_states)
    check_ownership(database, job.name, job.output, job_states)
    graph = read_graph(database, job.source, projection)
    dimensions = {
        job.write_property: job.role_dimension,
        job.features_property: job.feature_dimension,
    }
    check_unmanaged_indexes(database, graph.nodes.list_labels(), dimensions)
    return graph


def _build_metadata(
    run: Run,
    graph: ExtractedGraph,
    info: DatabaseInfo,
    states: _InitialStates,
    previous_run: Run | None,
) -> ExtractMetadata:
    return ExtractMetadata(
        node_count=len(graph.nodes),
        relationship_count=len(graph.edges),
        label_sets=graph.nodes.label_sets,
        type_names=list(graph.edges.type_names),
        projection=graph.nodes.projection.to_metadata(),
        previous_run_id=previous_run.id if previous_run else None,
        has_predecessor=bool(states.baseline.run_ids or states.current.properties),
        read_at=info.server_time,
        observed_read_at=states.current.read_at,
        fingerprint=compute_fingerprint(build_seeded_snapshot(graph, run.job.directed)),
        history=load_history(run.store, states.baseline),
    )
