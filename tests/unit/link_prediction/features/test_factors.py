import numpy as np
import pytest

from tdne_ops.backends.cpu import CpuBackend
from tdne_ops.link_prediction.features.factors import fit_ranker_factors
from tests.support.dense_features import build_pattern
from tests.support.link_datasets import build_dataset


@pytest.mark.parametrize("directed", [True, False])
def test_component_scales_are_fixed(directed):
    factors = fit_ranker_factors(build_dataset(directed).graph, 16, 0, CpuBackend())
    np.testing.assert_allclose(np.abs(factors.step[0]), 1, rtol=1e-5)
    source_norms = np.linalg.norm(factors.source, axis=0)
    np.testing.assert_allclose(source_norms, np.linalg.norm(factors.target, axis=0), rtol=1e-4)


def test_first_slice_reconstructs_edges_of_zero_and_negative_weight():
    graph = build_dataset(weighted=True).graph
    factors = fit_ranker_factors(graph, 64, 0, CpuBackend())
    first_slice = factors.source * factors.step[0] @ factors.target.T
    is_edge, weights = build_pattern(graph.adjacency) > 0, graph.adjacency.toarray()
    assert abs(first_slice[~is_edge].mean()) < 0.05
    assert first_slice[is_edge & (weights == 0)].mean() > 0.3
    assert first_slice[weights < 0].mean() > 0.3
