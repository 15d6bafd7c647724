"""The kernels' disk cache, on a copy of the package that the tests edit."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

from tdne_ops.kernels.cache import PACKAGE_DIRECTORY, list_source_files

# The kernel depends on `simd` through the overloaded `+`. It compiles quickly.
KERNEL_MODULE = """
from tdne_ops.kernels.jit import kernel
from tdne_ops.kernels.simd import load_vector, store_vector

@kernel
def add_row(matrix, row):
    store_vector(matrix, 0, 0, load_vector(matrix, 0, 0, 1) + load_vector(matrix, row, 0, 1))
"""
# The second call reads beyond the view that it is given, but inside the array's memory.
SCRIPT = """
import json, os
import numpy as np
from tdne_ops.kernels.example import add_row

if os.environ.get("ENABLE_BOUNDSCHECK_AFTER_IMPORT"):
    os.environ["NUMBA_BOUNDSCHECK"] = "1"
add_row(matrix := np.array([[5.0], [3.0]]), 1)
try:
    add_row(np.zeros((2, 1))[:1], 1)
    checks_bounds = False
except IndexError:
    checks_bounds = True
print(json.dumps([matrix[0, 0], bool(add_row.stats.cache_hits), checks_bounds]))
"""


class KernelRun(NamedTuple):
    result: float
    is_cache_hit: bool
    checks_bounds: bool = False


@pytest.fixture
def kernels_directory(tmp_path):
    ignore_caches = shutil.ignore_patterns("__pycache__")
    shutil.copytree(PACKAGE_DIRECTORY, tmp_path / "tdne_ops", ignore=ignore_caches)
    (tmp_path / "tdne_ops/kernels/example.py").write_text(KERNEL_MODULE)
    return tmp_path / "tdne_ops/kernels"


def run_kernel(directory, **variables):
    """Run SCRIPT in a new process, on the copy of the package in `directory`."""
    defaults = {"PYTHONPATH": str(directory), "NUMBA_CACHE_DIR": "", "NUMBA_BOUNDSCHECK": "0"}
    environment = os.environ | defaults | variables
    output = subprocess.check_output([sys.executable, "-c", SCRIPT], cwd=directory, env=environment)
    return KernelRun(*json.loads(output))


def run_python(script):
    return subprocess.check_output(
        [sys.executable, "-c", script], cwd=PACKAGE_DIRECTORY.parent, text=True
    )


def list_cache_files(directory):
    return set(directory.glob("__pycache__/*.nb[ic]"))


def test_only_editing_an_imported_module_invalidates_the_cache(kernels_directory, tmp_path):
    assert run_kernel(tmp_path) == KernelRun(8, is_cache_hit=False)
    with (tmp_path / "tdne_ops/provider.py").open("a") as unrelated_module:
        unrelated_module.write("# edited\n")
    assert run_kernel(tmp_path) == KernelRun(8, is_cache_hit=True)
    old_files = list_cache_files(kernels_directory)
    unrelated_file = kernels_directory / "__pycache__/other.function-1.py314.nbi"
    unrelated_file.touch()

    simd_module = kernels_directory / "simd.py"
    simd_module.write_text(simd_module.read_text().replace("builder.fadd(", "builder.fsub( "))
    assert run_kernel(tmp_path) == KernelRun(2, is_cache_hit=False)
    new_files = list_cache_files(kernels_directory) - {unrelated_file}
    assert len(new_files) == len(old_files) == 2
    assert new_files.isdisjoint(old_files)
    assert unrelated_file.exists()


def test_bounds_checked_code_is_cached_separately(kernels_directory, tmp_path):
    checked_miss = KernelRun(8, is_cache_hit=False, checks_bounds=True)
    assert run_kernel(tmp_path, ENABLE_BOUNDSCHECK_AFTER_IMPORT="1") == checked_miss
    assert not list_cache_files(kernels_directory)
    assert run_kernel(tmp_path, NUMBA_BOUNDSCHECK="1") == checked_miss
    checked_files = list_cache_files(kernels_directory)
    assert len(checked_files) == 2

    assert run_kernel(tmp_path) == KernelRun(8, is_cache_hit=False)
    assert checked_files < list_cache_files(kernels_directory)
    assert run_kernel(tmp_path, NUMBA_BOUNDSCHECK="1") == checked_miss._replace(is_cache_hit=True)


def test_kernels_run_without_a_writable_directory_and_use_numba_cache_dir(
    kernels_directory, tmp_path
):
    # A file in the directory's path blocks root too, which permission bits do not.
    blocking_file = kernels_directory / "__pycache__"
    blocking_file.touch()
    no_home = {"HOME": str(blocking_file), "XDG_CACHE_HOME": str(blocking_file)}
    assert run_kernel(tmp_path, **no_home) == KernelRun(8, is_cache_hit=False)
    assert not list(tmp_path.rglob("*.nbi"))

    cache_directory = tmp_path / "cache"
    kernel_run = run_kernel(tmp_path, **no_home, NUMBA_CACHE_DIR=str(cache_directory))
    assert kernel_run == KernelRun(8, is_cache_hit=False)
    assert len(list(cache_directory.rglob("*.nbi"))) == 1


def test_hash_covers_exactly_the_modules_that_kernel_modules_import():
    """A relative or conditional import, which the cache does not follow, fails this test."""
    kernel_modules = [
        ".".join(path.relative_to(PACKAGE_DIRECTORY.parent).with_suffix("").parts)
        for path in PACKAGE_DIRECTORY.rglob("*.py")
        if any(text in path.read_text() for text in ("@kernel", "@inline_kernel", "from numba"))
    ]
    output = run_python(
        f"import sys, {', '.join(kernel_modules)}\n"
        "for name, module in sys.modules.items():\n"
        "    if name.startswith('tdne_ops'): print(module.__file__)"
    )
    imported_files = set(map(Path, output.splitlines()))
    assert PACKAGE_DIRECTORY / "kernels/simd.py" in imported_files
    assert imported_files == set(list_source_files())
