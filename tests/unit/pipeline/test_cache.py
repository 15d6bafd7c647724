import pytest

from tdne_ops.config.execution import ExecutionSettings
from tdne_ops.config.job import Job
from tdne_ops.config.model import ModelSettings
from tdne_ops.config.output import OutputSettings
from tdne_ops.config.prediction import PredictionSettings
from tdne_ops.pipeline.cache import compute_embed_key, compute_predict_key

# A field that is added to a settings model raises KeyError here until it has a value.
NON_DEFAULT_VALUES = {
    "n_steps": 2,
    "rank": 5,
    "method": "paper",
    "random_state": 1,
    "links": "reconstructed",
    "top_n": 10,
    "top_k": 3,
    "threshold": 0.5,
    "source_labels": ["Person"],
    "target_labels": ["Film"],
    "target_relationship_type": "LIKED",
    "n_jobs": 1,
    "dask_scheduler": "tcp://127.0.0.1:8786",
    "write_property": "role",
    "features_property": "position",
    "write_relationship_type": "MAYBE",
    "vector_indexes": False,
    "name": "other",
    "runs_path": "other-runs",
    "dry_run": True,
    "force": True,
}
KEY_FUNCTIONS = [compute_embed_key, compute_predict_key]


def list_changed_keys(field_name):
    """Return the key functions whose result depends on the field."""
    job = Job.from_mapping({field_name: NON_DEFAULT_VALUES[field_name]})
    assert job != Job()
    return [
        compute_key
        for compute_key in KEY_FUNCTIONS
        if compute_key("fingerprint", job) != compute_key("fingerprint", Job())
    ]


@pytest.mark.parametrize("field_name", ModelSettings.model_fields)
def test_model_setting_changes_both_keys(field_name):
    assert list_changed_keys(field_name) == KEY_FUNCTIONS


@pytest.mark.parametrize("field_name", PredictionSettings.model_fields)
def test_prediction_setting_changes_only_predict_key(field_name):
    assert list_changed_keys(field_name) == [compute_predict_key]


@pytest.mark.parametrize(
    "field_name",
    [
        *ExecutionSettings.model_fields,
        *OutputSettings.model_fields,
        *("name", "runs_path", "dry_run", "force"),
    ],
)
def test_execution_or_output_setting_changes_no_key(field_name):
    assert list_changed_keys(field_name) == []


@pytest.mark.parametrize("compute_key", KEY_FUNCTIONS)
def test_fingerprint_changes_key(compute_key):
    assert compute_key("first", Job()) != compute_key("second", Job())
