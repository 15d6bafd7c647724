"""The atomic file write: a reader sees the old content or the new content, never a part."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO
from uuid import uuid4


@contextmanager
def open_atomically(path: Path, mode: int | None = None) -> Iterator[BinaryIO]:
    """Yield a temporary file beside `path`, and rename it to `path` if the block succeeds.

    If the block raises, the temporary file is deleted and `path` is unchanged.

    Parameters
    ----------
    path : Path
        The destination. Its directory must exist. A symbolic link is replaced, so resolve
        `path` first to write to the link's target.
    mode : int, optional
        The permission bits, set before any content is written. By default the umask decides.
        A file system that does not support `chmod` is not an error.

    Raises
    ------
    OSError
        If the temporary file cannot be created, written or renamed.
    """
    # The name does not contain `path.name`, which may already have the maximum length.
    temporary_path = path.with_name(f".{uuid4().hex}.tmp")
    file = temporary_path.open("xb")
    try:
        with file:
            if mode is not None:
                with suppress(OSError):
                    temporary_path.chmod(mode)
            yield file
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)
