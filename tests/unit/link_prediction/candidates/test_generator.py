from dataclasses import replace

import numpy as np
import pytest

from tdne_ops.backends.cpu import CpuBackend
from tdne_ops.backends.factory import open_cpu_backend
from tdne_ops.errors import TDNEError
from tdne_ops.graph.converters import build_snapshot
from tdne_ops.link_prediction.candidates.batch import CandidateBatch
from tdne_ops.link_prediction.candidates.generator import (
    MAX_PENDING_BLOCKS,
    SOURCE_BLOCK_SIZE,
    CandidateGenerator,
)
from tdne_ops.link_prediction.candidates.index import build_candidate_index
from tdne_ops.link_prediction.candidates.sampling import NegativeSampling
from tdne_ops.link_prediction.dataset import LinkDataset
from tests.support.dense_features import build_pattern
from tests.support.graphs import generate_communities
from tests.support.link_datasets import ISOLATED_NODE, NODE_COUNT, compute_features, get_index


def collect_candidates(index, backend=None, **options):
    def copy_batch(batch):
        return [array.copy() for array in batch]

    generator = CandidateGenerator(index, backend or CpuBackend())
    batches = generator.map_candidates(copy_batch, index.sources, **options)
    return CandidateBatch(*map(np.concatenate, zip(*batches, strict=True)))


@pytest.mark.parametrize("case", ["directed", "truncated", "undirected_truncated"])
def test_candidates_have_the_features_of_their_pairs(case):
    index = get_index(case)
    batch = collect_candidates(index)
    assert set(batch.source) == set(index.sources)
    assert set(batch.sample_weight) == {1}
    np.testing.assert_array_equal(
        batch.features, compute_features(index, batch.source, batch.target)
    )


def test_sampled_candidates_are_a_subset_with_unchanged_features():
    index = get_index("truncated")
    offsets, hashes = np.zeros(NODE_COUNT + 1, np.int32), index.dataset.graph.node_hashes
    sampling = NegativeSampling(offsets, np.empty(0, np.int32), 2, 4, hashes, 0)
    complete, sampled = collect_candidates(index), collect_candidates(index, sampling=sampling)
    is_sampled = np.isin(
        complete.source * NODE_COUNT + complete.target, sampled.source * NODE_COUNT + sampled.target
    )
    assert set(sampled.sample_weight) == {2, 4}
    assert sampled.sample_weight.sum() == pytest.approx(len(complete.source), rel=0.2)
    np.testing.assert_array_equal(sampled.features, complete.features[is_sampled])


def test_large_min_candidate_count_gives_each_absent_pair_once():
    index = get_index("context")
    batch = collect_candidates(index, min_candidate_count=10**6)
    counts = np.zeros((NODE_COUNT, NODE_COUNT))
    np.add.at(counts, (batch.source, batch.target), 1)
    expected = 1 - np.maximum(
        build_pattern(index.dataset.target_edges.adjacency), np.eye(NODE_COUNT)
    )
    expected[ISOLATED_NODE] = expected[:, ISOLATED_NODE] = 0
    np.testing.assert_array_equal(counts, expected)


def test_candidate_count_grows_with_the_source_degree():
    index = get_index("truncated")
    assert index.limits.candidate_count == 3
    degrees = np.zeros_like(index.neighbor_lists.degrees)
    degrees[:4] = [[7], [8], [80], [10**6]]
    index = replace(index, neighbor_lists=index.neighbor_lists._replace(degrees=degrees))
    generator = CandidateGenerator(index, CpuBackend())
    assert generator._compute_candidate_counts(np.arange(4), 0).tolist() == [3, 4, 13, 256]
    assert generator._compute_candidate_counts(np.arange(4), 10).tolist() == [10, 10, 13, 256]


def test_results_do_not_depend_on_the_thread_count():
    edges = generate_communities(node_count=4 * SOURCE_BLOCK_SIZE, community_size=16, degree=4)
    dataset = LinkDataset.from_snapshot(build_snapshot(edges, True, None))
    batches = []
    for thread_count in (1, 3):
        with open_cpu_backend(thread_count) as backend:
            index = build_candidate_index(dataset, 0, backend)
            batches.append(collect_candidates(index, backend))
    assert len(index.sources) > 3 * SOURCE_BLOCK_SIZE
    for single_threaded, multithreaded in zip(*batches, strict=True):
        assert np.array_equal(single_threaded, multithreaded)


def test_source_blocks_are_processed_lazily_and_in_order():
    processed_blocks = []

    def record_block(block):
        processed_blocks.append(block)
        return block

    nodes = np.arange(SOURCE_BLOCK_SIZE * MAX_PENDING_BLOCKS + 1)
    generator = CandidateGenerator(get_index("directed"), CpuBackend())
    results = generator.map_source_blocks(record_block, nodes)
    first_block = next(results)
    assert len(processed_blocks) == MAX_PENDING_BLOCKS
    np.testing.assert_array_equal(np.concatenate([first_block, *results]), nodes)


def test_score_pairs_without_pairs_yields_nothing():
    generator, no_nodes = CandidateGenerator(get_index("directed"), CpuBackend()), np.empty(0, int)
    assert list(generator.score_pairs(np.copy, no_nodes, no_nodes)) == []


def test_nonfinite_score_raises():
    batch = collect_candidates(get_index("truncated"))
    with pytest.raises(TDNEError, match="link scores"):
        batch.compute_scores(lambda features: features[:, 0] * np.nan)
