"""Compare reading a graph and writing its vectors with row-by-row use of the driver."""

from pathlib import Path
from statistics import median

import cyclopts
import numpy as np

from benchmarks import common
from benchmarks.common import time_call
from tdne_ops import Job
from tdne_ops.batching import split_batches
from tdne_ops.neo4j.connection import Connection
from tdne_ops.neo4j.database import Database
from tdne_ops.neo4j.nodes import NodeReferences
from tdne_ops.neo4j.read.projection import resolve_projection
from tdne_ops.neo4j.read.snapshot import ExtractedGraph, read_graph
from tdne_ops.neo4j.write.executor import open_executor
from tdne_ops.neo4j.write.loading import load_edges
from tdne_ops.neo4j.write.mode import WriteMode
from tdne_ops.neo4j.write.vector_comparison import VectorSpec
from tdne_ops.neo4j.write.vectors import BATCH_SIZE, write_vector_property
from tdne_ops.sandbox import Sandbox

DIMENSION = 128
READ_COUNT = 5


def read_baseline(connection: Connection) -> int:
    """Read one row for each relationship, and return their number."""
    with connection.open_driver() as driver, driver.session() as session:
        result = session.run("MATCH (source)-[]->(target) RETURN id(source), id(target)")
        return len([(source, target) for source, target in result])


def read_with_tdne(database: Database) -> ExtractedGraph:
    job = Job()
    projection = resolve_projection(database, job.source, job.prediction, job.output, {})
    return read_graph(database, job.source, projection)


def write_baseline(connection: Connection, nodes: NodeReferences, vectors: np.ndarray) -> None:
    """Write the vectors with one map parameter for each node."""
    query = """UNWIND $rows AS row MATCH (n) WHERE elementId(n) = row.id
        CALL db.create.setNodeVectorProperty(n, 'baseline', row.vector)"""
    with connection.open_driver() as driver:
        for batch in split_batches(np.arange(len(vectors)), BATCH_SIZE):
            pairs = zip(nodes.get_element_ids(batch), vectors[batch].tolist(), strict=True)
            rows = [{"id": element_id, "vector": vector} for element_id, vector in pairs]
            driver.execute_query(query, rows=rows)


def write_with_tdne(database: Database, nodes: NodeReferences, vectors: np.ndarray) -> None:
    spec = VectorSpec("tdne_features", DIMENSION, "cosine", tolerance=0.1)
    with open_executor(database, "benchmark", WriteMode.APPLY) as executor:
        write_vector_property(executor, nodes, spec, vectors, existing_properties=[])


def print_comparison(operation: str, seconds: float, baseline_seconds: float) -> None:
    speedup = baseline_seconds / seconds
    print(
        f"{operation}: {seconds:.2f} s, baseline {baseline_seconds:.1f} s, speedup {speedup:.1f}",
        flush=True,
    )


def main(graphs: Path, name: str = "cnr_2000", keyless: bool = False, types: int = 1) -> None:
    """Time the read and the write.

    Parameters
    ----------
    graphs
        The directory of the public graphs.
    name
        The graph to load.
    keyless
        Drop the uniqueness constraint, so that relationships identify the nodes.
    types
        Distribute the edges over this many relationship types.
    """
    edges, _ = common.read_graph(graphs / name)
    with Sandbox() as server, server.connection.open() as database:
        for index in range(types):
            load_edges(database, edges[index::types], relationship_type=f"LINK_{index}")
        if keyless:
            database.write(f"DROP CONSTRAINT {database.read('SHOW CONSTRAINTS')[0]['name']}")

        baseline_seconds, edge_count = time_call(lambda: read_baseline(server.connection))
        durations = []
        for _ in range(READ_COUNT):
            seconds, graph = time_call(lambda: read_with_tdne(database))
            durations.append(seconds)
        assert len(graph.edges) == edge_count
        print("read times:", *(f"{seconds:.2f}" for seconds in durations))
        print_comparison("read", median(durations), baseline_seconds)

        nodes = graph.nodes
        vectors = np.random.default_rng(0).random((len(nodes), DIMENSION), np.float32)
        baseline_seconds, _ = time_call(lambda: write_baseline(server.connection, nodes, vectors))
        seconds, _ = time_call(lambda: write_with_tdne(database, nodes, vectors))
        print_comparison("write", seconds, baseline_seconds)


if __name__ == "__main__":
    cyclopts.run(main)
