"""`sample_candidates` against its specification, independently of the hash function."""

import numpy as np
import pytest

from tdne_ops.link_prediction.candidates.sampling import (
    NO_SAMPLING,
    NegativeSampling,
    sample_candidates,
)
from tdne_ops.link_prediction.traversal.workspace import FIRST_SLOT, LEADING, create_workspace

NODE_COUNT = 30_000
NODES = np.arange(NODE_COUNT, dtype=np.int32)
IS_LEADING = NODES % 2 == 0
IS_HELD_OUT = NODES % 101 == 5  # as targets of the source 0
SAMPLING = NegativeSampling(
    held_out_offsets=np.r_[0, np.full(NODE_COUNT, IS_HELD_OUT.sum())].astype(np.int32),
    held_out_targets=NODES[IS_HELD_OUT],
    leading_interval=2,
    trailing_interval=8,
    node_hashes=np.random.default_rng(0).integers(2**64, size=NODE_COUNT, dtype=np.uint64),
    salt=1,
)


def draw_sample(sampling, source=0, targets=NODES):
    """Return the kept targets and their weights."""
    workspace = create_workspace(NODE_COUNT)
    workspace.slots[:] = FIRST_SLOT + NODES
    workspace.flags[workspace.slots[IS_LEADING]] = LEADING
    targets, weights = targets.copy(), np.zeros(len(targets), np.int32)
    count = sample_candidates(sampling, workspace, source, targets, weights)
    return targets[:count], weights[:count]


def test_no_sampling_keeps_all_targets_with_weight_one():
    targets, weights = draw_sample(NO_SAMPLING)
    np.testing.assert_array_equal(targets, NODES)
    assert set(weights) == {1}


def test_weights_are_inverse_sampling_probabilities():
    targets, weights = draw_sample(SAMPLING)
    intervals = np.select([IS_HELD_OUT, IS_LEADING], [1, 2], default=8)
    np.testing.assert_array_equal(weights, intervals[targets])
    np.testing.assert_array_equal(targets[weights == 1], NODES[IS_HELD_OUT])
    for interval in (2, 8):
        expected_count = np.count_nonzero(intervals == interval) / interval
        assert np.count_nonzero(weights == interval) == pytest.approx(expected_count, rel=0.08)


def test_draw_does_not_depend_on_the_other_candidates():
    targets, _ = draw_sample(SAMPLING)
    subset_targets, _ = draw_sample(SAMPLING, targets=NODES[:999:-1])
    np.testing.assert_array_equal(subset_targets[::-1], targets[targets > 999])


@pytest.mark.parametrize(("source", "salt"), [(2, 1), (1, 2)])
def test_draws_are_independent_across_sources_and_salts(source, salt):
    sampling = SAMPLING._replace(trailing_interval=2)
    targets, _ = draw_sample(sampling, source=1)
    other_targets, _ = draw_sample(sampling._replace(salt=salt), source=source)
    assert len(np.intersect1d(targets, other_targets)) == pytest.approx(NODE_COUNT / 4, rel=0.05)
