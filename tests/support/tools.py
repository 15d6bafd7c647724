"""The repository's root, external programs, and polling."""

import shutil
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
MIN_POLL_INTERVAL = 0.05
MAX_POLL_INTERVAL = 0.5  # frequent requests take CPU time from the server that is being polled


def find_program(name):
    """Return the path of a program from `make tools` or on the PATH, or skip the test."""
    path = shutil.which(name, path=ROOT / ".tools" / "bin") or shutil.which(name)
    if not path:
        pytest.skip(f"{name} is not installed")
    return path


def wait_until(predicate, timeout=120):
    """Poll `predicate` for up to `timeout` seconds, and return its first true value."""
    deadline = time.monotonic() + timeout
    interval = MIN_POLL_INTERVAL
    while not (value := predicate()):
        assert time.monotonic() < deadline, f"the predicate is still false after {timeout} s"
        time.sleep(interval)
        interval = min(2 * interval, MAX_POLL_INTERVAL)
    return value
