from dataclasses import replace

import numpy as np
import pytest

from tdne_ops.errors import DamagedRunError
from tdne_ops.storage import tables
from tdne_ops.storage.models import (
    load_factors,
    load_link_model,
    load_warm_start,
    save_embedding_model,
    save_link_model,
)
from tests.support.runs import (
    assert_deep_equal,
    build_embedding_model,
    build_link_model,
    create_run,
)


class RemoteMatrix:
    """Like a Dask array, but it can be fetched only by slices, whose sizes it records."""

    def __init__(self, matrix):
        self.matrix = matrix
        self.nbytes = matrix.nbytes
        self.fetched_row_counts = []

    def __getitem__(self, rows):
        self.fetched_row_counts.append(len(self.matrix[rows]))
        return self.matrix[rows]


def test_embedding_model_round_trips(run):
    model = build_embedding_model()
    assert_deep_equal(load_factors(run), model.factors)
    assert_deep_equal(load_warm_start(run), model.warm_start)


def test_model_without_warm_start_ignores_a_stale_table(run):
    model = replace(build_embedding_model(), warm_start=None)
    run.write_metadata(save_embedding_model(run, model))
    assert load_warm_start(run) is None


def test_remote_matrix_is_fetched_one_part_at_a_time(run, monkeypatch):
    monkeypatch.setattr(tables, "MAX_PART_BYTES", 400)  # 10 rows of both vectors
    model = build_embedding_model(node_count=25)
    remote_matrix = RemoteMatrix(model.feature_vectors)
    save_embedding_model(run, replace(model, feature_vectors=remote_matrix))
    assert remote_matrix.fetched_row_counts == [10, 10, 5]
    stored = tables.decode_matrix(run.read_table("vectors")["features"])
    np.testing.assert_array_equal(stored, model.feature_vectors, strict=True)


@pytest.mark.parametrize("changes", [{}, {"ranker": None, "calibrator": None}])
def test_link_model_round_trips(store, changes):
    run, model = create_run(store), replace(build_link_model(), **changes)
    assert load_link_model(run) is None
    save_link_model(run, model)
    assert_deep_equal(load_link_model(run), model)


def test_truncated_link_model_is_a_damaged_run(run):
    run.write_file("link_model.npz", run.read_file("link_model.npz")[:-30])
    with pytest.raises(DamagedRunError, match=r"link_model\.npz"):
        load_link_model(run)
