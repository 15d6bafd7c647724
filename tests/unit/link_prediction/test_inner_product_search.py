import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tdne_ops.backends.factory import open_cpu_backend
from tdne_ops.link_prediction.inner_product_search import InnerProductSearch, SearchOptions
from tdne_ops.link_prediction.top_k import TopKAccumulator

SMALL_TILES = SearchOptions(tile_size=4, initial_offsets=(1, 2))


@given(st.integers(0, 999), st.none() | st.integers(1, 3000), st.none() | st.integers(1, 50))
def test_search_matches_exhaustive_search(seed, top_n, top_k):
    rng = np.random.default_rng(seed)
    left, right = rng.normal(size=(2, 45, 3)) * rng.lognormal(size=(2, 45, 1))
    scores = left @ right.T
    np.fill_diagonal(scores, -np.inf)
    top_scores_by_source = np.sort(scores)[:, ::-1][:, : min(top_k or 44, 44)]
    expected = np.sort(top_scores_by_source, axis=None)[::-1][:top_n]
    with open_cpu_backend(1) as backend:
        search = InnerProductSearch(left, right, backend, SMALL_TILES)
        pairs = search.find_top_pairs(TopKAccumulator(45, top_n, top_k), np.not_equal)
    np.testing.assert_allclose(pairs.score, expected)
    np.testing.assert_allclose(pairs.score, scores[pairs.source, pairs.target])


@given(st.integers(0, 999), st.integers(1, 400), st.sampled_from([0, 1, 1e-20]))
def test_estimated_threshold_excludes_no_top_pair(seed, top_n, scale):
    rng = np.random.default_rng(seed)
    left, right = np.float32(rng.integers(-2, 3, (2, 30, 3)) * scale)  # with many ties
    sources, targets = np.nonzero((rng.random((30, 30)) < 0.4) & ~np.eye(30, dtype=bool))
    with open_cpu_backend(1) as backend:
        search = InnerProductSearch(left, right, backend)
        threshold = search.estimate_threshold(sources, targets, top_n)
        expected = search.find_top_pairs(TopKAccumulator(30, top_n, None), np.not_equal)
        pairs = search.find_top_pairs(TopKAccumulator(30, top_n, None, threshold), np.not_equal)
    assert (threshold > -np.inf) == (top_n <= len(sources))
    np.testing.assert_array_equal(pairs.score, expected.score)
