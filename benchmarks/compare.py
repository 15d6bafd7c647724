"""Compare time, peak memory and quality with other libraries, on the same graphs and cores."""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

import cyclopts
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import tdne_ops
from benchmarks import gds
from benchmarks.common import (
    get_peak_megabytes,
    read_graph,
    run_in_subprocess,
    run_peer,
    time_call,
    warm_up_kernels,
)
from benchmarks.quality import compute_micro_f1, compute_precision
from tdne_ops import TDNE
from tdne_ops.graph.converters import build_snapshot
from tdne_ops.neo4j.database import Database
from tdne_ops.neo4j.write.loading import load_edges
from tdne_ops.sandbox import Sandbox

GraphNames = Annotated[tuple[str, ...], cyclopts.Parameter(consume_multiple=True)]

EMBEDDING_GRAPHS = (
    "email_eu_core",
    "cora",
    "ppi",
    "lastfm_asia",
    "movielens_small",
    "blogcatalog",
    "cnr_2000",
)
LINK_GRAPHS = (
    "cora",
    "power_grid",
    "email_eu_core",
    "lastfm_asia",
    "bitcoin_otc",
    "ppi",
    "movielens_small",
    "wiki_vote",
    "blogcatalog",
)
LARGE_EDGE_COUNT = 10**6  # from this size, node2vec takes hours, and only time is measured
RANK = 128
NEW_EDGE_FRACTION = 0.01  # the edges that the previous model of a warm start lacks
HELD_OUT_FRACTION = 0.1
DELETE_BATCH_SIZE = 100_000


@dataclass(frozen=True)
class Measurement:
    """The results of one method on one graph."""

    graph: str
    method: str
    seconds: float
    quality: float  # micro-F1 for embeddings, precision for links; NaN if not measured
    details: dict[str, float] = field(default_factory=dict)  # further seconds and megabytes

    def format_text(self) -> str:
        values = {"seconds": self.seconds, "quality": self.quality} | self.details
        fields = (f"{name}={value:.4g}" for name, value in values.items())
        return " ".join([self.graph, self.method, *fields])


def measure_tdne_embedding(directory: Path) -> Measurement:
    """Run this in a subprocess, because it reads the peak memory."""
    edges, directed = read_graph(directory)
    warm_up_kernels()
    seconds, model = time_call(lambda: TDNE(rank=RANK, directed=directed).fit(edges))
    details = {"megabytes": get_peak_megabytes()}
    details["predict_seconds"] = time_call(model.predict_links)[0]
    details["predict_megabytes"] = get_peak_megabytes()
    is_large = len(edges) >= LARGE_EDGE_COUNT
    vectors = None if is_large else pd.DataFrame(model.features_, model.nodes_)

    is_new = np.random.default_rng(0).random(len(edges)) < NEW_EDGE_FRACTION
    previous = model.fit(edges[~is_new])
    details["warm_start_seconds"], _ = time_call(
        lambda: TDNE(rank=RANK, directed=directed).fit(edges, previous=previous)
    )
    quality = compute_micro_f1(vectors, directory)
    return Measurement(directory.name, "tdne-ops", seconds, quality, details)


def measure_embeddings(directory: Path, database: Database) -> Iterator[Measurement]:
    yield run_in_subprocess(measure_tdne_embedding, directory)

    edges, _ = read_graph(directory)
    is_large = len(edges) >= LARGE_EDGE_COUNT
    graph = build_snapshot(edges, directed=False).graph
    for method in ["ProNE"] if is_large else ["ProNE", "node2vec"]:
        seconds, megabytes, vectors = run_peer(method.lower(), graph.adjacency.sign())
        quality = compute_micro_f1(pd.DataFrame(vectors, graph.nodes), directory)
        yield Measurement(directory.name, method, seconds, quality, {"megabytes": megabytes})

    def measure_gds(algorithm: str, configuration: dict) -> Measurement:
        seconds, vectors = gds.compute_embedding(
            database, algorithm, configuration, fetches_vectors=not is_large
        )
        quality = compute_micro_f1(vectors, directory)
        return Measurement(directory.name, f"GDS {algorithm}", seconds, quality)

    replace_graph(database, edges)
    # The default is repeated, so that its time does not include the JVM's warmup.
    configurations = [{}] * 3 if is_large else [{}, *gds.FAST_RP_CONFIGURATIONS]
    trials = [measure_gds("fastRP", configuration) for configuration in configurations]
    yield min(trials, key=lambda trial: (-np.nan_to_num(trial.quality), trial.seconds))
    if not is_large:
        yield measure_gds("node2vec", {})


def measure_links(directory: Path, server: Sandbox, database: Database) -> Iterator[Measurement]:
    edges, directed = read_graph(directory)
    is_held_out = np.random.default_rng(0).random(len(edges)) < HELD_OUT_FRACTION
    top_n = int(is_held_out.sum()) // 2
    replace_graph(database, edges[~is_held_out])
    for model in ("linear", "forest"):
        seconds, pairs = gds.predict_links(database, top_n, uses_random_forest=model == "forest")
        precision = compute_precision(pairs, edges[is_held_out], top_n)
        yield Measurement(directory.name, f"GDS links, {model}", seconds, precision)

    orientation = "natural" if directed else "undirected"
    with server.connection.open_driver() as driver, tempfile.TemporaryDirectory() as runs_path:
        job = {"top_n": top_n, "orientation": orientation, "runs_path": runs_path}
        seconds, summary = time_call(lambda: tdne_ops.run(driver, vector_indexes=False, **job))
    rows = database.read(
        "MATCH (source)-[:TDNE_PREDICTED]->(target) RETURN [source.id, target.id] AS pair"
    )
    pairs = np.array([row["pair"] for row in rows])
    precision = compute_precision(pairs, edges[is_held_out], top_n)
    yield Measurement(directory.name, "tdne-ops job", seconds, precision, summary["seconds"])


def replace_graph(database: Database, edges: pd.DataFrame) -> None:
    """Delete all relationships and nodes in batches, and load `edges`."""
    for pattern, clause in (("()-[entity]->()", "DELETE"), ("(entity)", "DETACH DELETE")):
        query = f"""MATCH {pattern} WITH entity LIMIT {DELETE_BATCH_SIZE}
            {clause} entity RETURN count(*) AS deleted_count"""
        while database.write(query)[0]["deleted_count"]:
            pass
    load_edges(database, edges)


def plot_comparison(
    embedding_results: list[Measurement], link_results: list[Measurement], path: Path
) -> None:
    """Plot quality against time. Micro-F1 is relative to that of tdne-ops on the same graph."""
    figure, panels = plt.subplots(1, 2, figsize=(11, 4.6), layout="constrained")
    results_by_title = {
        "Vectors: micro-F1 minus that of tdne-ops": embedding_results,
        "Links: precision": link_results,
    }
    for axes, (title, results) in zip(panels, results_by_title.items(), strict=True):
        table = pd.DataFrame(results).dropna(subset="quality")
        baselines = table.query("method == 'tdne-ops'").set_index("graph")["quality"]
        table["quality"] -= table["graph"].map(baselines).fillna(0)
        for method, rows in table.groupby("method", sort=False):
            style = {"color": "black", "marker": "*", "s": 110} if "tdne" in method else {}
            axes.scatter(rows["seconds"], rows["quality"], label=method, **style)
        axes.set(title=title, xscale="log", xlabel="seconds (one point per graph)")
        axes.grid(alpha=0.3)
        axes.legend()
    figure.savefig(path, dpi=100)


def main(
    graphs_directory: Path,
    *,
    embedding_graphs: GraphNames = EMBEDDING_GRAPHS,
    link_graphs: GraphNames = LINK_GRAPHS,
    plot: Path = Path("docs/images/peers.png"),
) -> None:
    """Print one line for each graph and method, and save a scatter plot to `plot`."""
    embedding_results, link_results = [], []
    with gds.GdsSandbox() as server, server.connection.open() as database:
        list(measure_links(graphs_directory / "cora", server, database))  # warms up both JITs
        for name in link_graphs:
            for result in measure_links(graphs_directory / name, server, database):
                print(result.format_text(), flush=True)
                link_results.append(result)
        for name in embedding_graphs:
            for result in measure_embeddings(graphs_directory / name, database):
                print(result.format_text(), flush=True)
                embedding_results.append(result)
    plot_comparison(embedding_results, link_results, plot)


if __name__ == "__main__":
    cyclopts.run(main)
