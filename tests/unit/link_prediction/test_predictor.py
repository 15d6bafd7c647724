from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tdne_ops import TDNEError
from tdne_ops.backends.factory import open_cpu_backend
from tdne_ops.config.prediction import PredictionSettings
from tdne_ops.graph.converters import build_snapshot
from tdne_ops.graph.weights import MAX_FLOAT
from tdne_ops.link_prediction.calibration import Calibrator
from tdne_ops.link_prediction.features.schema import FeatureSchema
from tdne_ops.link_prediction.predictor import LinkPredictor
from tests.support.graphs import build_edge_frame, build_karate_graph, list_pairs, small_graphs


def predict(edges, directed=True, model=None, **settings):
    """Return the links as a DataFrame, and the model that ranked them."""
    snapshot = build_snapshot(edges, directed)
    with open_cpu_backend(1) as backend:
        predictor = LinkPredictor(snapshot, PredictionSettings(**settings), 0, backend, model)
        return predictor.predict().to_frame(snapshot.nodes.keys), predictor.model


@given(
    small_graphs(), st.booleans(), st.none() | st.integers(0, 200), st.none() | st.integers(1, 12)
)
def test_links_are_new_distinct_and_fill_limits(edges, directed, top_n, top_k):
    edges = edges[edges.source != edges.target]
    edges = build_edge_frame([(0, 1)]) if edges.empty else edges
    graph = nx.from_pandas_edgelist(edges, create_using=nx.DiGraph if directed else nx.Graph)
    links, _ = predict(edges, directed, top_n=top_n, top_k=top_k)
    complement = nx.complement(graph)
    pairs = list_pairs(links)
    assert [pair for pair in pairs if not complement.has_edge(*pair)] == []
    assert len(set(map(tuple if directed or top_k else frozenset, pairs))) == len(links)
    assert links.score.is_monotonic_decreasing

    if top_k:
        possible_count = sum(min(len(complement[node]), top_k) for node in complement)
        default_count = possible_count
    else:
        possible_count, default_count = len(complement.edges), max(1, len(graph.edges) // 10)
    assert len(links) == min(possible_count, default_count if top_n is None else top_n)


def test_small_graph_has_no_probabilities_and_logs_warning(caplog):
    links, model = predict(build_karate_graph(), directed=False)
    clubs = nx.get_node_attributes(nx.karate_club_graph(), "club")
    assert sum(clubs[source] == clubs[target] for source, target in list_pairs(links)) >= 5
    assert links.probability.isna().all()
    assert (model.ranker, model.calibrator) == (None, None)
    assert "too few edges to learn from" in caplog.text


def test_given_model_is_used_only_if_its_features_are_current():
    _, model = predict(build_karate_graph())
    assert predict(build_karate_graph(), model=model)[1] is model
    outdated = replace(model, feature_schema=FeatureSchema(model.feature_schema.groups[1:]))
    assert predict(build_karate_graph(), model=outdated)[1].feature_schema == model.feature_schema


def test_weights_that_overflow_across_types_give_finite_scores():
    karate = build_karate_graph()
    edges = pd.concat([karate.assign(relationship_type=name, weight=MAX_FLOAT) for name in "AB"])
    links, _ = predict(edges, top_n=5, target_relationship_type="A")
    np.testing.assert_allclose(links.score, predict(karate, top_n=5)[0].score, rtol=1e-4)


def test_non_finite_scores_raise():
    _, model = predict(build_karate_graph())
    model = replace(model, ranker=lambda features: np.full(len(features), np.nan))
    with pytest.raises(TDNEError, match="link scores are NaN"):
        predict(build_karate_graph(), model=model)


def test_non_finite_probabilities_raise():
    _, model = predict(build_karate_graph())
    calibrator = Calibrator(np.empty(0), np.full(2, np.nan), 0.0, np.zeros((2, 1)))
    with pytest.raises(TDNEError, match="link probabilities are NaN"):
        predict(build_karate_graph(), model=replace(model, calibrator=calibrator))
