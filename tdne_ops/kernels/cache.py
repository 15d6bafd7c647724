"""A Numba disk cache that is keyed on every source file that a kernel can depend on.

Numba checks only the file that defines a function. It also compiles in the functions and
constants of other modules, and keeps running their old code after those modules change. Nor
does its cache key include NUMBA_BOUNDSCHECK.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

from numba import config
from numba.core.caching import CompileResultCacheImpl, FunctionCache

PACKAGE_DIRECTORY = Path(__file__).parents[1]
FILE_PREFIX = "tdne-"
# A module-level import from this package: the module, then the imported names, if any.
# Every process scans the files at import, and parsing them with `ast` is several times slower.
IMPORT_PATTERN = re.compile(r"^(?:from|import) (tdne_ops[\w.]*)(?: import (\([^)]*\)|.*))?", re.M)


def list_source_files() -> list[Path]:
    """Return the modules that import `kernels.jit`, and all that they import, transitively."""
    sources = {
        path: path.read_text(encoding="utf-8")
        # The pattern excludes editors' lock files, which are dangling symlinks.
        for path in PACKAGE_DIRECTORY.rglob("[A-Za-z_]*.py")
    }
    pending = [path for path, source in sources.items() if "tdne_ops.kernels.jit" in source]
    visited = set()
    while pending:
        path = pending.pop()
        if path in sources and path not in visited:
            visited.add(path)
            pending.extend(parent / "__init__.py" for parent in path.parents)
            pending.extend(_iterate_import_candidates(sources[path]))
    return sorted(visited)


def _iterate_import_candidates(source: str) -> Iterator[Path]:
    """Yield each path that an import in `source` could refer to, whether or not it exists."""
    for module_name, imported_names in IMPORT_PATTERN.findall(source):
        module_path = PACKAGE_DIRECTORY.parent.joinpath(*module_name.split("."))
        submodule_paths = [module_path / name for name in re.findall(r"\w+", imported_names)]
        for path in (module_path, *submodule_paths):
            yield path.with_suffix(".py")
            yield path / "__init__.py"


def hash_source_files() -> str:
    """Return 16 hexadecimal digits that change with any file of `list_source_files`."""
    digests = (sha256(path.read_bytes()).digest() for path in list_source_files())
    return sha256(b"".join(digests)).hexdigest()[:16]


def _is_boundscheck_enabled() -> bool:
    return bool(config.BOUNDSCHECK)  # type: ignore[attr-defined]


# Computed at import, so that it describes the loaded code even if an upgrade replaces the files.
SOURCE_PREFIX = f"{FILE_PREFIX}{hash_source_files()}-"
CHECKS_BOUNDS = _is_boundscheck_enabled()


class _KernelCacheImpl(CompileResultCacheImpl):
    def get_filename_base(self, fullname: str, abiflags: str) -> str:
        """Put the hash and the bounds-checking mode in the file name.

        Numba must never open a stale index: it unpickles an index before it checks the source
        stamp, which fails if a class was renamed.
        """
        mode = "checked" if CHECKS_BOUNDS else "unchecked"
        return f"{SOURCE_PREFIX}{mode}-{super().get_filename_base(fullname, abiflags)}"


class KernelCache(FunctionCache):
    """The disk cache of one kernel, in the directory that Numba chooses.

    Raises
    ------
    RuntimeError
        From the constructor, if no cache directory is writable.
    """

    _impl_class = _KernelCacheImpl

    def save_overload(self, sig: Any, data: Any) -> None:
        """Save one compiled signature, and delete the files of other source versions."""
        # Numba reads its environment variables again before each compilation.
        if _is_boundscheck_enabled() != CHECKS_BOUNDS:
            return
        self._delete_stale_files()
        super().save_overload(sig, data)

    def _delete_stale_files(self) -> None:
        for path in Path(self.cache_path).glob(f"{FILE_PREFIX}*.nb[ic]"):
            if not path.name.startswith(SOURCE_PREFIX):
                with suppress(OSError):  # another process deleted it, or another user owns it
                    path.unlink()
