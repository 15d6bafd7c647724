"""Evaluate link prediction on a DataFrame of edges."""

from tdne_ops.backends.factory import open_cpu_backend
from tdne_ops.config.prediction import PredictionSettings
from tdne_ops.graph.converters import build_snapshot
from tdne_ops.link_prediction.predictor import LinkPredictor


def evaluate_edges(edges, directed):
    with open_cpu_backend(None) as backend:
        snapshot = build_snapshot(edges, directed)
        return LinkPredictor(snapshot, PredictionSettings(), 0, backend).evaluate()
