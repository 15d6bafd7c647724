"""Validate the names in a job's settings against the database, and resolve what the job reads."""

import logging
from collections.abc import Collection, Iterable

from tdne_ops.config.output import OutputSettings
from tdne_ops.config.prediction import PredictionSettings
from tdne_ops.config.source import SourceSettings
from tdne_ops.errors import InputError, build_unknown_name_error
from tdne_ops.neo4j.database import Database
from tdne_ops.neo4j.job_state import JobState, list_existing_jobs
from tdne_ops.neo4j.names import is_quotable, is_reserved_name
from tdne_ops.neo4j.projection import GraphProjection
from tdne_ops.neo4j.read.catalog import Catalog, fetch_catalog, fetch_unique_keys
from tdne_ops.neo4j.read.query_validation import check_query
from tdne_ops.neo4j.recovery import REQUIRED_LINK_PROPERTIES, find_orphaned_types

log = logging.getLogger(__name__)


def resolve_projection(
    database: Database,
    source: SourceSettings,
    prediction: PredictionSettings,
    output: OutputSettings,
    job_states: dict[str, JobState],
    time_property: str | None = None,
) -> GraphProjection:
    """Resolve the labels, the relationship types and the key properties that a job reads.

    Parameters
    ----------
    database : Database
    source : SourceSettings
    prediction : PredictionSettings
    output : OutputSettings
    job_states : dict of str to JobState
        The states of all jobs, whose predictions are never read.
    time_property : str, optional
        The relationship property with the timestamps or, with a query, "timestamp".

    Returns
    -------
    GraphProjection

    Raises
    ------
    InputError
        If a name is not in the database, or if the job would read any job's results.
    """
    catalog = fetch_catalog(database)
    target_type = prediction.target_relationship_type
    prediction_types = _find_prediction_types(database, catalog, source, target_type, job_states)
    for name in filter(None, [*(source.relationship_types or []), target_type]):
        if name in prediction_types or is_reserved_name(name):
            raise InputError(
                f"The type {name!r} holds predicted or rejected links, so the job would train on "
                "predictions. Do not read that type."
            )
    available_types = catalog.relationship_types - prediction_types
    if not available_types:
        raise InputError("The database has no relationships. Load a graph, or check its name.")
    for labels in (source.node_labels, prediction.source_labels, prediction.target_labels):
        _check_names("label", labels or [], catalog.labels)
    relationship_types = _select_types(source, available_types)
    _check_names("type among those read:", [target_type], relationship_types)

    properties = [source.node_id_property, source.relationship_weight_property]
    _check_names("property", properties, catalog.property_keys)
    if source.query is None:
        _check_names("property", [time_property], catalog.property_keys)
    else:
        check_query(
            database, source.query, prediction_types, output.vector_properties, time_property
        )

    id_property = source.node_id_property
    unique_keys = {} if id_property else fetch_unique_keys(database, catalog.labels)
    for name in output.vector_properties:
        if name == id_property or name in unique_keys.values():
            raise InputError(f"The job reads {name!r} as a key. Write to another property.")
    return GraphProjection(source.node_labels, relationship_types, id_property, unique_keys)


def _find_prediction_types(
    database: Database,
    catalog: Catalog,
    source: SourceSettings,
    target_type: str | None,
    job_states: dict[str, JobState],
) -> set[str]:
    """Return the types that are reserved, or that an existing or a deleted job has written."""
    types = {name for state in job_states.values() for name in state.relationship_types}
    types.update(filter(is_reserved_name, catalog.relationship_types))
    if not source.relationship_types and catalog.property_keys >= REQUIRED_LINK_PROPERTIES:
        unclaimed_types = catalog.relationship_types - types - {target_type}
        for name in find_orphaned_types(database, unclaimed_types, list_existing_jobs(job_states)):
            log.warning("The type %r is not read: it holds predictions of a deleted job", name)
            types.add(name)
    return types


def _select_types(source: SourceSettings, available_types: set[str]) -> list[str]:
    _check_names("relationship type", source.relationship_types or [], available_types)
    types = sorted(set(source.relationship_types or available_types))
    if source.query is not None:  # the types then serve only to identify nodes
        return list(filter(is_quotable, types))
    for name in types:
        if not is_quotable(name):
            raise InputError(
                f"The type {name!r} has a backslash or a control character, so it cannot be "
                "read. Rename it, or list the other types in relationship_types."
            )
    return types


def _check_names(subject: str, names: Iterable[str | None], known_names: Collection[str]) -> None:
    for name in names:
        if name is None or name in known_names:
            continue
        if all(part.strip() in known_names for part in name.split(",")):
            raise InputError(f"{name!r} is read as one name. Give a list, with no commas.")
        raise build_unknown_name_error(subject, name, known_names)
