import pytest

from tdne_ops import resources
from tdne_ops.config.job import Job
from tdne_ops.errors import InputError
from tdne_ops.pipeline.estimation import estimate_job

MEMORY_LIMIT_BYTES = 8 * 10**9


@pytest.fixture(autouse=True)
def memory_limit(monkeypatch):
    monkeypatch.setattr(resources, "get_memory_limit", lambda: MEMORY_LIMIT_BYTES)


def build_estimate(node_count=150_000, edge_count=3_000_000, includes_database=True, **settings):
    job = Job.from_mapping({"n_jobs": 1, **settings})
    return estimate_job(job, node_count, edge_count, includes_database)


def test_estimate_has_expected_json():
    assert build_estimate().to_dict() == {
        "nodes": 150_000,
        "relationships": 3_000_000,
        "links": 300_000,
        "memory_bytes": 1_355_000_000,
        "memory_limit_bytes": MEMORY_LIMIT_BYTES,
        "fits_in_memory": True,
        "estimated_seconds": {"extract": 2, "embed": 8, "predict": 112, "write": 130},
    }


def test_text_lists_stages_in_execution_order():
    headings = [line[:16].strip() for line in build_estimate().format_text().splitlines()]
    assert headings == ["graph", "memory", "extract", "embed", "predict", "first write", "links"]


def test_file_estimate_has_no_database_stages():
    assert list(build_estimate(includes_database=False).estimated_seconds) == ["embed", "predict"]


def test_write_time_excludes_disabled_vector_indexes():
    assert build_estimate(vector_indexes=False).estimated_seconds["write"] == 30


def test_undirected_edge_needs_memory_of_two_directed_edges():
    undirected = build_estimate(edge_count=3_000_000, orientation="undirected", top_n=10)
    directed = build_estimate(edge_count=6_000_000, top_n=10)
    assert undirected.memory_bytes == directed.memory_bytes
    assert undirected.relationship_count == 3_000_000


@pytest.mark.parametrize(
    ("settings", "expected_advice"),
    [({"rank": 1024, "n_steps": 32}, "Set rank to"), ({"top_k": 1000}, "top_k")],
)
def test_estimate_above_memory_limit_names_setting_to_change(settings, expected_advice):
    estimate = build_estimate(**settings)
    assert estimate.memory_bytes > MEMORY_LIMIT_BYTES
    assert not estimate.fits_in_memory
    assert expected_advice in estimate.note
    assert estimate.note in estimate.format_text()


@pytest.mark.parametrize(("node_count", "edge_count"), [(0, 10), (10, 0), (-1, 10)])
def test_empty_graph_raises_error(node_count, edge_count):
    with pytest.raises(InputError, match="no edges"):
        build_estimate(node_count, edge_count)
