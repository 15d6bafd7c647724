"""Load a job's state from the database or, if it is missing there, from its run directories."""

from tdne_ops.config.output import OutputSettings
from tdne_ops.errors import DamagedRunError
from tdne_ops.neo4j.database import Database, DatabaseInfo
from tdne_ops.neo4j.job_state import JobState
from tdne_ops.neo4j.recovery import fetch_or_recover_job_states
from tdne_ops.storage.metadata import ExtractMetadata
from tdne_ops.storage.publications import find_publication
from tdne_ops.storage.run import JobDirectory
from tdne_ops.storage.summary import load_run_metrics


def load_job_states(
    database: Database, job_name: str, output: OutputSettings, store: JobDirectory | None
) -> dict[str, JobState]:
    """Return all job states by name. That of `job_name` is recovered if its node was deleted.

    If `store` is None, the recovery uses only the results in the database.
    """

    def load_from_store() -> JobState | None:
        return load_saved_state(store, job_name, database.fetch_info()) if store else None

    return fetch_or_recover_job_states(database, job_name, output, load_from_store)


def load_saved_state(store: JobDirectory, job_name: str, info: DatabaseInfo) -> JobState | None:
    """Rebuild the state that the last write to the database `info` left, from its run directory."""
    publication = find_publication(store, info.address, info.id)
    if publication is None:
        return None
    run = store.get_run(publication.run_ids[-1])
    try:
        return JobState(
            name=job_name,
            properties=run.job.vector_properties,
            relationship_types=[run.job.write_relationship_type],
            run_ids=publication.run_ids,
            read_at=run.read_metadata(ExtractMetadata).read_at,
            scheduled_at=run.manifest.scheduled_at or 0,
            metrics=load_run_metrics(run),
        )
    except DamagedRunError:
        return None
