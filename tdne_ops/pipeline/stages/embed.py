"""The embed stage: fit the embedding model to a run's graph."""

import logging

from tdne_ops import resources
from tdne_ops.backends.factory import open_backend
from tdne_ops.config.model import ModelSettings
from tdne_ops.config.prediction import PredictionSettings
from tdne_ops.config.stages import Stage
from tdne_ops.embedding.fit import fit_embedding
from tdne_ops.graph.csr import Graph
from tdne_ops.pipeline.alignment import load_previous_embedding
from tdne_ops.pipeline.cache import compute_embed_key, find_cached_run
from tdne_ops.pipeline.stages.tracking import reset_stage, start_stage
from tdne_ops.storage.metadata import EmbedMetadata, ExtractMetadata
from tdne_ops.storage.models import save_embedding_model
from tdne_ops.storage.run import Run
from tdne_ops.storage.snapshot import load_snapshot

log = logging.getLogger(__name__)


def run_embed(run: Run) -> None:
    """Save the vectors and factors of `run`: fitted, or copied from the published run."""
    tracker = start_stage(Stage.EMBED)
    reset_stage(run, Stage.EMBED, prerequisite=Stage.EXTRACT)
    cached_run = find_cached_run(run, compute_embed_key)
    tracker.finish(run, _copy_model(run, cached_run) if cached_run else _fit_model(run))


def _copy_model(run: Run, cached_run: Run) -> EmbedMetadata:
    log.info("embed: the graph is unchanged, so the model of run %s is reused", cached_run.id)
    run.copy_stage(Stage.EMBED, cached_run)
    # The vectors equal the published ones, so they are aligned with them.
    changes = {"cached": True, "aligned": True, "alignment_lost": False}
    return cached_run.read_metadata(EmbedMetadata).model_copy(update=changes)


def _fit_model(run: Run) -> EmbedMetadata:
    job = run.job
    with open_backend(job.n_jobs, job.dask_scheduler) as backend:
        graph = load_snapshot(run).graph
        if backend.capabilities.uses_local_memory:
            _check_job_memory(graph, job.model, job.prediction)
        previous = load_previous_embedding(
            run, graph.nodes, with_warm_start=backend.capabilities.supports_warm_start
        )
        model = fit_embedding(graph, job.model, backend, previous)
        metadata = save_embedding_model(run, model)
    is_aligned = previous is not None
    is_alignment_lost = run.read_metadata(ExtractMetadata).has_predecessor and not is_aligned
    return metadata.model_copy(update={"aligned": is_aligned, "alignment_lost": is_alignment_lost})


def _check_job_memory(graph: Graph, model: ModelSettings, prediction: PredictionSettings) -> None:
    """Include the predict stage, so that no fit is computed for a run that cannot finish."""
    size = resources.GraphSize(graph.node_count, graph.adjacency.nnz)
    link_count = prediction.estimate_link_count(graph.node_count, graph.edge_count)
    resources.check_fit_memory(size, model)
    resources.check_prediction_memory(size, link_count)
