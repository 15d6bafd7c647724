"""Split sequences into batches of bounded size."""

from typing import Any

import numpy as np


def split_slices(item_count: int, batch_size: int) -> list[slice]:
    """Return consecutive slices of at most `batch_size` items. No items give no slice.

    >>> split_slices(5, 3)
    [slice(0, 3, None), slice(3, 5, None)]
    """
    starts = range(0, item_count, batch_size)
    return [slice(start, min(start + batch_size, item_count)) for start in starts]


def split_batches(items: Any, batch_size: int) -> list[Any]:
    """Split any sequence that supports slicing into batches of at most `batch_size` items.

    >>> split_batches("abcde", 2)
    ['ab', 'cd', 'e']
    """
    return [items[batch] for batch in split_slices(len(items), batch_size)]


def split_by_weight(weights: np.ndarray, max_weight: int) -> list[range]:
    """Return consecutive index ranges whose `weights` sum to at most `max_weight`.

    An item that is heavier than `max_weight` gets a range of its own.

    >>> split_by_weight(np.array([2, 2, 9, 1, 3, 1]), 4)
    [range(0, 2), range(2, 3), range(3, 5), range(5, 6)]
    """
    cumulative = np.r_[0, np.cumsum(weights)]
    ranges = []
    start = 0
    while start < len(weights):
        stop = int(np.searchsorted(cumulative, cumulative[start] + max_weight, "right")) - 1
        ranges.append(range(start, max(stop, start + 1)))
        start = ranges[-1].stop
    return ranges
