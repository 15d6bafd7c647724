"""Maintain one vector index for each of a job's vector properties and each embedded label.

An index is managed if it has one of the names that `list_index_names` gives for its label and
property. Unmanaged indexes belong to the user, and are never dropped.
"""

import logging
import time
from collections.abc import Collection, Iterable
from hashlib import sha256
from typing import NamedTuple

from tdne_ops.errors import InputError, TransientError
from tdne_ops.neo4j.database import Database
from tdne_ops.neo4j.names import is_quotable, quote_name
from tdne_ops.progress import start_step

log = logging.getLogger(__name__)

BUILD_TIMEOUT = 600.0  # seconds
BUILD_TIMEOUT_PER_NODE = 0.01  # about 20 times the measured build time
POLL_INTERVAL = 0.2  # seconds
# With the default of 100, a search in many dimensions gets stuck in clusters of near duplicates.
COSINE_EF_CONSTRUCTION = 400
QUANTIZATION_TYPE_VERSION = (2026, 6)  # the server version that renamed the quantization option


class IndexSpec(NamedTuple):
    """The definition of a vector index."""

    label: str
    property_name: str
    dimension: int
    similarity: str


class IndexPlan(NamedTuple):
    """The indexes to drop before a write, and to create after it."""

    obsolete_names: list[str]
    missing: dict[str, IndexSpec]  # by name


class _StoredIndex(NamedTuple):
    name: str
    state: str
    labels: list[str]
    property_name: str
    dimension: int | None

    @property
    def is_managed(self) -> bool:
        label, *other_labels = self.labels
        return not other_labels and self.name in list_index_names(label, self.property_name)


def list_index_names(label: str, property_name: str) -> tuple[str, str]:
    """Return the default name, and a unique name in case an index or constraint has the default.

    >>> list_index_names("Node", "features")[0] == list_index_names("Node", "tdne_features")[0]
    True
    """
    default_name = f"tdne_{property_name.removeprefix('tdne_')}_{label}"
    digest = sha256(f"{label}\n{property_name}".encode()).hexdigest()
    return default_name, f"{default_name}_{digest[:8]}"


def plan_indexes(
    database: Database, required_indexes: Iterable[IndexSpec], job_properties: Collection[str]
) -> IndexPlan:
    """Compare the required indexes with the existing ones, by label and property.

    Parameters
    ----------
    database : Database
    required_indexes : iterable of IndexSpec
        An unmanaged index on the same label and property satisfies a requirement.
    job_properties : collection of str
        The job's properties. Their managed indexes are dropped unless they are required.

    Raises
    ------
    InputError
        If both names for a missing index are in use.
    """
    unmatched_specs: dict[tuple[str, ...], IndexSpec] = {
        (spec.label, spec.property_name): spec for spec in required_indexes
    }
    plan = IndexPlan([], {})
    for index in _fetch_vector_indexes(database):
        # An index on several labels matches no spec.
        spec = unmatched_specs.pop((*index.labels, index.property_name), None)
        if index.property_name not in job_properties or not index.is_managed:
            continue
        if spec is None or spec.dimension != index.dimension or index.state == "FAILED":
            plan.obsolete_names.append(index.name)
            if spec is not None:
                plan.missing[index.name] = spec

    used_names = _fetch_schema_names(database) if unmatched_specs else set()
    for spec in unmatched_specs.values():
        if not is_quotable(spec.label):
            log.warning(
                "write: the label %r gets no index on %s, because it has a backslash or a control "
                "character",
                spec.label,
                spec.property_name,
            )
            continue
        names = list_index_names(spec.label, spec.property_name)
        name = next((name for name in names if name not in used_names), None)
        if name is None:
            raise InputError(f"The index names {names} are in use. Drop or rename one of them.")
        used_names.add(name)
        plan.missing[name] = spec
    return plan


def check_unmanaged_indexes(
    database: Database, labels: Collection[str], dimensions: dict[str, int]
) -> None:
    """Refuse to write vectors that a user's index would omit, as Neo4j does without an error.

    Parameters
    ----------
    database : Database
    labels : collection of str
        The labels of the nodes that get vectors.
    dimensions : dict of str to int
        The dimension of each vector property.

    Raises
    ------
    InputError
        If an unmanaged index on one of these labels and properties has another dimension.
    """
    for index in _fetch_vector_indexes(database):
        dimension = dimensions.get(index.property_name)
        is_affected = dimension and any(label in labels for label in index.labels)
        if is_affected and index.dimension not in (None, dimension) and not index.is_managed:
            raise InputError(
                f"Your index {index.name!r} on {index.property_name!r} has {index.dimension} "
                f"dimensions, and this run's vectors have {dimension}, so it would omit all of "
                "them. Drop the index, or set rank and n_steps to match it."
            )


def drop_index(database: Database, name: str) -> None:
    """Drop the index `name` if it exists."""
    database.write_with_lock_timeout(f"DROP INDEX {quote_name(name)} IF EXISTS")
    log.info("write: dropped the index %s", name)


def create_index(database: Database, name: str, spec: IndexSpec) -> None:
    """Create a vector index without quantization, which reduces recall. Do not wait for it."""
    options: dict[str, int | str] = {
        "vector.dimensions": spec.dimension,
        "vector.similarity_function": spec.similarity,
    }
    if database.version >= QUANTIZATION_TYPE_VERSION:
        options["vector.quantization.type"] = "none"
    else:
        options["vector.quantization.enabled"] = False
    if spec.similarity == "cosine":
        options["vector.hnsw.ef_construction"] = COSINE_EF_CONSTRUCTION
    query = f"""
        CREATE VECTOR INDEX {quote_name(name)} IF NOT EXISTS
        FOR (n:{quote_name(spec.label)}) ON n.{quote_name(spec.property_name)}
        OPTIONS {{indexConfig: $options}}"""
    database.write_with_lock_timeout(query, options=options)
    # IF NOT EXISTS also does nothing if only the name is in use.
    schemas = [(index.labels, index.property_name) for index in _fetch_vector_indexes(database)]
    if ([spec.label], spec.property_name) not in schemas:
        raise TransientError(f"Another job created an index named {name!r} first. Run again.")
    log.info("write: created the index %s on %s.%s", name, spec.label, spec.property_name)


def wait_for_indexes(database: Database, properties: Collection[str], node_count: int) -> None:
    """Wait until the managed indexes on `properties` are online.

    Raises
    ------
    TransientError
        After a timeout that grows with `node_count`.
    InputError
        If the server fails to build an index.
    """
    timeout = BUILD_TIMEOUT + BUILD_TIMEOUT_PER_NODE * node_count
    deadline = time.monotonic() + timeout
    populating_names = _list_populating_indexes(database, properties)
    if populating_names:
        start_step("build the indexes")
        log.info("write: waiting for the indexes %s", ", ".join(populating_names))
    while populating_names:
        if time.monotonic() >= deadline:
            raise TransientError(
                f"The results are published, but the index {populating_names[0]!r} is not online "
                f"after {timeout:.0f} s. SHOW INDEXES gives its progress."
            )
        time.sleep(POLL_INTERVAL)
        populating_names = _list_populating_indexes(database, properties)


def _list_populating_indexes(database: Database, properties: Collection[str]) -> list[str]:
    names = []
    for index in _fetch_vector_indexes(database):
        if index.property_name not in properties or not index.is_managed:
            continue
        if index.state == "FAILED":
            raise InputError(
                f"Neo4j failed to build the index {index.name!r}. SHOW INDEXES gives the cause."
            )
        if index.state != "ONLINE":
            names.append(index.name)
    return names


def _fetch_vector_indexes(database: Database) -> list[_StoredIndex]:
    query = """
        SHOW VECTOR INDEXES YIELD name, state, entityType, labelsOrTypes, properties, options
        WHERE entityType = 'NODE'
        RETURN name, state, labelsOrTypes AS labels, properties[0] AS property_name,
               options.indexConfig['vector.dimensions'] AS dimension"""
    return [_StoredIndex(**row) for row in database.read(query)]


def _fetch_schema_names(database: Database) -> set[str]:
    """Return the names of all indexes and constraints, which share one namespace."""
    queries = ["SHOW INDEXES YIELD name", "SHOW CONSTRAINTS YIELD name"]
    return {row["name"] for query in queries for row in database.read(query)}
