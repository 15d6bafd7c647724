"""The predict stage: predict new links, or reconstruct the top pairs."""

from tdne_ops.backends.factory import open_backend, open_cpu_backend
from tdne_ops.config.stages import Stage
from tdne_ops.link_prediction.metrics import UNTRAINED_NOTE
from tdne_ops.link_prediction.predictor import LinkPredictor
from tdne_ops.pipeline.cache import compute_predict_key, find_cached_run
from tdne_ops.pipeline.confirmed_links import count_confirmed_links
from tdne_ops.pipeline.stages.tracking import reset_stage, start_stage
from tdne_ops.storage import schemas
from tdne_ops.storage.metadata import PredictMetadata
from tdne_ops.storage.metrics import EvaluationMetadata
from tdne_ops.storage.models import load_factors, save_link_model
from tdne_ops.storage.run import Run
from tdne_ops.storage.snapshot import load_snapshot


def run_predict(run: Run) -> None:
    """Save the links and the link model of `run`: computed, or copied from the published run."""
    tracker = start_stage(Stage.PREDICT)
    reset_stage(run, Stage.PREDICT, prerequisite=Stage.EMBED)
    if cached_run := find_cached_run(run, compute_predict_key):
        metadata = _copy_links(run, cached_run)
    elif run.job.links == "new":
        metadata = _predict_links(run)
    else:
        metadata = _reconstruct_links(run)
    tracker.finish(run, metadata)


def _copy_links(run: Run, cached_run: Run) -> PredictMetadata:
    run.copy_stage(Stage.PREDICT, cached_run)
    metadata = cached_run.read_metadata(PredictMetadata)
    changes: dict[str, int] = {"cached": True}
    if run.job.links == "new":  # the graph is unchanged, so no link has become an edge
        changes |= {"confirmed_link_count": 0, "previous_link_count": metadata.link_count}
    return metadata.model_copy(update=changes)


def _predict_links(run: Run) -> PredictMetadata:
    job = run.job
    with open_backend(job.n_jobs, job.dask_scheduler) as backend:
        snapshot = load_snapshot(run)
        predictor = LinkPredictor(snapshot, job.prediction, job.random_state, backend)
        links, evaluation = predictor.predict_and_evaluate()
        run.write_table(schemas.LINKS_TABLE, links.to_arrow())
        assert predictor.model is not None
        save_link_model(run, predictor.model)
        counts = count_confirmed_links(run, snapshot.nodes.keys, predictor.contains_edges)
    return PredictMetadata(
        link_count=len(links),
        evaluation=EvaluationMetadata.from_evaluation(evaluation),
        note=None if evaluation.is_trained else UNTRAINED_NOTE,
        confirmed_link_count=counts.confirmed if counts else None,
        previous_link_count=counts.total if counts else None,
    )


def _reconstruct_links(run: Run) -> PredictMetadata:
    job = run.job
    with open_cpu_backend(job.n_jobs) as backend:
        predictor = LinkPredictor(load_snapshot(run), job.prediction, job.random_state, backend)
        links = predictor.reconstruct(job.method, load_factors(run))
    run.write_table(schemas.LINKS_TABLE, links.to_arrow())
    edge_count = predictor.contains_edges(links.source, links.target).sum()
    precision = float(edge_count / max(len(links), 1))
    return PredictMetadata(link_count=len(links), precision_at_n=precision)
