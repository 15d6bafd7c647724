"""Open a job's directory in its `runs_path`, and create runs in it."""

from collections.abc import Callable
from datetime import UTC, datetime
from hashlib import sha256
from urllib.parse import quote, urlsplit
from uuid import uuid4

from upath import UPath

from tdne_ops.config.job import Job
from tdne_ops.errors import InputError
from tdne_ops.storage import filesystem, schemas
from tdne_ops.storage.metadata import RunManifest
from tdne_ops.storage.run import JobDirectory, Run

MAX_DIRECTORY_NAME_LENGTH = 200


class RunStore(JobDirectory):
    """The runs of one job. Opening a store reads and creates nothing.

    `Run.store` has the type of the base class, so a function that creates no run should accept a
    `JobDirectory`.

    Parameters
    ----------
    root : str
        The job's `runs_path`: a local directory, or a URL such as ``s3://bucket/runs``.
    job_name : str
        The name of the job. It is escaped to form one path segment.
    path_factory : callable, default UPath
        Converts `root` to a path, and may attach the credentials of an object store.

    Raises
    ------
    InputError
        If `root` contains a password, or its protocol is not supported.
    """

    def __init__(
        self, root: str, job_name: str, path_factory: Callable[[str], UPath] = UPath
    ) -> None:
        if urlsplit(root).password:
            raise InputError(
                "runs_path holds a password. Give credentials to the store another way."
            )
        try:
            root_path = path_factory(root)
            _ = root_path.fs  # raises if the client library of the protocol is missing
        except (ImportError, ValueError) as error:
            raise InputError(f"Cannot use runs_path {root!r}: {error}.") from None
        if not root_path.protocol:
            root_path = root_path.expanduser().absolute()
            root = str(root_path)
        super().__init__(root, root_path / _escape_directory_name(job_name))

    def create_run(
        self,
        job: Job,
        *,
        database_id: str | None = None,
        database_address: str | None = None,
        dag_id: str | None = None,
        scheduled_at: int | None = None,
    ) -> Run:
        """Create a run directory with a new id. The arguments are the fields of `RunManifest`."""
        run = self.get_run(f"{datetime.now(UTC):%Y%m%dT%H%M%S%f}Z-{uuid4().hex[:6]}")
        manifest = RunManifest(
            format_version=schemas.FORMAT_VERSION,
            database_id=database_id,
            database_address=database_address,
            dag_id=dag_id,
            scheduled_at=scheduled_at,
            job=job,
        )
        filesystem.make_directory(self.path)
        filesystem.make_directory(run.path)
        run.write_metadata(manifest)
        return run


def _escape_directory_name(job_name: str) -> str:
    """Return a path segment that is unique to `job_name`, and cannot leave its parent directory.

    >>> _escape_directory_name("../a b")
    '%2E%2E%2Fa%20b'
    """
    escaped = quote(job_name, safe="").replace(".", "%2E").replace("~", "%7E")
    if len(escaped) <= MAX_DIRECTORY_NAME_LENGTH:
        return escaped
    digest = sha256(job_name.encode()).hexdigest()
    return f"{escaped[:160]}~{digest[:32]}"
