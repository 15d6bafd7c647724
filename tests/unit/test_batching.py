import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tdne_ops.batching import split_batches, split_by_weight


@given(st.lists(st.integers()), st.integers(1, 10))
def test_batches_partition_items_in_order(items, batch_size):
    batches = split_batches(items, batch_size)
    assert [item for batch in batches for item in batch] == items
    full_count, remainder = divmod(len(items), batch_size)
    assert list(map(len, batches)) == [batch_size] * full_count + [remainder] * bool(remainder)


@given(st.lists(st.integers(0, 9), min_size=1).map(np.array), st.integers(1, 12))
def test_weighted_ranges_are_maximal_within_limit(weights, max_weight):
    ranges = split_by_weight(weights, max_weight)
    assert [index for indexes in ranges for index in indexes] == list(range(len(weights)))
    for indexes in ranges:
        assert len(indexes) == 1 or weights[indexes].sum() <= max_weight
        extended = weights[indexes.start : indexes.stop + 1]
        assert indexes.stop == len(weights) or extended.sum() > max_weight
