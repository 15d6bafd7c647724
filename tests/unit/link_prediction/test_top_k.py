from collections import Counter

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tdne_ops.link_prediction.top_k import ScoredPairs, TopKAccumulator

PAIRS = st.tuples(st.integers(0, 4), st.integers(0, 99), st.integers(-3, 3))
LIMITS = st.none() | st.integers(1, 8)


@given(st.lists(st.lists(PAIRS, min_size=1)), LIMITS, LIMITS)
def test_accumulator_matches_stable_sort(batches, top_n, top_k):
    accumulator = TopKAccumulator(5, top_n, top_k)
    for batch in batches:
        accumulator.add_pairs(ScoredPairs(*np.array(batch).T))

    expected, counts = [], Counter()
    for pair in sorted((pair for batch in batches for pair in batch), key=lambda pair: -pair[2]):
        counts[pair[0]] += 1
        if top_k is None or counts[pair[0]] <= top_k:
            expected.append(pair)
    assert list(zip(*accumulator.select_best(), strict=True)) == expected[:top_n]
