"""Merge a task's arguments, its job file and `default_args`, in that order of priority."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from airflow.configuration import AIRFLOW_HOME

from tdne_ops.config.job import Job

log = logging.getLogger(__name__)

type RawSettings = Mapping[str, object]  # user input by job key, before validation


@dataclass(frozen=True)
class JobSources:
    """The rendered inputs from which a task builds its job."""

    dag_id: str  # the default job name
    dag_directory: str  # a relative job_file is resolved against it
    job_file: str | None
    arguments: RawSettings
    default_args: RawSettings


def load_job(sources: JobSources) -> Job:
    """Build the job. Only an argument overrides a true `dry_run` in the file or `default_args`."""
    defaults = {
        "name": sources.dag_id,
        "runs_path": Path(AIRFLOW_HOME, "tdne-runs"),
        **sources.default_args,
    }
    # An empty job_file stays empty, so that Job.load rejects it.
    job_file = sources.job_file and Path(sources.dag_directory, sources.job_file)
    job = Job.load(job_file, sources.arguments, defaults)
    if job.dry_run:
        return job

    is_dry_run_by_default = Job.from_mapping({"dry_run": defaults.get("dry_run", False)}).dry_run
    if "dry_run" not in sources.arguments:
        return job.model_copy(update={"dry_run": is_dry_run_by_default})

    other_arguments = {key: value for key, value in sources.arguments.items() if key != "dry_run"}
    if is_dry_run_by_default or Job.load(job_file, other_arguments, defaults).dry_run:
        log.warning("The argument dry_run=False overrides default_args and the job file.")
    return job


def filter_default_args(
    rendered: RawSettings, unrendered: RawSettings, other_tasks: Sequence[Any]
) -> RawSettings:
    """Omit the defaults that another operator uses, such as a pod's `name` or an HTTP `method`.

    Parameters
    ----------
    rendered, unrendered : mapping
        The job keys in the task's `default_args`, after and before template rendering.
    other_tasks : sequence
        The tasks of the DAG that are not TDNE operators.

    Returns
    -------
    mapping
        The entries of `rendered` that apply to the job. `dry_run` always applies.
    """
    defaults = dict(rendered)
    for key, value in unrendered.items():
        consumer = next((task for task in other_tasks if _has_default(task, key, value)), None)
        if consumer is None or key == "dry_run":
            log.info("default_args sets %s.", key)
        else:
            del defaults[key]
            log.warning(
                "Ignoring %s in default_args, which the task %s uses. To set it for this job, "
                "pass it as an argument.",
                key,
                consumer.task_id,
            )
    return defaults


def _has_default(task: Any, key: str, value: object) -> bool:
    """Return whether `task` inherited `value` from `default_args`, as its attribute `key`."""
    inherited = task.dag.default_args | getattr(task.task_group, "default_args", {})
    return key in inherited and hasattr(task, key) and getattr(task, key) == inherited[key] == value
