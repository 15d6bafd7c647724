"""The plugin's registration, and its reports in Airflow's UI in a real browser."""

from urllib.parse import quote

from tests.support.browser import open_browser_page
from tests.support.servers import default_server_only

pytestmark = default_server_only


def log_in(page, password):
    page.goto("/")
    page.locator("input[name=username]").fill("admin")
    page.locator("input[name=password]").fill(password)
    page.keyboard.press("Enter")
    page.get_by_role("link", name="Dags").first.wait_for()


def test_provider_and_plugin_are_registered_once(airflow):
    providers = airflow.get_json("providers")["providers"]
    assert "tdne-ops" in [provider["package_name"] for provider in providers]
    assert [plugin["name"] for plugin in airflow.get_json("plugins")["plugins"]].count("tdne") == 1
    assert not airflow.get_json("plugins/importErrors")["import_errors"]


def test_reports_require_login_and_are_served_only_for_their_dag(karate_db, airflow):
    run = airflow.trigger_dag("tdne_paper").wait_for_success()
    report_url = run.get_report_url("tdne")
    with open_browser_page(base_url=airflow.url) as page:
        for url in (report_url, "/tdne/dags/tdne_paper", "/tdne/dags/~"):
            assert page.goto(url).status == 401
        for url in ("/tdne/docs", "/tdne/openapi.json"):
            assert page.goto(url).status == 404

        log_in(page, airflow.password)
        page.goto("/dags/tdne_paper")
        page.get_by_role("link", name="TDNE runs").click()
        frame = page.frame_locator("iframe")
        frame.get_by_role("link").first.click()
        assert "Can I trust this run?" in frame.locator("#verdict").inner_text()

        page.goto(f"/dags/tdne_paper/runs/{quote(run.id)}/tasks/tdne/details")
        extra_link = page.get_by_role("link", name="TDNE report").first
        assert extra_link.get_attribute("href") == report_url
        page.goto(report_url)
        assert run.get_xcom("tdne")["run"] in page.locator("header").inner_text()

        # A copy of the XCom in another DAG gives no access to the run.
        other_run = airflow.create_run("unrelated")
        xcom = {"key": "tdne_run", "value": run.get_xcom("tdne", "tdne_run")}
        airflow.send_json("POST", f"{other_run.api_path}/taskInstances/no_op/xcomEntries", **xcom)
        other_url = f"/tdne/dags/unrelated/report?run_id={quote(other_run.id)}&task_id=no_op"
        assert page.goto(other_url).status == 404
        page.goto("/tdne/dags/unrelated")
        assert "No report yet" in page.content()
