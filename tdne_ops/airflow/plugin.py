"""The plugin that adds the reports to Airflow's UI."""

from typing import Any

from airflow.plugins_manager import AirflowPlugin

from tdne_ops.airflow.links import URL_PREFIX, get_base_url


class LazyReportApp:
    """An ASGI app that imports the routes on first use: every Airflow process loads plugins."""

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        from tdne_ops.airflow.routes import app

        await app(scope, receive, send)


class TDNEPlugin(AirflowPlugin):
    """Mount the report routes on the API server, and add the tab "TDNE runs" to each DAG."""

    name = "tdne"
    fastapi_apps = [{"app": LazyReportApp(), "url_prefix": URL_PREFIX, "name": "TDNE reports"}]
    external_views = [
        {
            "name": "TDNE runs",
            "href": get_base_url() + "/dags/{DAG_ID}",
            "destination": "dag",
            "url_route": "tdne",
        }
    ]
