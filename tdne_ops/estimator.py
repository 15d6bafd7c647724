"""The scikit-learn estimator."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from tdne_ops.backends.factory import open_backend, open_cpu_backend
from tdne_ops.config.execution import ExecutionSettings
from tdne_ops.config.model import ModelSettings
from tdne_ops.config.prediction import PredictionSettings
from tdne_ops.embedding.alignment import PreviousEmbedding, select_alignment_rows
from tdne_ops.embedding.fit import fit_embedding
from tdne_ops.embedding.model import EmbeddingModel, build_vector_columns
from tdne_ops.errors import InputError
from tdne_ops.graph.converters import build_snapshot
from tdne_ops.graph.snapshot import GraphSnapshot
from tdne_ops.link_prediction.model import LinkModel
from tdne_ops.link_prediction.predictor import LinkPredictor
from tdne_ops.link_prediction.top_k import find_top_indexes
from tdne_ops.storage.model_file import SavedModel, load_model_file, save_model_file
from tdne_ops.storage.model_metadata import ModelParameters

if TYPE_CHECKING:
    from tensorly.cp_tensor import CPTensor


@dataclass(frozen=True)
class _FittedState:
    snapshot: GraphSnapshot
    embedding_model: EmbeddingModel
    link_models: dict[int, LinkModel]  # by random_state, which set_params may change after fit


class TDNE(BaseEstimator):
    """Node embeddings and predicted links, from the tensor of k-step transition matrices.

    Parameters
    ----------
    n_steps : int, default=3
        K, the number of transition steps: 1 to 32.
    rank : int or "auto", default="auto"
        The number of CP components: 1 to 1,024. "auto" derives it from the number of nodes.
    method : {"weighted", "paper"}, default="weighted"
        The degree-weighted decomposition, or the published algorithm.
    directed : bool, default=True
        Whether edges have a direction. An undirected NetworkX graph overrides it.
    random_state : int, default=0
        The random seed. The same graph and seed give the same result.
    n_jobs : int, optional
        The number of threads. The default is one for each available core.
    client : dask.distributed.Client, optional
        Compute on this cluster. `features_` and `factors_` then stay there as Dask arrays.

    References
    ----------
    Hamdi, Filali Boubrahimi and Angryk, "Tensor Decomposition-based Node Embedding", CIKM 2019.

    Examples
    --------
    >>> edges = pd.DataFrame({"source": list("aabbcd"), "target": list("bccdda")})
    >>> model = TDNE().fit(edges)
    >>> list(model.nodes_), model.embedding_.shape, model.features_.shape
    (['a', 'b', 'c', 'd'], (4, 6), (4, 128))
    >>> len(model.predict_links(top_n=2))
    2
    """

    def __init__(
        self,
        n_steps: int = 3,
        rank: int | str = "auto",
        method: str = "weighted",
        directed: bool = True,
        random_state: int = 0,
        n_jobs: int | None = None,
        client: Any = None,
    ) -> None:
        self.n_steps = n_steps
        self.rank = rank
        self.method = method
        self.directed = directed
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.client = client

    def fit(
        self, graph: Any, previous: "TDNE | None" = None, *, nodes: pd.DataFrame | None = None
    ) -> Self:
        """Compute the nodes' vectors. The link ranker is trained later, on first use.

        Parameters
        ----------
        graph : DataFrame, SciPy sparse matrix or NetworkX graph
            A DataFrame has the columns `source` and `target`, and optionally `weight`,
            `relationship_type` and `timestamp`. NetworkX edges may have those three attributes.
            The input is not modified.
        previous : TDNE, optional
            A fitted model to align the vectors with. If the graph has changed little since, the
            fit also uses it as a warm start.
        nodes : DataFrame, optional
            The column `node` holds keys, and the optional column `label` a string or a list of
            strings. Labels constrain the predicted links. A node with no edge is part of the graph.

        Returns
        -------
        TDNE
            This model.

        Raises
        ------
        TDNEError
            If a parameter or the input is invalid, or the fit would not fit in memory.
        """
        settings, execution = self._validate_parameters()
        if not isinstance(previous, TDNE | None):
            raise InputError(f"previous cannot be a {type(previous).__name__}: give a fitted TDNE.")
        previous_embedding = previous._sample_embedding() if previous else None
        snapshot = build_snapshot(graph, bool(self.directed), nodes)
        with open_backend(execution.n_jobs, self.client) as backend:
            model = fit_embedding(snapshot.graph, settings, backend, previous_embedding)
        self._state = _FittedState(snapshot, model, link_models={})
        return self

    @property
    def nodes_(self) -> pd.Index:
        """The sorted keys, in the row order of every array."""
        return self._get_state().snapshot.nodes.keys

    @property
    def embedding_(self) -> np.ndarray:
        """The n × 2K role vectors: the source role at steps 1..K, then the target role."""
        return self._get_state().embedding_model.role_vectors

    @property
    def features_(self) -> np.ndarray:
        """The feature vectors: n unit rows of at most 128 columns, for search and learning."""
        return self._get_accessible_model().feature_vectors

    @property
    def factors_(self) -> "CPTensor":
        """The source, target and step factors, as a tensorly `CPTensor`."""
        from tensorly.cp_tensor import CPTensor  # slow to import, and needed only here

        return CPTensor((None, list(self._get_accessible_model().factors)))

    @property
    def fit_(self) -> float:
        """The fraction of the tensor's squared norm that the factors explain."""
        return self._get_state().embedding_model.explained_variance

    @property
    def n_iter_(self) -> int:
        """The number of ALS iterations."""
        return self._get_state().embedding_model.iteration_count

    def to_frame(self) -> pd.DataFrame:
        """Return both vectors as a table.

        Returns
        -------
        DataFrame
            Indexed by `node`, with the columns `source_1`…, `target_1`… and `feature_0`….

        Examples
        --------
        >>> edges = pd.DataFrame({"source": list("aabbcd"), "target": list("bccdda")})
        >>> list(TDNE(n_steps=1, rank=2).fit(edges).to_frame().columns)
        ['source_1', 'target_1', 'feature_0', 'feature_1']
        """
        columns = build_vector_columns(self.embedding_, self.features_)
        return pd.DataFrame(columns, self.nodes_.rename("node"))

    def most_similar(self, node: Any, top_k: int = 10) -> pd.DataFrame:
        """Find the nearest neighbors of a node by the cosine similarity of `features_`.

        Parameters
        ----------
        node : hashable
            A key in `nodes_`.
        top_k : int, default=10
            The number of neighbors: 1 to 1,000.

        Returns
        -------
        DataFrame
            The columns `node` and `similarity`, by descending similarity.

        Examples
        --------
        >>> edges = pd.DataFrame({"source": list("abxy"), "target": list("bcyz")})
        >>> sorted(TDNE().fit(edges).most_similar("a", top_k=2)["node"])
        ['b', 'c']
        """
        PredictionSettings.from_mapping({"top_k": top_k})
        [row] = self.nodes_.get_indexer(pd.Index([node], tupleize_cols=False))
        if row < 0:
            [example] = self.nodes_[:1].tolist()
            raise InputError(f"There is no node {node!r}. The keys are like {example!r}.")
        similarities = np.asarray(self.features_ @ np.asarray(self.features_[row]))
        similarities[row] = -np.inf
        rows = find_top_indexes(similarities, min(top_k, len(similarities) - 1))
        rows = rows[np.argsort(-similarities[rows], kind="stable")]
        return pd.DataFrame({"node": self.nodes_[rows], "similarity": similarities[rows]})

    def predict_links(
        self, top_n: int | None = None, top_k: int | None = None, threshold: float | None = None
    ) -> pd.DataFrame:
        """Predict the most likely missing links. The first call trains the ranker.

        Parameters
        ----------
        top_n : int, optional
            The maximum number of links. With neither this nor `top_k`, one for every ten edges.
        top_k : int, optional
            The maximum number of links from each node: 1 to 1,000.
        threshold : float, optional
            Keep only links with at least this probability.

        Returns
        -------
        DataFrame
            The columns `source`, `target`, `score`, `probability`, `reason` and `via`, by
            descending score.
        """
        state, seed = self._get_state(), self.random_state
        limits = {"top_n": top_n, "top_k": top_k, "threshold": threshold}
        settings = PredictionSettings.from_mapping(limits)
        with open_backend(self.n_jobs, self.client) as backend:
            link_model = state.link_models.get(seed)
            predictor = LinkPredictor(state.snapshot, settings, seed, backend, link_model)
            links = predictor.predict()
        if predictor.model:
            state.link_models[seed] = predictor.model
        return links.to_frame(self.nodes_)

    def reconstruct(self, top_n: int) -> pd.DataFrame:
        """Find the exact top pairs by the decomposition's score, existing edges included.

        Parameters
        ----------
        top_n : int
            The number of pairs.

        Returns
        -------
        DataFrame
            The columns `source`, `target` and `score`, by descending score.
        """
        snapshot, model = self._get_state().snapshot, self._get_accessible_model()
        settings = PredictionSettings.from_mapping({"top_n": top_n})
        factors = model.factors.to_numpy()
        with open_cpu_backend(self.n_jobs) as backend:
            predictor = LinkPredictor(snapshot, settings, self.random_state, backend)
            return predictor.reconstruct(model.method, factors).to_frame(self.nodes_)

    def save(self, path: str | Path) -> None:
        """Write the graph, the vectors and the ranker, if it is trained, to one file.

        Parameters
        ----------
        path : str or Path
            The file, which is replaced atomically. It is a NumPy archive with no pickled object.
        """
        state = self._get_state()
        settings, execution = self._validate_parameters()
        values = dict(settings, directed=bool(self.directed), n_jobs=execution.n_jobs)
        parameters = ModelParameters.model_validate(values)
        link_model = state.link_models.get(self.random_state)
        saved = SavedModel(parameters, state.snapshot, self._get_accessible_model(), link_model)
        save_model_file(Path(path), saved)

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Read a model that `save` wrote, in this release or an earlier one.

        Parameters
        ----------
        path : str or Path
            The model file.

        Returns
        -------
        TDNE
            A fitted model. If its ranker was saved, `predict_links` does not train again.
        """
        saved = load_model_file(Path(path))
        model = cls(**dict(saved.parameters))
        link_models = {model.random_state: saved.link_model} if saved.link_model else {}
        model._state = _FittedState(saved.snapshot, saved.embedding_model, link_models)
        return model

    def __sklearn_clone__(self) -> Self:
        return type(self)(**self.get_params())  # a client cannot be deep-copied

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_state")

    def _validate_parameters(self) -> tuple[ModelSettings, ExecutionSettings]:
        if not isinstance(self.directed, bool | np.bool_):
            raise InputError(f"directed cannot be {self.directed!r}: give True or False.")
        parameters = self.get_params(deep=False)
        settings = {key: parameters[key] for key in ModelSettings.model_fields}
        execution = {"n_jobs": self.n_jobs}
        return ModelSettings.from_mapping(settings), ExecutionSettings.from_mapping(execution)

    def _get_state(self) -> _FittedState:
        check_is_fitted(self, msg="This TDNE is not fitted yet. Call fit(graph) first.")
        return self._state

    def _get_accessible_model(self) -> EmbeddingModel:
        """Return the embedding model, unless its arrays were on a cluster that is disconnected."""
        model = self._get_state().embedding_model
        if self.client and self.client.status != "running":
            raise InputError("The model's Dask client is closed. Call save before closing it.")
        return model

    def _sample_embedding(self) -> PreviousEmbedding:
        model = self._get_accessible_model()
        sample = np.asarray(model.feature_vectors[select_alignment_rows(len(self.nodes_))])
        return PreviousEmbedding(self.nodes_, sample, model.warm_start)
