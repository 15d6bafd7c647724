"""Top-k selection inside kernels."""

import numpy as np

from tdne_ops.kernels.jit import kernel


@kernel
def select_top_k(values: np.ndarray, size: int, selected: np.ndarray, k: int) -> int:
    """Select the `k` largest positive values by partial insertion sort.

    Parameters
    ----------
    values : ndarray of float32
        Only `values[:size]` is read.
    size : int
    selected : ndarray of int
        Receives the indexes into `values`, by descending value. Ties keep their input order.
    k : int
        From 1 to `len(selected)`.

    Returns
    -------
    int
        The number of indexes written: less than `k` if fewer values are positive.
    """
    selected_count = 0
    threshold = np.float32(0)
    for index in range(size):
        if values[index] > threshold:
            position = min(selected_count, k - 1)
            while position > 0 and values[selected[position - 1]] < values[index]:
                selected[position] = selected[position - 1]
                position -= 1
            selected[position] = index
            selected_count = min(selected_count + 1, k)
            if selected_count == k:
                threshold = values[selected[k - 1]]
    return selected_count
