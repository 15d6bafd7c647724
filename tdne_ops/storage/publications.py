"""The runs that each database has published, for use when the database cannot be queried.

Several databases may share a `runs_path`, and a restored copy has the id of its source. So each
pair of address and id has its own file.
"""

from hashlib import sha256
from typing import Annotated

from pydantic import Field

from tdne_ops.errors import InputError
from tdne_ops.storage import filesystem, migrations, schemas
from tdne_ops.storage.base import (
    StoredModel,
    check_document_version,
    configure_keys,
    encode_document,
)
from tdne_ops.storage.run import RUN_ID_PATTERN, JobDirectory


class Publication(StoredModel):
    """A copy of the run ids in one database's job state."""

    model_config = configure_keys(schemas.PUBLICATION_KEYS)

    database_address: str | None
    """None if an earlier release wrote the file, which does not record it."""
    database_id: str | None
    run_ids: list[Annotated[str, Field(pattern=f"^{RUN_ID_PATTERN.pattern}$")]]
    """The published runs, the current one last."""

    @property
    def file_name(self) -> str:
        """The name of its file in the job directory."""
        if self.database_address is None:
            return migrations.LEGACY_PUBLICATION_FILE
        digest = sha256(f"{self.database_address}\n{self.database_id}".encode()).hexdigest()
        return schemas.PUBLICATION_FILE.format(digest=digest[:12])


def read_publications(store: JobDirectory) -> list[Publication]:
    """Return all publications, ordered by their current runs. Damaged files are skipped."""
    publications = []
    for file_name in filesystem.list_names(store.path):
        if file_name.startswith(schemas.PUBLICATION_FILE_PREFIX):
            publication = _read_publication(store, file_name)
            if publication and publication.run_ids:
                publications.append(publication)
    return sorted(publications, key=lambda publication: publication.run_ids[-1])


def write_publication(store: JobDirectory, publication: Publication) -> None:
    """Replace a database's file, or delete it if `publication` has no runs.

    A file with no address is deleted too, if it describes the same database.
    """
    path = store.path / publication.file_name
    if publication.run_ids:
        filesystem.write_bytes(path, encode_document(publication))
    else:
        filesystem.delete_path(path)
    for other in read_publications(store):
        shares_runs = not set(other.run_ids).isdisjoint(publication.run_ids)
        is_same_database = shares_runs or other.database_id in (None, publication.database_id)
        if other.database_address is None and is_same_database:
            filesystem.delete_path(store.path / other.file_name)


def find_publication(
    store: JobDirectory, database_address: str, database_id: str
) -> Publication | None:
    """Return a database's publication, or else that of one that it replaced or was copied from."""
    related = [
        publication
        for publication in reversed(read_publications(store))
        if publication.database_address in (None, database_address)
        or publication.database_id == database_id
    ]
    for publication in related:
        has_same_address = publication.database_address == database_address
        if has_same_address and publication.database_id == database_id:
            return publication
    return related[0] if related else None


def _read_publication(store: JobDirectory, file_name: str) -> Publication | None:
    path = store.path / file_name
    document = filesystem.read_json(path)
    if document is None:
        return None
    check_document_version(str(path), document)
    try:
        if file_name == migrations.LEGACY_PUBLICATION_FILE:
            document = migrations.migrate_publication(
                document, lambda relative_path: filesystem.read_json(store.path / relative_path)
            )
        return Publication.model_validate(document)
    except InputError:  # a subclass of ValueError, from the storage
        raise
    except ValueError:
        return None
