"""The fit against the dense tensor, and the conditions for a warm fit."""

import logging
from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp

from tdne_ops.backends.cpu import CpuBackend
from tdne_ops.config.model import ModelSettings
from tdne_ops.embedding.alignment import PreviousEmbedding
from tdne_ops.embedding.fit import fit_embedding, fit_factors
from tests.support.graphs import build_karate_graph
from tests.support.tensors import (
    build_dense_tensor,
    build_graph,
    generate_adjacency,
    reconstruct_tensor,
)

SETTINGS = ModelSettings(rank=8)


@pytest.fixture(scope="module")
def graph():
    return build_graph(build_karate_graph())


@pytest.fixture(scope="module")
def cold_model(graph):
    return fit_embedding(graph, SETTINGS, CpuBackend())


@pytest.fixture
def previous(graph, cold_model, caplog):
    caplog.set_level(logging.INFO, "tdne_ops")
    return PreviousEmbedding(graph.nodes, cold_model.feature_vectors, cold_model.warm_start)


@pytest.mark.parametrize(
    ("method", "alpha", "dtype"), [("paper", None, np.float64), ("weighted", 0.75, np.float32)]
)
def test_explained_variance_matches_the_dense_residual(method, alpha, dtype):
    adjacency = generate_adjacency("weighted")
    settings = ModelSettings(method=method, rank=8)
    model = fit_embedding(build_graph(adjacency), settings, CpuBackend())
    dense = build_dense_tensor(adjacency, 3, alpha)
    relative_error = np.sum((dense - reconstruct_tensor(model.factors)) ** 2) / np.sum(dense**2)
    assert model.role_vectors.dtype == dtype
    assert model.explained_variance == pytest.approx(1 - relative_error, abs=0.05)
    assert model.explained_variance > 0.4


def test_fit_recovers_planted_blocks():
    block_sizes = [5, 9, 14]
    blocks = [sp.csr_array(np.ones((size, size))) for size in block_sizes]
    adjacency = sp.block_diag(blocks, format="csr")
    model = fit_embedding(build_graph(adjacency), ModelSettings(rank=3), CpuBackend())
    expected = build_dense_tensor(adjacency, 3, 0.75)
    np.testing.assert_allclose(reconstruct_tensor(model.factors), expected, atol=0.01)
    # At every step, a node's row sum and column sum are the square root of its degree.
    sqrt_degrees = np.sqrt(np.repeat(block_sizes, block_sizes))
    np.testing.assert_allclose(model.role_vectors, np.tile(sqrt_degrees[:, None], 6), rtol=0.02)


def test_fit_factors_matches_fit_embedding(graph, cold_model):
    factors = fit_factors(graph, SETTINGS, CpuBackend())
    for factor, expected in zip(factors, cold_model.factors, strict=True):
        np.testing.assert_array_equal(factor, expected)


def test_warm_fit_of_the_same_graph_reproduces_the_cold_fit(graph, cold_model, previous):
    model = fit_embedding(graph, SETTINGS, CpuBackend(), previous)
    assert model.is_warm_fit
    assert not cold_model.is_warm_fit
    np.testing.assert_allclose(model.role_vectors, cold_model.role_vectors, atol=0.05)
    np.testing.assert_allclose(model.feature_vectors, cold_model.feature_vectors, atol=0.05)


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"random_state": 5}, "random_state changed from 5 to 0"),
        ({"directed": False}, "directed changed from False to True"),
        ({"total_degree": 195.0}, "degree drift 20.0% exceeds 10%"),
        ({"min_component_norm": -1.0}, "a new hub or community"),
        ({"explained_variance": 2.0}, "is below 1.960"),
    ],
)
def test_inapplicable_warm_start_falls_back_to_cold_fit(
    changes, reason, graph, cold_model, previous, caplog
):
    parameters = replace(previous.warm_start.parameters, **changes)
    previous = previous._replace(warm_start=replace(previous.warm_start, parameters=parameters))
    model = fit_embedding(graph, SETTINGS, CpuBackend(), previous)
    assert reason in caplog.text
    assert not model.is_warm_fit
    np.testing.assert_array_equal(model.role_vectors, cold_model.role_vectors)


def test_non_finite_previous_features_cause_a_cold_fit(graph, previous, caplog):
    feature_vectors = previous.feature_vectors.copy()
    feature_vectors[3] = np.nan
    previous = previous._replace(feature_vectors=feature_vectors)
    model = fit_embedding(graph, SETTINGS, CpuBackend(), previous)
    assert "contain NaN or infinity" in caplog.text
    assert not model.is_warm_fit
    assert np.isfinite(model.feature_vectors).all()
