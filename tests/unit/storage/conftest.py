import pytest

from tdne_ops.storage.run_store import RunStore
from tests.support.runs import create_predicted_run


@pytest.fixture
def store(tmp_path):
    return RunStore(str(tmp_path / "runs"), "tdne")


@pytest.fixture
def run(store):
    return create_predicted_run(store)
