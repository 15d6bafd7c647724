import json
from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import pytest

from tdne_ops.errors import InputError, TDNEError
from tdne_ops.graph.snapshot import GraphSnapshot
from tdne_ops.graph.tables import EdgeTable, NodeTable
from tdne_ops.storage.model_file import SavedModel, load_model_file, save_model_file
from tdne_ops.storage.model_metadata import ModelParameters
from tests.support.runs import (
    assert_deep_equal,
    build_edges,
    build_embedding_model,
    build_link_model,
)

STRING_KEYS = pd.Index(list("abcdef"))


def build_saved_model(keys=STRING_KEYS):
    parameters = ModelParameters(
        n_steps=3, rank="auto", method="weighted", directed=False, random_state=7, n_jobs=None
    )
    nodes = NodeTable(keys, np.arange(6, dtype=np.int32) % 2, [["Person"], ["Movie", "Old"]])
    edges = build_edges()
    snapshot = GraphSnapshot(nodes, edges, False, EdgeTable(edges.target[:1], edges.source[:1]))
    return SavedModel(parameters, snapshot, build_embedding_model(), build_link_model())


def build_object_index(keys):
    return pd.Index(keys, dtype=object, tupleize_cols=False)


def update_arrays(path, **changes):
    with np.load(path) as archive:
        arrays = dict(archive) | changes
    np.savez(path, **{name: array for name, array in arrays.items() if array is not None})


def encode_header(header):
    return np.frombuffer(json.dumps(header).encode(), np.uint8)


@pytest.fixture
def path(tmp_path):
    save_model_file(tmp_path / "model.npz", build_saved_model())
    return tmp_path / "model.npz"


def test_complete_model_round_trips(path):
    assert_deep_equal(load_model_file(path), build_saved_model())


def test_model_without_optional_parts_round_trips(path):
    saved = build_saved_model()
    edges = EdgeTable(saved.snapshot.edges.source, saved.snapshot.edges.target)
    saved = replace(
        saved,
        snapshot=GraphSnapshot(NodeTable.from_keys(STRING_KEYS), edges, True),
        embedding_model=replace(saved.embedding_model, warm_start=None),
        link_model=None,
    )
    save_model_file(path, saved)
    assert_deep_equal(load_model_file(path), saved)


@pytest.mark.parametrize(
    "keys",
    [
        pd.Index([0, 1, 2, 3, 4, 2**63 - 1]),
        build_object_index([1, "1", 1.5, (1, ("a", 2)), 2**70, "\ud800"]),
        build_object_index([(np.int64(index), np.float32(0.5)) for index in range(6)]),
        build_object_index([-np.inf, 0.1, 0.2, 0.3, 0.4, np.inf]),
    ],
)
def test_keys_keep_their_types(path, keys):
    save_model_file(path, build_saved_model(keys))
    loaded_keys = load_model_file(path).snapshot.nodes.keys
    assert loaded_keys.tolist() == keys.tolist()
    assert loaded_keys.dtype == keys.dtype


def test_unsupported_key_leaves_the_existing_file(path):
    content = path.read_bytes()
    with pytest.raises(InputError, match="Cannot save the key datetime"):
        save_model_file(
            path, build_saved_model(build_object_index([(0, date(2027, 1, 1)), *"bcdef"]))
        )
    assert list(path.parent.iterdir()) == [path]
    assert path.read_bytes() == content


def test_missing_directory_is_an_input_error(tmp_path):
    with pytest.raises(InputError, match="Cannot save the model"):
        save_model_file(tmp_path / "missing" / "model.npz", build_saved_model())
    with pytest.raises(InputError, match="Cannot read the model"):
        load_model_file(tmp_path / "missing" / "model.npz")


@pytest.mark.parametrize(
    "changes",
    [
        {"header": None},
        {"header": encode_header([])},
        {"header": encode_header({"format": 1})},
        {"header": encode_header({"format": 2})},
        {"edges.source": None},
        {"ranker.output_bias": None},
        {"factors.source": np.array([print], dtype=object)},  # a pickle
    ],
)
def test_incomplete_archive_is_an_input_error(path, changes):
    update_arrays(path, **changes)
    with pytest.raises(InputError, match="not a complete TDNE model"):
        load_model_file(path)


def test_truncated_file_is_an_input_error(path):
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(InputError, match="not a complete TDNE model"):
        load_model_file(path)


def test_later_format_is_refused(path):
    update_arrays(path, header=encode_header({"format": 3}))
    with pytest.raises(InputError, match=r"format 3.*Upgrade"):
        load_model_file(path)


@pytest.mark.parametrize("array_name", ["vectors.embedding", "vectors.features"])
def test_non_finite_vectors_are_refused(path, array_name):
    update_arrays(path, **{array_name: np.full((6, 4), np.nan, np.float32)})
    with pytest.raises(TDNEError, match="NaN or infinite"):
        load_model_file(path)
