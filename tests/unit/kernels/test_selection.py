"""Top-k selection against a stable sort."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tdne_ops.kernels.selection import select_top_k


@given(st.lists(st.integers(-2, 5), max_size=40), st.integers(1, 12))
def test_select_top_k_matches_stable_sort_of_positive_values(numbers, k):
    values = np.array([*numbers, 99], np.float32)  # the last value is beyond `size`
    selected = np.zeros(k, np.uint32)
    selected_count = select_top_k(values, len(numbers), selected, k)
    order = np.argsort(-values[:-1], kind="stable")
    np.testing.assert_array_equal(selected[:selected_count], order[values[order] > 0][:k])
