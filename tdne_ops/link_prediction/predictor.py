"""The entry point of link prediction, for Python, the file commands and the pipeline."""

import logging
from typing import Any

import numpy as np

from tdne_ops.backends.base import ArrayBackend
from tdne_ops.backends.cpu import CpuBackend
from tdne_ops.config.prediction import PredictionSettings
from tdne_ops.decomposition.factors import CPFactors
from tdne_ops.graph.snapshot import GraphSnapshot
from tdne_ops.link_prediction import tasks
from tdne_ops.link_prediction.candidates.index import build_candidate_index
from tdne_ops.link_prediction.dataset import LinkDataset
from tdne_ops.link_prediction.evaluation import evaluate_split
from tdne_ops.link_prediction.features.node_columns import build_node_schema
from tdne_ops.link_prediction.features.pairs import build_feature_schema
from tdne_ops.link_prediction.metrics import UNTRAINED_NOTE, Evaluation
from tdne_ops.link_prediction.model import LinkModel
from tdne_ops.link_prediction.predicted_links import PredictedLinks
from tdne_ops.link_prediction.reconstruction import reconstruct_pairs
from tdne_ops.link_prediction.splits import split_by_time, split_randomly
from tdne_ops.link_prediction.training import train_on_dataset
from tdne_ops.resources import GraphSize, check_prediction_memory

log = logging.getLogger(__name__)


class LinkPredictor:
    """Predicts, evaluates and reconstructs the links of one graph.

    Parameters
    ----------
    snapshot : GraphSnapshot
        The graph.
    settings : PredictionSettings
        Which links to predict, and how many.
    random_state : int
        The seed of the folds, the samples and the ranker.
    backend : ArrayBackend
        Where to compute. `evaluate` and `reconstruct` need a `CpuBackend`.
    model : LinkModel, optional
        A model that was trained on this graph. It is ignored if its features differ from those
        that this release computes.

    Attributes
    ----------
    dataset : LinkDataset
    model : LinkModel or None
        None until a prediction has trained it.

    Raises
    ------
    InputError
        If `settings` allow no link, or the links would not fit in memory.
    """

    def __init__(
        self,
        snapshot: GraphSnapshot,
        settings: PredictionSettings,
        random_state: int,
        backend: ArrayBackend,
        model: LinkModel | None = None,
    ) -> None:
        self.dataset = LinkDataset.from_snapshot(snapshot, settings)
        self.model = model if model and self._has_current_features(model) else None
        self._snapshot = snapshot
        self._settings = settings
        self._seed = random_state
        self._backend = backend
        edge_count = self.dataset.target_edges.edge_count
        self._limits = settings.resolve_limits(edge_count)
        if backend.capabilities.uses_local_memory:
            size = GraphSize(self.dataset.node_count, self.dataset.graph.adjacency.nnz)
            check_prediction_memory(size, settings.estimate_link_count(size.node_count, edge_count))

    def predict(self) -> PredictedLinks:
        """Return the most likely missing links. If there is no `model`, train it on all edges."""
        if self.model:
            return self._predict_links(training=None)
        return self._predict_links(self._submit_on_dataset(tasks.train_on_all_edges))

    def predict_and_evaluate(self) -> tuple[PredictedLinks, Evaluation]:
        """Train a new `model` without a random fold, evaluate it there, and predict with it.

        One training serves both purposes, and the ranker that is measured is the one that is used.
        """
        training = self._submit_on_dataset(tasks.train_and_evaluate)
        links = self._predict_links(training)
        return links, self._backend.executor.gather(training).evaluation

    def evaluate(self, by_time: bool = False) -> Evaluation:
        """Train a separate ranker without some edges, and measure it on them.

        Parameters
        ----------
        by_time : bool, optional
            Hold out the latest tenth of the edges by timestamp, and not a random tenth.
        """
        backend = self._get_cpu_backend()
        if by_time:
            split = split_by_time(self.dataset, self._snapshot, self._settings)
        else:
            split = split_randomly(self.dataset, self._seed)
        training = train_on_dataset(split.train, self._seed, backend)
        return evaluate_split(split, training, self._seed, backend)

    def reconstruct(self, method: str, factors: CPFactors) -> PredictedLinks:
        """Return the exact top pairs by a decomposition's scores, existing edges included.

        Parameters
        ----------
        method : {"weighted", "paper"}
            The method that computed `factors`.
        factors : CPFactors
            The decomposition of this graph, in local memory.
        """
        backend = self._get_cpu_backend()
        pairs = reconstruct_pairs(self.dataset, method, factors, self._limits, backend)
        return PredictedLinks(*pairs)

    def contains_edges(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Return a Boolean mask: whether each pair of rows is an edge of the predicted type."""
        return self.dataset.is_target_edge(sources, targets)

    def _predict_links(self, training: Any) -> PredictedLinks:
        """`training` is the executor's handle of a `TrainingOutcome`, or None to use `model`."""
        executor = self._backend.executor
        index = self._submit_on_dataset(build_candidate_index)
        if training is None:
            model = executor.broadcast(self.model)
        else:
            model = executor.submit(tasks.calibrate_model, training, index)

        partition_count = 0 if self._limits.top_n == 0 else executor.partition_count
        partitions = [
            executor.submit(tasks.rank_partition, index, model, self._limits, i, partition_count)
            for i in range(partition_count)
        ]
        threshold = self._settings.threshold
        links = executor.submit(
            tasks.select_links, index, model, self._limits, partitions, threshold
        )

        self.model = executor.gather(model)
        if not self.model.ranker:
            consequence = ", so threshold keeps none" if threshold else ""
            log.warning("The graph has %s%s", UNTRAINED_NOTE, consequence)
        return executor.gather(links)

    def _submit_on_dataset(self, function: Any) -> Any:
        executor = self._backend.executor
        return executor.submit(function, executor.broadcast(self.dataset), self._seed)

    def _has_current_features(self, model: LinkModel) -> bool:
        has_context_edges = self.dataset.context_edges.nnz > 0
        node_schema = build_node_schema(self.dataset.target_edges.directed, has_context_edges)
        return model.feature_schema.feature_names == build_feature_schema(node_schema).feature_names

    def _get_cpu_backend(self) -> CpuBackend:
        if not isinstance(self._backend, CpuBackend):
            raise TypeError("evaluate and reconstruct need a CpuBackend.")
        return self._backend
