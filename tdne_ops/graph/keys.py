"""Sort and hash node keys of any type."""

import numpy as np
import pandas as pd


def hash_keys(keys: pd.Index) -> np.ndarray:
    """Return the uint64 hash of each key's text."""
    text = keys.map(str) if keys.dtype == object else keys.astype(str)
    return pd.util.hash_array(text.to_numpy(object), categorize=False)


def compact_keys(keys: pd.Index) -> pd.Index:
    """Convert object keys to a native dtype, if that changes none of them."""
    return keys.infer_objects() if keys.inferred_type in ("integer", "string") else keys


def sort_keys(keys: pd.Index) -> tuple[pd.Index, np.ndarray]:
    """Return the sorted keys, and the new index of each input key."""
    keys = compact_keys(keys)
    try:
        order = keys.argsort()
    except TypeError:  # keys of several types
        order = keys.map(repr).argsort()
    return keys[order], np.argsort(order).astype(np.int32)
