"""Conversion to and from bfloat16: the upper 16 bits of a float32, stored as uint16.

Its 8 significant bits are enough to initialize an iteration, at half the memory and storage.
"""

import numpy as np

from tdne_ops.backends.base import ArrayBackend

DISCARDED_BITS = 16
ROUNDING_OFFSET = 0x8000  # half of the last kept bit, to round to nearest


def to_bfloat16(matrix: np.ndarray, backend: ArrayBackend) -> np.ndarray:
    """Round a tall float32 matrix to bfloat16."""
    return backend.map_row_blocks(_encode_block, matrix.shape[1], np.uint16, matrix)


def from_bfloat16(matrix: np.ndarray, backend: ArrayBackend) -> np.ndarray:
    """Convert a tall bfloat16 matrix to float32, exactly."""
    return backend.map_row_blocks(_decode_block, matrix.shape[1], np.float32, matrix)


def _encode_block(out: np.ndarray, block: np.ndarray) -> None:
    out[:] = (block.view(np.uint32) + ROUNDING_OFFSET) >> DISCARDED_BITS


def _decode_block(out: np.ndarray, block: np.ndarray) -> None:
    np.left_shift(block, DISCARDED_BITS, out.view(np.uint32), dtype=np.uint32)
