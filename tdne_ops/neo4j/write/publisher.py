"""Publish a run's results or remove a job's: the checks, the order of the steps, the job state."""

from collections.abc import Callable
from dataclasses import replace

from tdne_ops.errors import InputError
from tdne_ops.neo4j.database import Database, Transaction
from tdne_ops.neo4j.job_state import JOB_CONSTRAINT_NAME, JobState, read_job_states, write_job_state
from tdne_ops.neo4j.lease import Lease
from tdne_ops.neo4j.nodes import NodeReferences
from tdne_ops.neo4j.write import indexes, links, vectors
from tdne_ops.neo4j.write.executor import WriteExecutor, open_executor
from tdne_ops.neo4j.write.indexes import IndexPlan, IndexSpec
from tdne_ops.neo4j.write.mode import WriteMode
from tdne_ops.neo4j.write.ownership import check_ownership, check_property_claims
from tdne_ops.neo4j.write.results import RunResults
from tdne_ops.storage import schemas
from tdne_ops.storage.metadata import WriteCounts

MAX_RUN_HISTORY = 3  # the run ids that the job state keeps for rollbacks
VERIFICATION_SAMPLE_SIZE = 1000
MAX_MISSING_FRACTION = 0.5


def publish_results(
    database: Database,
    results: RunResults,
    job_states: dict[str, JobState],
    guard: Callable[[JobState], None],
    mode: WriteMode,
) -> WriteCounts:
    """Make the job's vectors, links and indexes equal to `results`, by writing the difference.

    Parameters
    ----------
    database : Database
    results : RunResults
    job_states : dict of str to JobState
        The states of all jobs. A recovered state of this job is stored again.
    guard : callable
        Takes the job's state, and raises to refuse the write. It is called before any write, and
        again while the state is locked.
    mode : WriteMode

    Returns
    -------
    WriteCounts

    Raises
    ------
    InputError
        If the write would overwrite unmanaged data, or if most of the nodes no longer exist.
    TransientError
        If another run of the job is writing.
    """
    initial_state = job_states.get(results.job_name, JobState(results.job_name))
    guard(initial_state)
    check_ownership(database, results.job_name, results.output, job_states)
    _check_nodes_exist(database, results.nodes)
    dimensions = {spec.property_name: spec.dimension for spec in results.vector_specs}
    indexes.check_unmanaged_indexes(database, results.nodes.list_labels(), dimensions)

    with open_executor(database, results.job_name, mode) as executor:
        if mode is WriteMode.DRY_RUN:
            return _write_difference(executor, results, initial_state)

        def claim_names(tx: Transaction) -> JobState:
            locked_states = read_job_states(tx, lock=True)
            check_property_claims(results.job_name, results.output, locked_states)
            stored_state = locked_states[results.job_name]
            state = initial_state if stored_state.is_empty else stored_state
            guard(state)
            _store_state(tx, executor.lease, _build_writing_state(state, results))
            return state

        previous_state = database.execute_transaction(claim_names, write=True)
        counts = _write_difference(executor, results, previous_state)
        final_state = _build_published_state(previous_state, results, counts)
        database.execute_transaction(
            lambda tx: _store_state(tx, executor.lease, final_state), write=True
        )
    return counts


def remove_results(database: Database, job_state: JobState, mode: WriteMode) -> WriteCounts:
    """Remove a job's indexes, vectors, links and state.

    `job_state` is used in a dry run, and if the job's node is missing. Otherwise the state is read
    again under the lease.
    """
    with open_executor(database, job_state.name, mode) as executor:
        if mode is WriteMode.DRY_RUN:
            return _remove_all(executor, job_state)
        # Only a write transaction is sure to run on the leader.
        stored_state = database.execute_transaction(read_job_states, write=True)[job_state.name]
        counts = _remove_all(executor, job_state if stored_state.is_empty else stored_state)
        # The release of the lease deletes a node that owns no properties.
        final_state = replace(stored_state, properties=[])
        database.execute_transaction(
            lambda tx: _store_state(tx, executor.lease, final_state), write=True
        )
    if not database.execute_transaction(read_job_states, write=True):
        database.write(f"DROP CONSTRAINT {JOB_CONSTRAINT_NAME} IF EXISTS")
    return counts


def _store_state(tx: Transaction, lease: Lease, state: JobState) -> None:
    lease.renew(tx)
    write_job_state(tx, state)


def _build_writing_state(previous_state: JobState, results: RunResults) -> JobState:
    """Return the state during a write, in which the job owns its old and its new names."""
    link_type = results.output.write_relationship_type
    was_published = results.run_id in previous_state.run_ids
    return replace(
        previous_state,
        properties=sorted({*previous_state.properties, *results.vector_properties}),
        relationship_types=sorted({*previous_state.relationship_types, link_type}),
        read_at=previous_state.read_at if was_published else results.read_at,
        scheduled_at=max(previous_state.valid_scheduled_at, results.scheduled_at or 0),
        writing_run_id=results.run_id,
    )


def _build_published_state(
    previous_state: JobState, results: RunResults, counts: WriteCounts
) -> JobState:
    earlier_ids = previous_state.run_ids
    if results.run_id in earlier_ids:
        # Publishing a run again, as a rollback does, drops the runs after it.
        earlier_ids = earlier_ids[: earlier_ids.index(results.run_id)]
    elif not previous_state.writing_run_id and not counts.has_changes:
        # A run that changed nothing replaces the last one, so that it uses up no rollback step.
        earlier_ids = earlier_ids[:-1]
    return replace(
        _build_writing_state(previous_state, results),
        properties=results.vector_properties,
        relationship_types=[results.output.write_relationship_type],
        run_ids=[*earlier_ids, results.run_id][-MAX_RUN_HISTORY:],
        metrics=results.metrics,
        writing_run_id=None,
    )


def _write_difference(
    executor: WriteExecutor, results: RunResults, previous_state: JobState
) -> WriteCounts:
    nodes = results.nodes
    owned = _build_writing_state(previous_state, results)
    plan = indexes.plan_indexes(executor.database, _list_index_specs(results), owned.properties)
    counts = _drop_indexes(executor, plan)
    for property_name in previous_state.properties:
        vectors.migrate_markers(executor, property_name)
        is_current = property_name in results.vector_properties
        retained_ids = nodes.table[schemas.ELEMENT_ID_COLUMN] if is_current else None
        counts += vectors.remove_vectors(executor, property_name, retained_ids)
    counts += vectors.write_vectors(
        executor,
        nodes,
        results.vector_parts,
        results.role_spec,
        results.feature_spec,
        previous_state.properties,
    )
    resolved_condition = links.build_resolved_condition(
        results.source, results.prediction, nodes.projection.relationship_types
    )
    link_type = results.output.write_relationship_type
    new_links = links.NewLinks(nodes, results.links, link_type, resolved_condition)
    counts += links.write_links(executor, owned.relationship_types, new_links)
    return counts + _create_indexes(executor, plan)  # last, because an index slows every write


def _remove_all(executor: WriteExecutor, state: JobState) -> WriteCounts:
    counts = _drop_indexes(executor, indexes.plan_indexes(executor.database, [], state.properties))
    for property_name in state.properties:
        counts += vectors.remove_vectors(executor, property_name)
    return counts + links.remove_links(executor, state.relationship_types)


def _drop_indexes(executor: WriteExecutor, plan: IndexPlan) -> WriteCounts:
    if executor.mode is WriteMode.APPLY:
        for name in plan.obsolete_names:
            executor.renew_lease()
            indexes.drop_index(executor.database, name)
    return WriteCounts(indexes_removed=len(plan.obsolete_names))


def _create_indexes(executor: WriteExecutor, plan: IndexPlan) -> WriteCounts:
    if executor.mode is WriteMode.APPLY:
        for name, spec in plan.missing.items():
            executor.renew_lease()
            indexes.create_index(executor.database, name, spec)
    return WriteCounts(indexes_created=len(plan.missing))


def _list_index_specs(results: RunResults) -> list[IndexSpec]:
    if not results.output.vector_indexes:
        return []
    labels = results.nodes.list_labels()
    if results.source.node_labels:
        labels &= set(results.source.node_labels)
    return [
        IndexSpec(label, spec.property_name, spec.dimension, spec.similarity)
        for label in sorted(labels)
        for spec in results.vector_specs
    ]


def _check_nodes_exist(database: Database, nodes: NodeReferences) -> None:
    """A write removes the results that it does not replace, so most nodes must still exist."""
    sample_rows = range(0, len(nodes), len(nodes) // VERIFICATION_SAMPLE_SIZE + 1)
    is_verified = database.execute_transaction(
        lambda tx: nodes.verify_nodes(tx, sample_rows), write=False
    )
    missing_fraction = 1 - is_verified.mean()
    if missing_fraction >= MAX_MISSING_FRACTION:
        raise InputError(
            f"{missing_fraction:.0%} of the nodes that this run read are not in the database, so "
            "nothing was written. Start a new run. Only nodes with a key are found again after a "
            "reload."
        )
