"""File operations on a local disk or an object store, with their errors classified."""

import errno
import json
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from upath import UPath

from tdne_ops.errors import InputError, TransientError
from tdne_ops.io.atomic import open_atomically
from tdne_ops.storage.base import JsonObject

PERMANENT_ERRORS = (
    PermissionError,
    FileNotFoundError,
    FileExistsError,
    NotADirectoryError,
    IsADirectoryError,
)
PRIVATE_DIRECTORY_MODE = 0o700
GROUP_DIRECTORY_MODE = 0o2770
READ_WRITE_MASK = 0o666


def read_bytes(path: UPath) -> bytes | None:
    """Return None if there is no such file. Unlike with fsspec's `exists`, an outage raises."""
    with _translate_errors("read", path), suppress(FileNotFoundError, NotADirectoryError):
        return bytes(path.fs.cat_file(path.path))
    return None


def read_json(path: UPath) -> JsonObject | None:
    """Return None if the file is missing, or does not hold a JSON object."""
    try:
        document = json.loads(read_bytes(path) or "null")
    except (json.JSONDecodeError, UnicodeDecodeError):
        return None
    return document if isinstance(document, dict) else None


def list_names(directory: UPath) -> list[str]:
    """Return the sorted names of the entries, or none if there is no such directory."""
    with _translate_errors("list", directory), suppress(FileNotFoundError, NotADirectoryError):
        directory.fs.invalidate_cache()  # other machines write there too
        paths = directory.fs.ls(directory.path, detail=False)
        return sorted(path.rstrip("/").rpartition("/")[2] for path in paths)
    return []


def write_bytes(path: UPath, content: bytes | memoryview) -> None:
    """Write atomically. A local file gets the permissions of its directory."""
    with _translate_errors("write to", path):
        if not _is_local(path):
            path.fs.pipe_file(path.path, bytes(content))
            return
        local_path = Path(path.path)
        with open_atomically(local_path, _get_inherited_mode(local_path)) as file:
            file.write(content)


def copy_file(source: UPath, destination: UPath) -> None:
    """Copy a file, on the server in an object store. A local copy gets its directory's mode."""
    with _translate_errors("write to", destination):
        destination.fs.cp_file(source.path, destination.path)
        if _is_local(destination):
            local_path = Path(destination.path)
            _set_mode(local_path, _get_inherited_mode(local_path))


def make_directory(path: UPath) -> None:
    """Create or restrict a directory: for its owner, and its group too under a setgid parent."""
    if not _is_local(path):  # an object store has no directories, and would create the bucket
        return
    with _translate_errors("write to", path):
        directory = Path(path.path)
        directory.mkdir(PRIVATE_DIRECTORY_MODE, parents=True, exist_ok=True)
        is_shared = directory.parent.stat().st_mode & stat.S_ISGID
        _set_mode(directory, GROUP_DIRECTORY_MODE if is_shared else PRIVATE_DIRECTORY_MODE)


def delete_path(path: UPath) -> None:
    """Delete a file or a directory tree, if it exists."""
    with _translate_errors("delete", path), suppress(FileNotFoundError):
        path.fs.rm(path.path, recursive=True)


def _is_local(path: UPath) -> bool:
    return path.protocol in ("", "file", "local")


def _get_inherited_mode(file_path: Path) -> int:
    return file_path.parent.stat().st_mode & READ_WRITE_MASK


def _set_mode(path: Path, mode: int) -> None:
    with suppress(OSError):  # another user's directory, or a mount with fixed permissions
        path.chmod(mode)


@contextmanager
def _translate_errors(action: str, path: UPath) -> Iterator[None]:
    """Raise `InputError` for a permanent failure, and `TransientError` for any other."""
    try:
        yield
    except Exception as error:  # the client library of an object store has its own exceptions
        cause = str(error).strip().partition("\n")[0]
        message = f"Cannot {action} {path} ({cause})."
        if isinstance(error, PERMANENT_ERRORS) or getattr(error, "errno", None) == errno.EROFS:
            raise InputError(f"{message} Change runs_path, or its permissions.") from None
        raise TransientError(f"{message} Try again later.") from None
