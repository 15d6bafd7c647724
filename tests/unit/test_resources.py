"""The thread count, the memory limit and the checks against it."""

import os
import re

import joblib
import pytest

from tdne_ops import resources
from tdne_ops.config.model import ModelSettings
from tdne_ops.errors import InputError
from tdne_ops.resources import GraphSize

SIZE = GraphSize(node_count=10**6, entry_count=10**7)


def set_memory_limit(monkeypatch, byte_count):
    monkeypatch.setattr(resources, "get_memory_limit", lambda: byte_count)


@pytest.mark.parametrize(("n_jobs", "expected"), [(None, 8), (-1, 8), (-3, 6), (-99, 1), (20, 20)])
def test_negative_n_jobs_counts_from_the_number_of_cores(n_jobs, expected, monkeypatch):
    monkeypatch.setattr(joblib, "cpu_count", lambda: 8)
    assert resources.count_threads(n_jobs) == expected


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs Linux")
def test_thread_count_respects_cpu_affinity():
    allowed_cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(allowed_cores)])
    try:
        assert resources.count_threads(None) == 1
    finally:
        os.sched_setaffinity(0, allowed_cores)


def test_memory_limit_uses_only_numeric_cgroup_files(tmp_path, monkeypatch):
    (tmp_path / "unlimited").write_text("max\n")
    (tmp_path / "limited").write_text("12345\n")
    paths = [tmp_path / name for name in ("missing", "unlimited", "limited")]
    monkeypatch.setattr(resources, "CGROUP_MEMORY_FILES", paths)
    assert resources.get_memory_limit() == 12345


def test_fit_memory_error_suggests_a_rank_that_fits(monkeypatch):
    set_memory_limit(monkeypatch, 3 * 10**9)
    with pytest.raises(InputError, match=r"1,000,000 nodes .* limit is 3\.0 GB") as error:
        resources.check_fit_memory(SIZE, ModelSettings())
    rank = int(re.search(r"Set rank to (\d+)", str(error.value))[1])
    resources.check_fit_memory(SIZE, ModelSettings(rank=rank))
    assert resources.estimate_fit_memory(SIZE, ModelSettings(rank=rank + 1)) > 0.9 * 3 * 10**9


def test_memory_errors_say_when_the_graph_itself_is_too_large(monkeypatch):
    set_memory_limit(monkeypatch, 10**9)
    with pytest.raises(InputError, match="No rank fits"):
        resources.check_fit_memory(SIZE, ModelSettings())
    with pytest.raises(InputError, match="Read less of the graph"):
        resources.check_prediction_memory(SIZE, 1)


def test_prediction_memory_error_suggests_fewer_links(monkeypatch):
    set_memory_limit(monkeypatch, 4 * 10**9)
    resources.check_prediction_memory(SIZE, 10**6)
    with pytest.raises(InputError, match="Lower top_n or top_k"):
        resources.check_prediction_memory(SIZE, 10**8)
