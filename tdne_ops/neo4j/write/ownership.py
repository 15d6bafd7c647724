"""Refuse to write to properties and relationship types that hold a user's or another job's data."""

from tdne_ops.config.output import OutputSettings
from tdne_ops.errors import InputError
from tdne_ops.neo4j.database import Database
from tdne_ops.neo4j.job_state import JobState, list_existing_jobs
from tdne_ops.neo4j.markers import build_managed_predicate, get_marker_property
from tdne_ops.neo4j.names import REJECTED_TYPE, quote_name
from tdne_ops.neo4j.recovery import IS_ORPHANED_LINK


def check_ownership(
    database: Database, job_name: str, output: OutputSettings, job_states: dict[str, JobState]
) -> None:
    """Check that a job may write to the properties and the relationship type in `output`.

    Raises
    ------
    InputError
        If a property belongs to another job, or if a property or the type holds a user's data.
    """
    check_property_claims(job_name, output, job_states)
    owned_properties = job_states.get(job_name, JobState(job_name)).properties
    for setting, property_name in _list_property_settings(output):
        is_owned = property_name in owned_properties
        if is_owned and not get_marker_property(property_name):
            continue  # all values under a reserved name count as managed
        is_unmanaged = f"n.{quote_name(property_name)} IS NOT NULL"
        if is_owned:
            is_unmanaged += f" AND NOT {build_managed_predicate(property_name)}"
        query = f"MATCH (n) WHERE {is_unmanaged} RETURN elementId(n) AS element_id LIMIT 1"
        if rows := database.read(query):
            raise InputError(
                f"The property {property_name!r} holds data that this job did not write, such as "
                f"on the node with element id {rows[0]['element_id']}. Move that data, or run "
                f"with another {setting}."
            )
    _check_relationship_type(database, output.write_relationship_type, job_states)


def check_property_claims(
    job_name: str, output: OutputSettings, job_states: dict[str, JobState]
) -> None:
    """Raise `InputError` if a vector property in `output` belongs to another job."""
    for setting, property_name in _list_property_settings(output):
        for state in job_states.values():
            if state.name != job_name and property_name in state.properties:
                raise InputError(
                    f"The property {property_name!r} belongs to the job {state.name!r}. Choose "
                    f"another {setting}, or set name to {state.name!r} if it is the same job. "
                    "`tdne clean` removes a job's results."
                )


def _check_relationship_type(
    database: Database, relationship_type: str, job_states: dict[str, JobState]
) -> None:
    """Jobs may share a type, since each link names its job."""
    owner_names = [
        name for name, state in job_states.items() if relationship_type in state.relationship_types
    ]
    is_managed = "r.rank IS NOT NULL AND coalesce(r.job IN $owner_names, false)"
    if relationship_type == REJECTED_TYPE or database.exists(
        f"()-[r:{quote_name(relationship_type)}]->()",
        f"NOT ({is_managed} OR {IS_ORPHANED_LINK})",
        owner_names=owner_names,
        existing_jobs=list_existing_jobs(job_states),
    ):
        raise InputError(
            f"The type {relationship_type!r} holds relationships that no job wrote. "
            "Choose another write_relationship_type."
        )


def _list_property_settings(output: OutputSettings) -> list[tuple[str, str]]:
    """Return the name and the value of each setting for a vector property."""
    return [
        ("write_property", output.write_property),
        ("features_property", output.features_property),
    ]
