"""Compute the tables that `tdne embed` and `tdne predict` write."""

from collections.abc import Iterator

import pyarrow as pa

from tdne_ops.backends.factory import open_backend, open_cpu_backend
from tdne_ops.batching import split_slices
from tdne_ops.config.execution import ExecutionSettings
from tdne_ops.config.model import ModelSettings
from tdne_ops.config.prediction import PredictionSettings
from tdne_ops.embedding.fit import fit_embedding, fit_factors
from tdne_ops.embedding.model import build_vector_columns
from tdne_ops.graph.csr import Graph
from tdne_ops.graph.snapshot import GraphSnapshot
from tdne_ops.link_prediction.predicted_links import replace_indexes_with_keys
from tdne_ops.link_prediction.predictor import LinkPredictor
from tdne_ops.progress import start_step, track_progress

VECTOR_BATCH_SIZE = 2**16  # rows


def generate_vector_tables(
    graph: Graph, settings: ModelSettings, execution: ExecutionSettings
) -> Iterator[pa.Table]:
    """Fit the embedding, and yield the nodes' keys and vectors in batches."""
    start_step("embed")
    # The backend stays open during the iteration, because the vectors may be on a Dask cluster.
    with open_backend(execution.n_jobs, execution.dask_scheduler) as backend:
        model = fit_embedding(graph, settings, backend)
        batches = split_slices(graph.node_count, VECTOR_BATCH_SIZE)
        for rows in track_progress("write the vectors", batches, len(batches)):
            columns = build_vector_columns(model.role_vectors[rows], model.feature_vectors[rows])
            yield pa.table({"node": graph.nodes[rows].array, **columns})


def compute_link_table(
    snapshot: GraphSnapshot,
    settings: ModelSettings,
    prediction: PredictionSettings,
    execution: ExecutionSettings,
) -> pa.Table:
    """Return the new or the reconstructed links, with the nodes' keys."""
    start_step("predict")
    if prediction.links == "new":
        with open_backend(execution.n_jobs, execution.dask_scheduler) as backend:
            links = LinkPredictor(snapshot, prediction, settings.random_state, backend).predict()
    else:
        with open_cpu_backend(execution.n_jobs) as cpu_backend:
            predictor = LinkPredictor(snapshot, prediction, settings.random_state, cpu_backend)
            factors = fit_factors(snapshot.graph, settings, cpu_backend)
            links = predictor.reconstruct(settings.method, factors)
    return replace_indexes_with_keys(links.to_arrow(), pa.array(snapshot.nodes.keys.array))
