"""Time three consecutive runs: the first, on an unchanged graph, and with 1% more edges."""

import io
import json
import os
import tempfile
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import cyclopts
import numpy as np

from benchmarks.common import get_peak_megabytes, read_graph, run_in_subprocess
from tdne_ops import cli
from tdne_ops.neo4j.database import Database
from tdne_ops.neo4j.write.loading import load_edges
from tdne_ops.sandbox import Sandbox

ADDED_FRACTION = 0.01
QUERY_COUNT = 200
NEIGHBOR_COUNT = 10
DISTANCE_TOLERANCE = 1e-3  # a float32 score cannot distinguish closer distances


def run_job(flags: list[str]) -> dict[str, Any]:
    """Return the summary of `tdne run`, with the peak memory of this process."""
    with redirect_stdout(io.StringIO()) as output:
        assert cli.main(["run", "--json", *flags]) == 0
    return json.loads(output.getvalue()) | {"peak_megabytes": round(get_peak_megabytes())}


def measure_recall(
    database: Database, property_name: str, candidate_counts: list[int]
) -> dict[int, float]:
    """Return the recall of the property's index, for each number of requested candidates.

    A result counts if it is as near as the last of the exact nearest neighbors.
    """
    read_query = f"MATCH (n:Node) WHERE n.{property_name} IS NOT NULL RETURN n.{property_name}"
    vectors = database.execute_transaction(
        lambda tx: np.array([np.float32(record[0]) for record in tx.run(read_query)]), write=False
    )
    search_query = f"""
        CALL db.index.vector.queryNodes('{property_name}_Node', $count, $vector) YIELD node
        RETURN node.{property_name} AS vector LIMIT {NEIGHBOR_COUNT}"""
    recalls: dict[int, list[float]] = {count: [] for count in candidate_counts}
    for vector in vectors[np.random.default_rng(0).choice(len(vectors), QUERY_COUNT)]:
        exact_distances = np.linalg.norm(vectors - vector, axis=1)
        max_distance = np.partition(exact_distances, NEIGHBOR_COUNT - 1)[NEIGHBOR_COUNT - 1]
        for count in candidate_counts:
            rows = database.read(search_query, count=count, vector=vector.tolist())
            distances = np.linalg.norm(np.array([row["vector"] for row in rows]) - vector, axis=1)
            hit_count = np.sum(distances <= max_distance + DISTANCE_TOLERANCE)
            recalls[count].append(hit_count / NEIGHBOR_COUNT)
    return {count: round(float(np.mean(values)), 3) for count, values in recalls.items()}


def main(graphs: Path, name: str, heap: str = "2g") -> None:
    edges, directed = read_graph(graphs / name)
    is_added = np.random.default_rng(0).random(len(edges)) < ADDED_FRACTION
    new_edges_by_run = {"first": edges[~is_added], "unchanged": None, "1% more": edges[is_added]}
    with (
        Sandbox(heap=heap) as server,
        server.connection.open() as database,
        tempfile.TemporaryDirectory() as runs_path,
    ):
        os.environ |= server.connection.to_environment()
        flags = ["--runs-path", runs_path, "--orientation", "natural" if directed else "undirected"]
        for run_name, new_edges in new_edges_by_run.items():
            if new_edges is not None:
                load_edges(database, new_edges)
            print(run_name, json.dumps(run_in_subprocess(run_job, flags)), flush=True)
        for property_name in ("tdne_features", "tdne_embedding"):
            recalls = measure_recall(database, property_name, [10, 100])
            print(f"recall@{NEIGHBOR_COUNT} of {property_name}", recalls)


if __name__ == "__main__":
    cyclopts.run(main)
