"""Compare the ranker's MLP with LightGBM: quality on held-out edges, and CPU time on one thread.

All models get the same candidates, features, mined negatives, importance weights and held-out
edges. Each one is evaluated through `LinkPredictor`, as if it were the stored ranker. LightGBM
gets the raw features, because monotonic compression does not affect trees.
"""

import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path

import cyclopts
import lightgbm
import numpy as np
import pandas as pd
import scipy.sparse as sp
from scipy.stats import gmean

from benchmarks.common import read_graph, time_call, warm_up_kernels
from tdne_ops.backends.cpu import CpuBackend
from tdne_ops.backends.factory import open_cpu_backend
from tdne_ops.config.prediction import PredictionSettings
from tdne_ops.graph.converters import build_snapshot
from tdne_ops.graph.snapshot import GraphSnapshot
from tdne_ops.graph.sparse import contains_entries
from tdne_ops.link_prediction.candidates.generator import ScoreFunction
from tdne_ops.link_prediction.candidates.index import build_candidate_index
from tdne_ops.link_prediction.dataset import LinkDataset
from tdne_ops.link_prediction.model import LinkModel
from tdne_ops.link_prediction.predicted_links import PredictedLinks
from tdne_ops.link_prediction.predictor import LinkPredictor
from tdne_ops.link_prediction.ranker.mining import gather_rows, mine_hard_negatives
from tdne_ops.link_prediction.ranker.training import train_ranker
from tdne_ops.link_prediction.training import TrainingExamples, collect_training_examples
from tdne_ops.link_prediction.traversal.limits import SearchLimits

DEFAULT_GRAPHS = (
    "cora",
    "email_eu_core",
    "power_grid",
    "movielens_small",
    "ppi",
    "bitcoin_otc",
    "wiki_vote",
    "lastfm_asia",
    "blogcatalog",
)
HELD_OUT_FRACTION = 0.1
TOP_K = 10
BASELINE_NAME = "MLP"
# LambdaRank's queries are random groups of this many rows. With one query for each source, scores
# are not comparable between sources: on two graphs, precision was at least 12% lower.
QUERY_SIZE = 200

time_cpu = partial(time_call, clock=time.process_time)


@dataclass(frozen=True)
class BoostingOptions:
    """LightGBM's parameters, under its own names."""

    objective: str = "binary"
    num_iterations: int = 150
    num_leaves: int = 31
    learning_rate: float = 0.1
    extra_trees: bool = True  # random thresholds regularize graphs with few held-out edges
    lambda_l2: float = 10
    feature_fraction: float = 0.4
    min_data_in_leaf: int = 40
    max_bin: int = 63
    num_threads: int = 1
    force_col_wise: bool = True  # skips LightGBM's timing test of the two layouts
    verbosity: int = -1


BOOSTING_OPTIONS = {
    "binary, 150 trees": BoostingOptions(),
    "binary, 40 trees": BoostingOptions(
        num_iterations=40, num_leaves=15, learning_rate=0.22, extra_trees=False
    ),
    "lambdarank, 150 trees": BoostingOptions(objective="lambdarank", lambda_l2=1),
}


@dataclass
class TimedScorer:
    """A score function that accumulates its CPU time and its number of rows."""

    score_function: ScoreFunction
    seconds: float = field(default=0, init=False)
    row_count: int = field(default=0, init=False)

    def __call__(self, features: np.ndarray) -> np.ndarray:
        seconds, scores = time_cpu(lambda: self.score_function(features))
        self.seconds += seconds
        self.row_count += len(features)
        return scores


@dataclass(frozen=True)
class Measurement:
    """The results of one model on one graph. Times are CPU seconds."""

    graph: str
    model: str
    precision: float  # among half as many links as there are held-out edges
    recall: float  # in each source's best TOP_K links, averaged over the sources
    training: float  # including hard negative mining
    scoring_per_million: float
    total: float  # collecting the examples, training and predicting; calibration is excluded


def train_mlp(
    examples: TrainingExamples, seed: int, backend: CpuBackend, teacher_count: int
) -> ScoreFunction:
    batches = [batch.features for batch in examples.batches]
    labels, sample_weights = examples.labels, examples.sample_weights
    return train_ranker(batches, labels, sample_weights, teacher_count, seed, backend)


def train_lightgbm(
    examples: TrainingExamples, seed: int, backend: CpuBackend, options: BoostingOptions
) -> ScoreFunction:
    batches = [batch.features for batch in examples.batches]
    rng = np.random.default_rng(seed)  # as in `train_ranker`, so the sample is identical
    sample = mine_hard_negatives(batches, examples.labels, examples.sample_weights, rng, backend)
    features = gather_rows(batches, sample.row_indexes)
    dataset = lightgbm.Dataset(features, sample.labels, weight=sample.importance_weights)
    if options.objective == "lambdarank":
        dataset.set_group(np.bincount(np.arange(len(features)) // QUERY_SIZE))
    booster = lightgbm.train(asdict(options) | {"seed": seed}, dataset)
    return lambda rows: booster.predict(rows, raw_score=True, num_threads=1).astype(np.float32)


def split_graph(directory: Path, seed: int) -> tuple[GraphSnapshot, sp.csr_array, int]:
    """Return the training graph, the held-out pairs between its nodes, and the `top_n` to use."""
    edges, directed = read_graph(directory)
    edges = edges.query("source != target")
    is_held_out = np.random.default_rng(seed).random(len(edges)) < HELD_OUT_FRACTION
    snapshot = build_snapshot(edges[~is_held_out], directed)
    keys = snapshot.nodes.keys
    sources, targets = (keys.get_indexer(column[is_held_out]) for _, column in edges.items())
    is_known = (sources >= 0) & (targets >= 0)
    entries = np.ones(is_known.sum(), bool), (sources[is_known], targets[is_known])
    held_out = sp.csr_array(entries, shape=(len(keys), len(keys)))
    if not directed:
        held_out = held_out.maximum(held_out.T)
    held_out = sp.csr_array(held_out > snapshot.graph.adjacency.astype(bool))
    return snapshot, held_out, int(is_held_out.sum()) // 2


def compute_recall(links: PredictedLinks, held_out: sp.csr_array) -> float:
    is_hit = contains_entries(held_out, links.source, links.target)
    hit_counts = np.bincount(links.source, is_hit, held_out.shape[0])
    max_hit_counts = np.minimum(np.diff(held_out.indptr), TOP_K)
    has_held_out_edge = max_hit_counts > 0
    return float(np.mean(hit_counts[has_held_out_edge] / max_hit_counts[has_held_out_edge]))


def measure_graph(directory: Path, seed: int, backend: CpuBackend) -> Iterator[Measurement]:
    snapshot, held_out, top_n = split_graph(directory, seed)
    dataset = LinkDataset.from_snapshot(snapshot)
    feature_schema = build_candidate_index(dataset, seed, backend).feature_schema
    collection_seconds, examples = time_cpu(
        lambda: collect_training_examples(dataset, seed, backend)
    )

    def predict_links(score_function: ScoreFunction, **limits: int) -> PredictedLinks:
        model = LinkModel(feature_schema, score_function, None)
        return LinkPredictor(snapshot, PredictionSettings(**limits), seed, backend, model).predict()

    teacher_count = SearchLimits.for_node_count(dataset.node_count).teacher_count
    trainers = {BASELINE_NAME: partial(train_mlp, teacher_count=teacher_count)}
    for name, options in BOOSTING_OPTIONS.items():
        trainers[name] = partial(train_lightgbm, options=options)
    for name, train_model in trainers.items():
        training_seconds, score_function = time_cpu(partial(train_model, examples, seed, backend))
        scorer = TimedScorer(score_function)
        prediction_seconds, links = time_cpu(partial(predict_links, scorer, top_n=top_n))
        yield Measurement(
            graph=directory.name,
            model=name,
            precision=contains_entries(held_out, links.source, links.target).sum() / top_n,
            recall=compute_recall(predict_links(score_function, top_k=TOP_K), held_out),
            training=training_seconds,
            scoring_per_million=1e6 * scorer.seconds / scorer.row_count,
            total=collection_seconds + training_seconds + prediction_seconds,
        )


def print_table(table: pd.DataFrame) -> None:
    print(table.round(3).to_string(), end="\n\n", flush=True)


def main(graphs_directory: Path, /, *graph_names: str, seed: int = 0) -> None:
    """Print each measurement, then each model's geometric means and their ratios to the MLP's."""
    warm_up_kernels()
    measurements = []
    with open_cpu_backend(1) as backend:
        for graph_name in graph_names or DEFAULT_GRAPHS:
            graph_measurements = list(measure_graph(graphs_directory / graph_name, seed, backend))
            print_table(pd.DataFrame(graph_measurements).set_index(["graph", "model"]))
            measurements += graph_measurements
    means = pd.DataFrame(measurements).drop(columns="graph").groupby("model", sort=False).agg(gmean)
    print_table(means)
    print_table(means / means.loc[BASELINE_NAME])


if __name__ == "__main__":
    cyclopts.run(main)
