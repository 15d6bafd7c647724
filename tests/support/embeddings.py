"""Accessors and assertions for the vectors of a fitted TDNE."""

import numpy as np
import pandas as pd


def get_role_frame(model):
    """Return the role vectors, indexed by node key."""
    return pd.DataFrame(model.embedding_, model.nodes_)


def get_feature_frame(model):
    """Return the feature vectors, indexed by node key."""
    return pd.DataFrame(model.features_, model.nodes_)


def assert_identical_vectors(model, expected):
    np.testing.assert_array_equal(model.embedding_, expected.embedding_)
    np.testing.assert_array_equal(model.features_, expected.features_)


def assert_valid_model(model, check_links=True):
    """Check that all results are finite, features have unit norm, and links are sorted."""
    assert np.isfinite(model.embedding_).all()
    assert all(np.isfinite(factor).all() for factor in model.factors_.factors)
    np.testing.assert_allclose(np.linalg.norm(model.features_, axis=1), 1, atol=1e-5)
    assert 0 <= model.fit_ <= 1
    tables = [model.reconstruct(5)]
    if check_links:
        tables.append(model.predict_links(top_k=2))
    for table in tables:
        assert np.isfinite(table.score).all()
        assert table.score.is_monotonic_decreasing
