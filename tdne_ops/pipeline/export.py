"""Read a run's results from its directory. The database is queried only to choose the run."""

import logging
import os
from collections.abc import Iterator

import pyarrow as pa

from tdne_ops.config.job import Job
from tdne_ops.config.stages import Stage
from tdne_ops.embedding.model import build_vector_columns
from tdne_ops.errors import InputError, TDNEError
from tdne_ops.link_prediction.predicted_links import replace_indexes_with_keys
from tdne_ops.neo4j.connection import Connection
from tdne_ops.neo4j.job_state import fetch_job_states
from tdne_ops.pipeline.run_nodes import load_node_references
from tdne_ops.storage import schemas
from tdne_ops.storage.metadata import RunManifest
from tdne_ops.storage.publications import Publication, read_publications
from tdne_ops.storage.run import Run
from tdne_ops.storage.run_store import RunStore
from tdne_ops.storage.tables import decode_matrix

log = logging.getLogger(__name__)


def find_run(job: Job, run_id: str | None, published: bool) -> Run:
    """Choose a run of `job`, and check its integrity.

    If several databases share the `runs_path`, the one that NEO4J_URI names is preferred.

    Parameters
    ----------
    job : Job
        It gives `name` and `runs_path`.
    run_id : str or None
        The id of the run to return.
    published : bool
        Without `run_id`, return the published run if there is one, and not the latest finished run.

    Raises
    ------
    InputError
        If there is no such run, it is damaged, or the published run cannot be determined.
    """
    store = RunStore(job.runs_path, job.name)
    connection = None if run_id else _find_connection()
    if published and not run_id:
        run_id = _find_published_run_id(store, job.name, connection)
    run = store.get_run(run_id) if run_id else _find_latest_run(store, connection)
    run.check_integrity()
    log.info("Reading run %s of %s", run.id, run.manifest.database_address or "the database")
    return run


def iterate_vector_tables(run: Run) -> Iterator[pa.Table]:
    """Yield the run's vectors in parts: node key, labels, and a column for each dimension."""
    nodes = load_node_references(run)
    offset = 0
    for part in run.iterate_parts(schemas.VECTORS_TABLE):
        rows = range(offset, offset + len(part))
        offset = rows.stop
        columns = build_vector_columns(
            decode_matrix(part[schemas.EMBEDDING_COLUMN]),
            decode_matrix(part[schemas.FEATURES_COLUMN]),
        )
        yield pa.table(
            {"node": nodes.get_keys(rows), "labels": nodes.format_labels(rows), **columns}
        )


def iterate_link_tables(run: Run) -> Iterator[pa.Table]:
    """Yield the run's links in parts, with the keys and the labels of their endpoints."""
    nodes = load_node_references(run)
    keys = nodes.get_keys(range(len(nodes)))
    for part in run.iterate_parts(schemas.LINKS_TABLE):
        yield (
            replace_indexes_with_keys(part, keys)
            .append_column("source_labels", nodes.format_labels(part[schemas.SOURCE_COLUMN]))
            .append_column("target_labels", nodes.format_labels(part[schemas.TARGET_COLUMN]))
        )


def _find_connection() -> Connection | None:
    """Return the environment's connection, without connecting, or None if it has no valid one."""
    if not os.environ.get("NEO4J_URI"):
        return None
    try:
        connection = Connection.from_environment()
        _ = connection.server_address  # parses the URI
    except InputError as error:
        log.warning("NEO4J_URI is ignored: %s", error)
        return None
    return connection


def _find_latest_run(store: RunStore, connection: Connection | None) -> Run:
    """Return the latest finished run. Those that read the server of `connection` are preferred."""
    finished_runs = [
        run
        for run in store.list_runs()
        if run.has_stage(Stage.PREDICT) and run.find_metadata(RunManifest)
    ]
    if not finished_runs:
        raise InputError(
            f"There is no finished run in {store.path}. Give the job file, or its --name and "
            "--runs-path."
        )
    server_runs = [
        run for run in finished_runs if _is_on_server(run.manifest.database_address, connection)
    ]
    return (server_runs or finished_runs)[-1]


def _find_published_run_id(
    store: RunStore, job_name: str, connection: Connection | None
) -> str | None:
    """Use the publication files, and query the database only if they are inconclusive."""
    publications = read_publications(store)
    published_run_ids = {publication.run_ids[-1] for publication in publications}
    addresses = filter(None, (publication.database_address for publication in publications))
    is_ambiguous = len(published_run_ids) > 1
    is_file_missing = not publications and any(run.is_written() for run in store.list_runs())
    has_other_server = not all(_is_on_server(address, connection) for address in addresses)
    if connection and (is_ambiguous or is_file_missing or has_other_server):
        try:
            with connection.open() as database:
                state = fetch_job_states(database).get(job_name)
            if state and state.run_ids:
                return state.run_ids[-1]
            if is_file_missing and not state:  # `clean` has removed the job
                log.warning("Job %r has no published run, so its latest one is read", job_name)
                return None
        except TDNEError as error:
            log.warning("The database could not be queried for its published run: %s", error)
    if is_file_missing:
        raise InputError(
            f"{store.path} does not record which run is published. Set NEO4J_URI and its "
            "credentials, or give --run."
        )
    if is_ambiguous:
        choices = "; ".join(map(_describe_publication, publications))
        raise InputError(
            f"Several databases have published runs in {store.path} ({choices}). Set NEO4J_URI and "
            "its credentials, or give --run. Delete the file of an address that is no longer used."
        )
    return next(iter(published_run_ids), None)


def _is_on_server(database_address: str | None, connection: Connection | None) -> bool:
    if database_address is None or connection is None:
        return False
    return database_address.startswith(f"{connection.server_address}/")


def _describe_publication(publication: Publication) -> str:
    address = publication.database_address or "an unknown address"
    return f"{publication.run_ids[-1]} at {address}, in {publication.file_name}"
