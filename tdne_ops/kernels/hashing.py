"""Counter-based random numbers, keyed on the hashes of nodes or edges.

A draw depends only on its own hash and the seed. Adding or removing a node therefore changes no
other node's draws, and neither does the division of rows among threads or workers.

References
----------
Steele, Lea and Flood, "Fast Splittable Pseudorandom Number Generators", OOPSLA 2014.
"""

from collections.abc import Sequence

import numpy as np

from tdne_ops.batching import split_slices
from tdne_ops.kernels.jit import inline_kernel, kernel

MANTISSA_BITS = 24  # of a float32, so that a draw in [0, 1) never rounds up to 1
DRAW_BATCH_SIZE = 2**16  # bounds the temporary array of salted hashes


@inline_kernel
def compute_splitmix64(seed: np.uint64, counter: int) -> np.uint64:
    """Return output number `counter` of the SplitMix64 generator, whose first output is 1."""
    state = np.uint64(seed) + np.uint64(counter) * np.uint64(0x9E3779B97F4A7C15)
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return state ^ (state >> np.uint64(31))


@kernel
def fill_uniform(row_seeds: np.ndarray, low: float, out: np.ndarray) -> None:
    """Fill each row of `out` uniformly in [low, 1), from the SplitMix64 stream of its seed."""
    for row in range(len(out)):
        for column in range(out.shape[1]):
            random_bits = compute_splitmix64(row_seeds[row], column + 1)
            mantissa = np.int32(random_bits >> np.uint64(64 - MANTISSA_BITS))
            out[row, column] = low + (1 - low) * mantissa / 2.0**MANTISSA_BITS


def derive_salt(seed: Sequence[int]) -> np.uint64:
    """Mix a sequence of non-negative integers into one value to XOR with the hashes."""
    return np.random.SeedSequence(seed).generate_state(1, np.uint64)[0]


def draw_uniform(hashes: np.ndarray, seed: Sequence[int]) -> np.ndarray:
    """Return one float32 in [0, 1) for each of the uint64 `hashes`."""
    salt = derive_salt(seed)
    draws = np.empty((len(hashes), 1), np.float32)
    for batch in split_slices(len(hashes), DRAW_BATCH_SIZE):
        fill_uniform(hashes[batch] ^ salt, 0.0, draws[batch])
    return draws[:, 0]
