"""The keyed random numbers against a sequential SplitMix64 generator."""

from itertools import islice

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tdne_ops.kernels import hashing

MODULUS = 2**64
uint64s = st.integers(0, MODULUS - 1)


def iterate_splitmix64(state):
    while True:
        state = (state + 0x9E3779B97F4A7C15) % MODULUS
        value = (state ^ state >> 30) * 0xBF58476D1CE4E5B9 % MODULUS
        value = (value ^ value >> 27) * 0x94D049BB133111EB % MODULUS
        yield value ^ value >> 31


def compute_expected_draws(seed, draw_count):
    return np.array([value >> 40 for value in islice(iterate_splitmix64(seed), draw_count)]) / 2**24


def test_splitmix64_matches_known_first_output():
    assert hashing.compute_splitmix64(np.uint64(0), 1) == 0xE220A8397B1DCDAF


@given(uint64s)
def test_splitmix64_counter_indexes_the_sequential_stream(seed):
    actual = [hashing.compute_splitmix64(np.uint64(seed), counter) for counter in range(1, 6)]
    assert actual == list(islice(iterate_splitmix64(seed), 5))


@given(st.lists(uint64s, min_size=1, max_size=5), st.sampled_from([-1.0, 0.0]))
def test_fill_uniform_scales_the_stream_of_each_row(row_seeds, low):
    actual = np.empty((len(row_seeds), 7), np.float32)
    hashing.fill_uniform(np.array(row_seeds, np.uint64), low, actual)
    draws = np.array([compute_expected_draws(seed, 7) for seed in row_seeds])
    np.testing.assert_array_equal(actual, low + (1 - low) * draws)


def test_draw_uniform_depends_only_on_hash_and_seed(monkeypatch):
    monkeypatch.setattr(hashing, "DRAW_BATCH_SIZE", 4)
    hashes = np.arange(10, dtype=np.uint64)
    salt = int(hashing.derive_salt((1, 2)))
    expected = [compute_expected_draws(value ^ salt, 1)[0] for value in range(10)]
    draws = hashing.draw_uniform(hashes, (1, 2))
    assert draws.dtype == np.float32
    np.testing.assert_array_equal(draws, expected)
    assert (hashing.draw_uniform(hashes, (2, 1)) != draws).all()
    assert hashing.draw_uniform(hashes[:0], (1, 2)).shape == (0,)
