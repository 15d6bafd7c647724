"""The decorators that compile a function with Numba."""

import logging
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

from numba import njit
from numba.core import event

from tdne_ops.kernels.cache import KernelCache

log = logging.getLogger(__name__)


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile `function` on first use, and cache the machine code on disk.

    The compiled function releases the GIL. It may fuse and reassociate floating-point
    operations, and division by zero gives infinity or NaN as in NumPy.

    Send a kernel to a Dask worker only inside a module-level Python function. A kernel that a
    closure references is pickled by value, and the worker then compiles it without the cache.
    """
    compile_lazily = njit(nogil=True, fastmath={"contract", "reassoc"}, error_model="numpy")
    dispatcher: Any = compile_lazily(function)
    with suppress(RuntimeError):  # no cache directory is writable, so each process compiles
        dispatcher._cache = KernelCache(function)  # `cache=True` sets the same attribute
    return dispatcher


def inline_kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Inline `function` into each kernel that calls it. It has no cache entry of its own."""
    return njit(inline="always")(function)


class _CompilationListener(event.Listener):
    """Logs the first compilation, to explain why the first run is slow."""

    def on_start(self, compile_event: Any) -> None:
        if compile_event.data["dispatcher"].__module__.startswith("tdne_ops."):
            _log_compilation_once()

    def on_end(self, compile_event: Any) -> None:
        pass


@cache
def _log_compilation_once() -> None:
    log.info("Compiling kernels. Later runs load them from the cache.")


event.register("numba:compile", _CompilationListener())
