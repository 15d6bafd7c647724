"""The steps before and after a publication, which the write stage and rollback share."""

from collections.abc import Iterator

import numpy as np

from tdne_ops.errors import DamagedRunError
from tdne_ops.link_prediction.predicted_links import replace_indexes_with_keys
from tdne_ops.neo4j.database import Database
from tdne_ops.neo4j.job_state import JobState, fetch_job_states
from tdne_ops.neo4j.write.indexes import wait_for_indexes
from tdne_ops.neo4j.write.results import RunResults
from tdne_ops.neo4j.write.vector_comparison import VectorSpec
from tdne_ops.neo4j.write.vectors import VectorPart
from tdne_ops.pipeline.run_nodes import load_relocated_nodes
from tdne_ops.storage.metadata import ExtractMetadata
from tdne_ops.storage.publications import Publication, write_publication
from tdne_ops.storage.run import JobDirectory, Run
from tdne_ops.storage.schemas import EMBEDDING_COLUMN, FEATURES_COLUMN, LINKS_TABLE, VECTORS_TABLE
from tdne_ops.storage.summary import load_run_metrics
from tdne_ops.storage.tables import decode_matrix

# A stored vector is not rewritten if it is within this relative distance of the new one.
ROLE_TOLERANCE = 0.02
FEATURE_TOLERANCE = 0.02**0.5  # a cosine of 0.99


def load_run_results(run: Run, database: Database) -> RunResults:
    """Load all that `run` publishes, with its nodes located in the current `database`.

    Raises
    ------
    DamagedRunError
        If a table is damaged. All columns are read here, so this precedes the first write.
    """
    job = run.job
    extract = run.read_metadata(ExtractMetadata)
    metrics = load_run_metrics(run)
    nodes = load_relocated_nodes(run, database)
    role_vectors = np.concatenate(
        [decode_matrix(part[EMBEDDING_COLUMN]) for part in run.iterate_parts(VECTORS_TABLE)]
    )
    links = run.read_table(LINKS_TABLE)
    if len(role_vectors) != len(nodes) or len(links) != metrics.link_count:
        raise DamagedRunError(f"The run {run.path} lacks part of its nodes, vectors or links.")
    median_role_norm = float(np.median(np.linalg.norm(role_vectors, axis=1)))
    node_keys = nodes.get_keys(range(len(nodes)))
    return RunResults(
        job_name=job.name,
        run_id=run.id,
        source=job.source,
        prediction=job.prediction,
        output=job.output,
        read_at=extract.read_at,
        observed_read_at=extract.observed_read_at,
        scheduled_at=run.manifest.scheduled_at,
        metrics=metrics,
        nodes=nodes,
        # The norm of a role vector is meaningful, so it is not compared by cosine.
        role_spec=VectorSpec(
            job.write_property, job.role_dimension, "euclidean", ROLE_TOLERANCE, median_role_norm
        ),
        feature_spec=VectorSpec(
            job.features_property, job.feature_dimension, "cosine", FEATURE_TOLERANCE
        ),
        vector_parts=_iterate_vector_parts(run),
        links=replace_indexes_with_keys(links, node_keys, include_endpoints=False),
    )


def finish_publication(database: Database, run: Run) -> list[str]:
    """Record that `run` is published, and wait for its indexes. Return the published run ids.

    This runs outside the lease: the server populates an index by itself, which can take long.
    """
    run_ids = save_publication(database, run.job.name, run.store)
    node_count = run.read_metadata(ExtractMetadata).node_count
    wait_for_indexes(database, run.job.vector_properties, node_count)
    return run_ids


def save_publication(database: Database, job_name: str, store: JobDirectory) -> list[str]:
    """Copy the ids of the job's published runs from the database to `store`, and return them."""
    info = database.fetch_info()
    run_ids = fetch_job_states(database).get(job_name, JobState(job_name)).run_ids
    publication = Publication(database_address=info.address, database_id=info.id, run_ids=run_ids)
    write_publication(store, publication)
    return run_ids


def _iterate_vector_parts(run: Run) -> Iterator[VectorPart]:
    """Yield the run's vectors in node order, one stored part at a time."""
    for part in run.iterate_parts(VECTORS_TABLE):
        yield VectorPart(
            decode_matrix(part[EMBEDDING_COLUMN]), decode_matrix(part[FEATURES_COLUMN])
        )
