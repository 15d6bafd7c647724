"""A Hypothesis strategy for edge weights that covers the whole float64 range."""

from hypothesis import strategies as st

from tdne_ops.graph.weights import MAX_FLOAT

EXTREME_MAGNITUDES = [0.0, 5e-324, 1e-300, 1e-80, 1.0, 1e9, 1e300, MAX_FLOAT]
FINITE_WEIGHTS = st.one_of(
    st.sampled_from([*EXTREME_MAGNITUDES, *(-weight for weight in EXTREME_MAGNITUDES)]),
    st.floats(allow_nan=False, allow_infinity=False),
)
