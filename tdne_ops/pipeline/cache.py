"""Reuse a stage's output from the published run if the stage's input is the same."""

import json
from collections.abc import Callable
from hashlib import sha256

from tdne_ops.config.base import Settings
from tdne_ops.config.job import Job
from tdne_ops.pipeline.previous_run import find_previous_run
from tdne_ops.storage.metadata import ExtractMetadata
from tdne_ops.storage.run import Run

type CacheKeyFunction = Callable[[str, Job], str]


def compute_embed_key(fingerprint: str, job: Job) -> str:
    """Return the cache key of the embed stage, for the graph with this `fingerprint`."""
    return _compute_key(fingerprint, job.model)


def compute_predict_key(fingerprint: str, job: Job) -> str:
    """Return the cache key of the predict stage, for the graph with this `fingerprint`."""
    return _compute_key(fingerprint, job.model, job.prediction)


def find_cached_run(run: Run, compute_key: CacheKeyFunction) -> Run | None:
    """Return the run that was published before `run` if both have the same cache key."""
    previous_run = find_previous_run(run)
    if previous_run is None:
        return None
    key = compute_key(run.read_metadata(ExtractMetadata).fingerprint, run.job)
    previous_fingerprint = previous_run.read_metadata(ExtractMetadata).fingerprint
    return previous_run if compute_key(previous_fingerprint, previous_run.job) == key else None


def _compute_key(fingerprint: str, *settings_models: Settings) -> str:
    values = [settings.model_dump(mode="json") for settings in settings_models]
    return sha256(json.dumps([fingerprint, values], sort_keys=True).encode()).hexdigest()
