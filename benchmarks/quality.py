"""Quality metrics: micro-F1 of node classification, and precision of predicted links."""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import normalize

SPLIT_COUNT = 3
TRAIN_FRACTION = 0.5


def compute_micro_f1(vectors: pd.DataFrame | None, graph_directory: Path) -> float:
    """Return the mean micro-F1 over random splits, or NaN without `vectors` or a label file.

    Each test node is assigned as many labels as it has, so precision equals recall.
    """
    labels_path = graph_directory / "labels.csv.gz"
    if vectors is None or not labels_path.exists():
        return np.nan
    labels = pd.read_csv(labels_path).query("node in @vectors.index")
    label_table = pd.crosstab(labels["node"], labels["label"])
    inputs = normalize(vectors.loc[label_table.index])
    targets = label_table.to_numpy() > 0
    return float(np.mean([_score_split(inputs, targets, seed) for seed in range(SPLIT_COUNT)]))


def _score_split(inputs: np.ndarray, targets: np.ndarray, seed: int) -> float:
    is_train = np.random.default_rng(seed).random(len(targets)) < TRAIN_FRACTION
    train_targets, test_targets = targets[is_train], targets[~is_train]
    is_trained_label = train_targets.any(axis=0)
    classifier = OneVsRestClassifier(LogisticRegression(alpha=0.1, solver="newton-cholesky"))
    classifier.fit(inputs[is_train], train_targets[:, is_trained_label])
    label_ranks = (-classifier.decision_function(inputs[~is_train])).argsort().argsort()
    is_assigned = label_ranks < test_targets.sum(axis=1, keepdims=True)
    return (is_assigned & test_targets[:, is_trained_label]).sum() / test_targets.sum()


def compute_precision(pairs: np.ndarray, held_out_edges: pd.DataFrame, top_n: int) -> float:
    """Count each unordered pair once, because GDS predicts no direction."""
    predicted_pairs = set(map(frozenset, pairs.tolist()))
    held_out_pairs = set(map(frozenset, held_out_edges.to_numpy().tolist()))
    return len(predicted_pairs & held_out_pairs) / top_n
