import numpy as np
import pytest

from tdne_ops.report import charts
from tdne_ops.report.data import ReportData, ReportLink
from tdne_ops.report.page import render_report
from tdne_ops.storage.metrics import EvaluationMetadata
from tests.support.runs import build_metrics, build_summary, generate_matrix


def build_report_data(summary, **fields):
    values = {
        "stop_reason": None,
        "settings": {},
        "history": [],
        "links": [],
        "labels": list("abcdefghi"),
        "feature_vectors": generate_matrix(9, 4),
        "role_vectors": generate_matrix(9, 6),
        "step_factor": generate_matrix(3, 2),
    }
    return ReportData(summary, **values | fields)


@pytest.fixture
def no_rasterization(monkeypatch):
    """Skip the slowest step of each plot."""
    monkeypatch.setattr(charts, "_encode_figure", lambda axes: "data:,")


@pytest.mark.usefixtures("no_rasterization")
@pytest.mark.parametrize(
    ("summary_fields", "stop_reason", "expected_texts"),
    [
        ({"dry_run": True}, None, ["<strong>Yes<", "What would be written", "<bdi>others<"]),
        ({"links_created": None}, "Gate.", ["<strong>No<", "Gate.", "The write was stopped."]),
        (
            {"evaluation": EvaluationMetadata(held_out_count=0), "note": "no ranker"},
            None,
            ["<strong>With care<", "too small to hold out", "have no probability"],
        ),
    ],
)
def test_page_shows_the_state_of_the_run(summary_fields, stop_reason, expected_texts):
    data = build_report_data(build_summary(**summary_fields), stop_reason=stop_reason)
    page, _ = render_report(data)
    assert [text for text in expected_texts if text not in page] == []


def test_page_supports_one_dimensional_reconstruction_and_long_names():
    long_name = "<b>" * 100_000
    data = build_report_data(
        build_summary(evaluation=None, precision_at_n=0.75),
        history=[build_metrics(relationship_count=9990)],
        settings={"query": long_name},
        links=[ReportLink(1, long_name, long_name, 0.125, None, None, [long_name])],
        labels=[long_name] * 9,
        feature_vectors=np.ones((9, 1)),
        role_vectors=np.zeros((9, 2)),
        step_factor=np.zeros((1, 1)),
    )
    page, quality_report = render_report(data)
    assert quality_report.status == "passed"
    assert "Precision@N is 75.0%" in page and ">0.125<" in page and ">+10<" in page
    assert page.count("data:image/png") == 5
    assert "<b>" not in page and len(page) < 250_000
