"""The Dask backend against the CPU backend, on real scheduler and worker processes."""

import os
import signal
from contextlib import nullcontext

import numpy as np
import pytest
from distributed import Client
from sklearn.base import clone

from tdne_ops import TDNE, TDNEError
from tdne_ops.backends.factory import open_backend
from tdne_ops.decomposition import weighted
from tdne_ops.decomposition.als import iterate_als
from tdne_ops.decomposition.tensor import TransitionTensor
from tests.support.cluster import start_local_cluster
from tests.support.graphs import build_edge_frame, build_karate_graph, list_pairs
from tests.support.tensors import (
    NODE_COUNT,
    build_dense_tensor,
    build_graph,
    generate_adjacency,
    reconstruct_tensor,
)

WORKER_COUNT = 2


@pytest.fixture(scope="module")
def client():
    with start_local_cluster(WORKER_COUNT) as client:
        yield client


@pytest.fixture(scope="module")
def edges():
    """A graph with several chunks of rows, and some small components."""
    rng = np.random.default_rng(0)
    sources = rng.integers(9000, size=30_000)
    targets = sources + rng.geometric(0.1, len(sources))
    isolated_edges = [(-2 * i, -2 * i - 1) for i in range(1, 50)]
    return build_edge_frame([*zip(sources, targets, strict=True), *isolated_edges])


@pytest.fixture(scope="module")
def local_model(edges):
    return TDNE().fit(edges)


def assert_close_vectors(model, expected):
    np.testing.assert_allclose(model.embedding_, expected.embedding_, atol=1e-3)
    np.testing.assert_allclose(model.features_, expected.features_, atol=1e-3)


@pytest.mark.parametrize("uses_cluster", [False, True])
def test_tensor_operations_match_the_dense_tensor(uses_cluster, client):
    graph = build_graph(generate_adjacency("signed"))
    dense = build_dense_tensor(graph.adjacency, 3, 0.75)
    rng = np.random.default_rng(0)
    factor, step = rng.random((NODE_COUNT, 9)), rng.random((3, 9))

    with open_backend(None, client if uses_cluster else None) as backend:
        tensor = TransitionTensor(graph, 3, 0.75, np.float64, backend)
        mttkrp = np.asarray(tensor.compute_mttkrp(factor, step))
        products = np.array(list(tensor.multiply_transposed(factor)))
        iteration = next(iterate_als(tensor, factor, step))
        squared_error = np.sum((dense - reconstruct_tensor(iteration.factors.to_numpy())) ** 2)

    np.testing.assert_allclose(mttkrp, np.einsum("ijk,jr,kr->ir", dense, factor, step), atol=1e-10)
    np.testing.assert_allclose(products, np.einsum("ijk,ir->kjr", dense, factor), atol=1e-10)
    assert iteration.explained_squared_norm == pytest.approx(np.sum(dense**2) - squared_error)


@pytest.mark.parametrize(
    "worker_count",
    [WORKER_COUNT, *(pytest.param(count, marks=pytest.mark.long) for count in (1, 4))],
)
def test_cluster_results_match_local_results(worker_count, client, edges, local_model):
    is_shared = worker_count == WORKER_COUNT
    with nullcontext(client) if is_shared else start_local_cluster(worker_count) as test_client:
        model = clone(TDNE(client=test_client)).fit(edges)
        assert not isinstance(model.features_, np.ndarray), "the features stay on the workers"
        assert_close_vectors(model, local_model)
        pairs = set(list_pairs(model.predict_links()))
    expected_pairs = set(list_pairs(local_model.predict_links()))
    assert len(pairs & expected_pairs) >= 0.99 * len(expected_pairs) > 0


def test_cluster_model_supports_every_method_of_a_local_model(client, tmp_path):
    edges = build_karate_graph()
    previous = TDNE(directed=False, client=client).fit(edges[1:])
    model = TDNE(directed=False, client=client).fit(edges, previous)
    expected = TDNE(directed=False).fit(edges, previous)

    model.save(tmp_path / "model.npz")
    assert_close_vectors(TDNE.load(tmp_path / "model.npz"), expected)
    assert model.factors_.shape == expected.factors_.shape
    assert model.to_frame().shape == expected.to_frame().shape
    assert list(model.most_similar(0, 3).node) == list(expected.most_similar(0, 3).node)
    assert list_pairs(model.reconstruct(5)) == list_pairs(expected.reconstruct(5))
    assert list_pairs(model.predict_links(top_k=2)) == list_pairs(expected.predict_links(top_k=2))


def test_closed_client_raises_an_error(client):
    with Client(client.scheduler.address, set_as_default=False) as temporary_client:
        model = TDNE(client=temporary_client, rank=2).fit(build_karate_graph())
    assert model.embedding_.shape == (34, 6)
    with pytest.raises(TDNEError, match="client is closed"):
        model.to_frame()


def test_extreme_weights_give_the_same_vectors_as_locally(client):
    weights = np.r_[5e-324, np.logspace(-200, 0, 76), 1.7e308]
    edges = build_karate_graph().assign(weight=weights)
    model = TDNE(rank=4, client=client).fit(edges)
    assert np.isfinite(model.embedding_).all()
    assert_close_vectors(model, TDNE(rank=4).fit(edges))


def test_fit_recovers_from_a_killed_worker(client, edges, local_model, monkeypatch):
    worker_pid = next(iter(client.run(os.getpid).values()))
    assign_components = weighted.assign_components_to_slices

    def kill_worker_and_assign(*arguments):
        os.kill(worker_pid, signal.SIGKILL)
        return assign_components(*arguments)

    # This runs after the feature vectors are computed, and before the ALS iterations.
    monkeypatch.setattr(weighted, "assign_components_to_slices", kill_worker_and_assign)
    assert_close_vectors(TDNE(client=client).fit(edges), local_model)
    assert worker_pid not in client.run(os.getpid).values()
