"""Rebuild a job's state from its remaining results, after its `TdneJob` node was deleted."""

import logging
from collections.abc import Callable, Iterable
from dataclasses import replace

from tdne_ops.batching import split_batches
from tdne_ops.config.output import OutputSettings
from tdne_ops.errors import InputError
from tdne_ops.neo4j.database import Database
from tdne_ops.neo4j.job_state import JOB_CONSTRAINT_NAME, JobState, fetch_job_states
from tdne_ops.neo4j.markers import build_written_predicate, get_marker_property
from tdne_ops.neo4j.names import REJECTED_TYPE, is_quotable, quote_name

log = logging.getLogger(__name__)

TYPES_PER_QUERY = 50
LINK_SAMPLE_SIZE = 100  # for each type
MIN_ORPHANED_FRACTION = 0.5  # of the sample, for a type to count as a type of predictions
UNIT_NORM_TOLERANCE = 1e-3  # of the squared norm
REQUIRED_LINK_PROPERTIES = {"job", "rank", "score"}
# Whether the relationship `r` is a prediction of a job that is not in `$existing_jobs`.
IS_ORPHANED_LINK = """coalesce(
    r.job IS :: STRING NOT NULL AND NOT r.job IN $existing_jobs
    AND r.rank IS :: INTEGER NOT NULL AND r.score IS :: FLOAT NOT NULL
    AND (r.reason IS NOT NULL AND r.via IS NOT NULL OR size(keys(r)) = 3), false)"""


def fetch_or_recover_job_states(
    database: Database,
    job_name: str,
    output_settings: OutputSettings,
    load_saved_state: Callable[[], JobState | None],
) -> dict[str, JobState]:
    """Return the states of all jobs, and rebuild that of `job_name` if it is missing.

    Parameters
    ----------
    database : Database
        It is only read.
    job_name : str
    output_settings : OutputSettings
        The names under which the job's results are expected.
    load_saved_state : callable
        Returns the job's state according to its run directories, or None.

    Returns
    -------
    dict of str to JobState
        The states by job name. `job_name` may be absent if the job has no results.
    """
    job_states = fetch_job_states(database)
    if job_name in job_states and not job_states[job_name].is_empty:
        return job_states
    saved_state = load_saved_state() or JobState(job_name)
    recovered_state = _recover_state(database, saved_state, output_settings, job_states)
    if not recovered_state.is_empty:
        log.warning("Job %r has no TdneJob node, so its state is taken from its results", job_name)
        job_states[job_name] = recovered_state
    return job_states


def find_orphaned_types(
    database: Database, relationship_types: Iterable[str], existing_jobs: list[str]
) -> set[str]:
    """Return the types that hold only predictions of jobs that are not in `existing_jobs`.

    Raises
    ------
    InputError
        If a type mostly holds such predictions, and also other relationships.
    """
    orphaned_types = set[str]()
    quotable_types = sorted(filter(is_quotable, relationship_types))
    for batch in split_batches(quotable_types, TYPES_PER_QUERY):
        sample_query = " UNION ALL ".join(
            f"MATCH {_build_pattern(name)} RETURN r LIMIT {LINK_SAMPLE_SIZE}" for name in batch
        )
        query = f"""CALL () {{ {sample_query} }}
            WITH type(r) AS name, avg(toInteger({IS_ORPHANED_LINK})) AS orphaned_fraction
            WHERE orphaned_fraction >= {MIN_ORPHANED_FRACTION} RETURN name"""
        rows = database.read(query, existing_jobs=existing_jobs)
        orphaned_types.update(row["name"] for row in rows)
    for name in sorted(orphaned_types):
        pattern = _build_pattern(name)
        if database.exists(pattern, f"NOT {IS_ORPHANED_LINK}", existing_jobs=existing_jobs):
            raise InputError(
                f"The type {name!r} mostly holds predictions of a job with no TdneJob node, and "
                "other relationships too. List the types to read in relationship_types."
            )
    return orphaned_types


def _recover_state(
    database: Database,
    saved_state: JobState,
    output: OutputSettings,
    job_states: dict[str, JobState],
) -> JobState:
    """Return `saved_state` with the properties and types that hold the job's results."""
    candidate_types = {*saved_state.relationship_types, output.write_relationship_type}
    is_job_link = "r.job = $job_name AND r.rank IS NOT NULL"
    link_types = [
        name
        for name in sorted(candidate_types - {REJECTED_TYPE})
        if database.exists(_build_pattern(name), is_job_link, job_name=saved_state.name)
    ]
    # `clean` drops the constraint with the last job, so without it no job has results.
    constraint_names = [row["name"] for row in database.read("SHOW CONSTRAINTS YIELD name")]
    if not link_types and JOB_CONSTRAINT_NAME not in constraint_names:
        return JobState(saved_state.name)

    claimed_properties = {name for state in job_states.values() for name in state.properties}
    configured_pair = [output.write_property, output.features_property]
    properties: list[str] = []
    for property_pair in filter(None, [saved_state.properties, configured_pair]):
        role_property, features_property = property_pair
        belongs_to_job = (
            bool(link_types)
            or property_pair == saved_state.properties
            or _has_unclaimed_vectors(database, output, job_states)
        )
        for name in (role_property, features_property):
            if name in claimed_properties or name in properties:
                continue
            if get_marker_property(name):  # each vector's checksum shows whether it is managed
                is_managed = database.exists("(n)", build_written_predicate(name))
            else:
                unit_norm = name == features_property
                is_managed = belongs_to_job and _has_vectors(database, name, unit_norm=unit_norm)
            if is_managed:
                properties.append(name)
    return replace(saved_state, properties=properties, relationship_types=link_types)


def _has_unclaimed_vectors(
    database: Database, output: OutputSettings, job_states: dict[str, JobState]
) -> bool:
    """Return whether the vectors can be attributed to a job with no links and no run directory.

    Its two vectors must occur only together, and no other deleted job may have left links.
    """
    role_vector = f"n.{quote_name(output.write_property)}"
    feature_vector = f"n.{quote_name(output.features_property)}"
    link_pattern = _build_pattern(output.write_relationship_type)
    return (
        not database.exists("(n)", f"{role_vector} IS NULL XOR {feature_vector} IS NULL")
        and not database.exists(link_pattern, IS_ORPHANED_LINK, existing_jobs=list(job_states))
        and _has_vectors(database, output.features_property, unit_norm=True)
    )


def _has_vectors(database: Database, property_name: str, *, unit_norm: bool) -> bool:
    """Return whether the property has values, and all are float lists of one dimension."""
    squared_norm = "reduce(total = 0.0, x IN value | total + x * x)"
    has_valid_norm = f"abs({squared_norm} - 1) < {UNIT_NORM_TOLERANCE}" if unit_norm else "true"
    query = f"""
        MATCH (n) WITH n.{quote_name(property_name)} AS value WHERE value IS NOT NULL
        RETURN DISTINCT CASE WHEN value IS :: LIST<FLOAT NOT NULL> THEN
            CASE WHEN {has_valid_norm} THEN size(value) END END AS dimension
        LIMIT 2"""
    dimensions = [row["dimension"] for row in database.read(query)]
    return len(dimensions) == 1 and bool(dimensions[0])


def _build_pattern(relationship_type: str) -> str:
    return f"()-[r:{quote_name(relationship_type)}]->()"
