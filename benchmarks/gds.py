"""Run Neo4j's Graph Data Science (GDS) plugin in a sandbox."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import jgo
import numpy as np
import pandas as pd
from joblib import cpu_count

from benchmarks.common import time_call
from tdne_ops.neo4j.database import Database, Row, run_query
from tdne_ops.sandbox import Sandbox

VERSION = "2.13.9"
ARTIFACTS = (
    "proc",
    "proc-sysinfo",
    "opengds-extension",
    "open-model-catalog",
    "open-write-services",
)
QUERY_TIMEOUT = 3600  # seconds
PIPELINE_NAMESPACE = "gds.beta.pipeline.linkPrediction"
EMBEDDING_CONFIGURATION = {"embeddingDimension": 128, "randomSeed": 0, "mutateProperty": "vector"}
# The default is first. Each graph reports the best configuration, and the time of that one alone.
FAST_RP_CONFIGURATIONS = [
    {},
    {"normalizationStrength": -0.5},
    {"normalizationStrength": -0.5, "iterationWeights": [0, 0, 1, 4]},
]


class GdsSandbox(Sandbox):
    """A sandbox with the GDS plugin, which is downloaded from Maven Central."""

    def __init__(self) -> None:
        super().__init__(heap="6g", settings={"dbms.security.procedures.unrestricted": "gds.*"})

    def start(self) -> None:
        plugins_directory = self.home / "plugins"
        plugins_directory.mkdir()
        server_artifacts = set(map(_get_artifact_name, self.get_class_path()))
        endpoint = "+".join(f"org.neo4j.gds:{artifact}:{VERSION}" for artifact in ARTIFACTS)
        for jar_path in jgo.build(endpoint).all_jars:
            is_gds = jar_path.name.endswith(f"-{VERSION}.jar")
            if is_gds or _get_artifact_name(jar_path) not in server_artifacts:
                shutil.copy(jar_path, plugins_directory)
        super().start()


def compute_embedding(
    database: Database, algorithm: str, configuration: dict[str, Any], *, fetches_vectors: bool
) -> tuple[float, pd.DataFrame | None]:
    """Return the compute time in seconds, which excludes the projection, and the vectors by key."""
    configuration = EMBEDDING_CONFIGURATION | configuration | {"concurrency": cpu_count()}
    stream_query = """CALL gds.graph.nodeProperty.stream('graph', 'vector')
        YIELD nodeId, propertyValue
        RETURN gds.util.asNode(nodeId).id AS key, propertyValue AS vector"""
    vectors = None
    with _project_graph(database):
        procedure = f"gds.{algorithm}.mutate('graph', $configuration)"
        [statistics] = _execute_query(database, f"CALL {procedure}", configuration=configuration)
        if fetches_vectors:
            rows = _execute_query(database, stream_query)
            vectors = pd.DataFrame([row["vector"] for row in rows], [row["key"] for row in rows])
    return statistics["computeMillis"] / 1000, vectors


def predict_links(
    database: Database, top_n: int, *, uses_random_forest: bool
) -> tuple[float, np.ndarray]:
    """Return the seconds to project, train and predict, and the pairs of keys. Nothing is written.

    Degree as a feature, a normalized FastRP and more negative samples did not raise the precision.
    """
    concurrency = {"concurrency": cpu_count()}
    steps: list[tuple[str, dict[str, Any]]] = [
        ("create('pipeline')", {}),
        ("addNodeProperty('pipeline', 'fastRP', $configuration)", EMBEDDING_CONFIGURATION),
        ("addFeature('pipeline', 'hadamard', $configuration)", {"nodeProperties": ["vector"]}),
        ("addFeature('pipeline', 'cosine', $configuration)", {"nodeProperties": ["vector"]}),
        ("addLogisticRegression('pipeline', $configuration)", {}),
    ]
    if uses_random_forest:
        steps.append(("addRandomForest('pipeline', $configuration)", {"numberOfDecisionTrees": 20}))
    training = {
        "pipeline": "pipeline",
        "modelName": "model",
        "targetRelationshipType": "LINK",
        "randomSeed": 0,
    }
    steps.append(("train('graph', $configuration)", training | concurrency))
    prediction = {"modelName": "model", "topN": top_n} | concurrency
    stream_query = f"""CALL {PIPELINE_NAMESPACE}.predict.stream('graph', $configuration)
        YIELD node1, node2
        RETURN [gds.util.asNode(node1).id, gds.util.asNode(node2).id] AS pair"""

    def run_pipeline() -> np.ndarray:
        with _project_graph(database):
            for procedure, configuration in steps:
                query = f"CALL {PIPELINE_NAMESPACE}.{procedure}"
                _execute_query(database, query, configuration=configuration)
            rows = _execute_query(database, stream_query, configuration=prediction)
        return np.array([row["pair"] for row in rows])

    seconds, pairs = time_call(run_pipeline)
    _execute_query(database, "CALL gds.model.drop('model')")
    _execute_query(database, "CALL gds.pipeline.drop('pipeline')")
    return seconds, pairs


@contextmanager
def _project_graph(database: Database) -> Iterator[None]:
    """Project without direction, which link prediction requires and the embeddings benefit from."""
    relationships = "{LINK: {orientation: 'UNDIRECTED'}}"
    _execute_query(database, f"CALL gds.graph.project('graph', 'Node', {relationships})")
    yield
    _execute_query(database, "CALL gds.graph.drop('graph') YIELD graphName RETURN graphName")


def _execute_query(database: Database, query: str, **parameters: Any) -> list[Row]:
    return database.execute_transaction(
        lambda tx: run_query(tx, query, **parameters), write=True, timeout=QUERY_TIMEOUT
    )


def _get_artifact_name(jar_path: str | Path) -> str:
    return Path(jar_path).name.rpartition("-")[0]
