"""Any finite weights give finite, useful results, and non-finite results raise an error."""

import json
from dataclasses import asdict, replace

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tdne_ops import TDNE, TDNEError
from tdne_ops.embedding import fit, whitening
from tdne_ops.graph.weights import MAX_FLOAT
from tdne_ops.storage.model_file import load_model_file
from tests.support.embeddings import assert_valid_model
from tests.support.evaluation import evaluate_edges
from tests.support.graphs import (
    build_edge_frame,
    build_karate_graph,
    generate_communities,
    small_graphs,
)
from tests.support.weights import FINITE_WEIGHTS

# Each maps uniform random numbers in (0, 1) to weights.
DISTRIBUTIONS = {
    "one large outlier": lambda x: np.where(x == x.max(), 1e9, 1),
    "one small outlier": lambda x: np.where(x == x.max(), 1e-80, 1),
    "outliers on both sides": lambda x: np.select([x < 0.02, x > 0.99], [5e-324, MAX_FLOAT], 1),
    "p-values": lambda x: 10 ** (-300 * x),
    "heavy tail": lambda x: x**-2,
    "all tiny": lambda x: np.full(len(x), 5e-324),
    "all huge": lambda x: np.full(len(x), MAX_FLOAT),
}


def assign_weights(edges, distribution):
    uniform = np.random.default_rng(0).random(len(edges))
    return edges.assign(weight=DISTRIBUTIONS[distribution](uniform))


def compute_neighbor_accuracy(model):
    """The fraction of nodes whose nearest neighbor is in their own community."""
    similarity = model.features_ @ model.features_.T
    np.fill_diagonal(similarity, -1)
    community = model.nodes_.to_numpy() // 20
    return np.mean(community[similarity.argmax(axis=1)] == community)


@settings(max_examples=20)
@given(small_graphs(FINITE_WEIGHTS), st.booleans(), st.sampled_from(["weighted", "paper"]))
@example(
    build_edge_frame([*((i, (i + 1) % 9, 1) for i in range(9)), (0, 9, 1e-80)]), True, "weighted"
)
def test_any_finite_weights_give_finite_results(tmp_path_factory, edges, directed, method):
    path = tmp_path_factory.getbasetemp() / "weights.tdne"
    TDNE(method=method, directed=directed).fit(edges).save(path)
    assert_valid_model(loaded := TDNE.load(path))
    assert_valid_model(TDNE(method=method, directed=directed).fit(edges, previous=loaded))
    state = load_model_file(path).embedding_model.warm_start
    json.dumps(state and asdict(state.parameters), allow_nan=False)  # raises on NaN


@pytest.mark.parametrize("directed", [True, False])
@pytest.mark.parametrize("distribution", DISTRIBUTIONS)
def test_extreme_weights_keep_communities_and_warm_starts(distribution, directed):
    edges = assign_weights(generate_communities(node_count=1000), distribution)
    cold = TDNE(directed=directed).fit(edges[2:])
    warm = TDNE(directed=directed).fit(edges, previous=cold)
    assert warm.n_iter_ == 1
    assert min(map(compute_neighbor_accuracy, (cold, warm))) > 0.9
    pairs = warm.reconstruct(1000)
    assert np.mean(pairs.source // 20 == pairs.target // 20) > 0.8


def test_extreme_weights_keep_link_precision():
    def compute_precision(edges):
        evaluation = evaluate_edges(edges, directed=True)
        assert len(evaluation.calibration) == 10 and np.isfinite(evaluation.calibration).all()
        return evaluation.tdne.precision

    edges = generate_communities(node_count=200, degree=30)
    assert compute_precision(assign_weights(edges, "p-values")) > 0.8 * compute_precision(edges)


def test_previous_features_with_nan_cause_cold_fit():
    previous = TDNE().fit(generate_communities())
    expected = previous.features_.copy()
    previous.features_[:] = np.nan
    model = TDNE().fit(generate_communities(), previous=previous)
    assert model.n_iter_ > 1
    np.testing.assert_allclose(model.features_, expected, atol=1e-5)


def test_loading_model_with_nan_raises(tmp_path):
    model = TDNE().fit(build_karate_graph())
    model.features_[3, 5] = np.nan
    model.save(tmp_path / "model")
    with pytest.raises(TDNEError, match=r"1 of 4352 values in the features of .*model are NaN"):
        TDNE.load(tmp_path / "model")


def test_non_finite_features_raise(monkeypatch):
    options = replace(whitening.WHITENING_OPTIONS, degree_weight=np.nan)
    monkeypatch.setattr(whitening, "WHITENING_OPTIONS", options)
    with pytest.raises(TDNEError, match="features are NaN or infinite"):
        TDNE().fit(build_karate_graph())


def test_non_finite_role_vectors_raise(monkeypatch):
    monkeypatch.setattr(fit, "compute_role_vectors", lambda *_: np.full((34, 6), np.inf))
    with pytest.raises(TDNEError, match="204 of 204 values in embedding"):
        TDNE().fit(build_karate_graph())


def test_non_finite_factors_raise_in_reconstruction():
    model = TDNE().fit(build_karate_graph())
    model.factors_.factors[0][0] = np.nan
    with pytest.raises(TDNEError, match="factors are NaN"):
        model.reconstruct(5)
