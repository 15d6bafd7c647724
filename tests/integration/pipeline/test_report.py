"""The report of a real run, in an offline browser."""

from pathlib import Path

import pytest

from tdne_ops import TDNEError
from tdne_ops.cli import main
from tests.support.browser import INJECTION_TEXT, open_browser_page
from tests.support.graphs import build_karate_graph, generate_communities


def test_report_works_offline_and_escapes_graph_data(db):
    edges = generate_communities(community_size=10, degree=14)
    db.load_edges(edges[:-1000], INJECTION_TEXT)
    db.query("MATCH (n) SET n.name = $name + toString(n.id)", name=INJECTION_TEXT)
    db.publish_run(name=INJECTION_TEXT)
    db.load_edges(edges[-1000:], INJECTION_TEXT)  # growth of over 20% is a warning
    summary = db.run_job(name=INJECTION_TEXT)
    assert (summary["status"], summary["verdict"]) == ("warning", "With care")
    assert "The number of relationships changed" in summary["warnings"][-1]
    assert main(["report", "--name", INJECTION_TEXT, "-o", "page.html"]) == 0
    with open_browser_page(offline=True) as page:
        request_urls = []
        page.on("request", lambda request: request_urls.append(request.url))
        page.goto(Path("page.html").absolute().as_uri())
        assert len(request_urls) == 1 and page.locator("script").count() == 0
        assert page.inner_text("h1") == page.inner_text("bdi") == INJECTION_TEXT
        top_source_id = db.read_links()[0][0]
        assert page.locator("#links td").nth(1).inner_text() == f"{INJECTION_TEXT}{top_source_id}"
        assert page.inner_text("#verdict strong") == "With care"
        assert page.locator("#verdict li.warning").all_inner_texts() == summary["warnings"]
        assert f"{summary['evaluation']['tdne']['precision']:.1%}" in page.inner_text("#verdict")
        image_widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
        assert len(image_widths) == 6 and min(image_widths) > 0
        assert "+1,000" in page.inner_text("main")
        page.set_viewport_size({"width": 390, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_run_stopped_by_the_quality_gate_gets_a_failed_report(db, capsys):
    db.load_edges(generate_communities(node_count=40, degree=5))
    db.publish_run()
    db.query("MATCH ()-[r:LINK]->() WITH r SKIP 50 DELETE r")
    with pytest.raises(TDNEError, match="quality gate") as error_info:
        db.run_job()
    assert main(["report"]) == 0
    page = Path(capsys.readouterr().out.strip()).read_text()
    assert "<strong>No</strong>" in page
    assert "50 relationships" in str(error_info.value) and "50 relationships" in page


@pytest.mark.parametrize(
    "settings", [{"top_n": 0}, {"rank": 1, "n_steps": 1, "links": "reconstructed"}]
)
def test_report_is_small_with_long_keys_and_degenerate_settings(db, settings):
    db.load_edges(build_karate_graph().map(lambda key: f"{key:04000}"))
    assert Path(db.run_job(**settings)["path"], "report.html").stat().st_size < 500_000
