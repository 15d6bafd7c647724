"""The demo: load a small graph, run the nightly DAG on it, and query the results."""

import logging
from pathlib import Path

from rich.console import Console
from rich.table import Table

from tdne_ops.neo4j.connection import Connection
from tdne_ops.neo4j.demo_queries import DEMO_QUERIES
from tdne_ops.neo4j.write.loading import load_edges
from tdne_ops.sandbox.airflow_home import AirflowHome
from tdne_ops.sandbox.server import Sandbox

log = logging.getLogger(__name__)


def load_demo_graph(connection: Connection) -> None:
    """Load the co-appearance graph of the characters of Les Misérables, from NetworkX.

    References
    ----------
    D. E. Knuth. The Stanford GraphBase: A Platform for Combinatorial Computing. 1993.
    """
    import networkx as nx

    edges = nx.to_pandas_edgelist(nx.les_miserables_graph())
    with connection.open() as database:
        load_edges(database, edges, "Character", "APPEARS_WITH", "name")


def run_demo(dags_directory: Path) -> None:
    """Run the DAG `tdne_nightly` of `dags_directory` on a sandbox, and print query results."""
    with Sandbox() as server:
        log.info("Loading the characters of Les Misérables")
        load_demo_graph(server.connection)
        log.info("Running the DAG tdne_nightly through Airflow")
        airflow = AirflowHome(server.home / "airflow", dags_directory, server.connection)
        airflow.run_command("db", "migrate")
        params = '{"orientation": "undirected"}'
        airflow.run_command("dags", "test", "tdne_nightly", "--conf", params)
        _print_query_results(server.connection)


def _print_query_results(connection: Connection) -> None:
    console = Console(markup=False, highlight=False)
    with connection.open() as database:
        for title, query in DEMO_QUERIES.items():
            rows = database.read(query)
            table = Table(*rows[0].keys())
            for row in rows:
                table.add_row(*map(_format_cell, row.values()))
            console.print(f"\n{title}", style="bold")
            console.print(query, style="dim", soft_wrap=True)
            console.print(table)


def _format_cell(value: object) -> str:
    return ", ".join(value) if isinstance(value, list) else str(value)


if __name__ == "__main__":  # the service demo-graph of docker/compose.yaml
    load_demo_graph(Connection.from_environment())
