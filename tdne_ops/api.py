"""Run a job from Python."""

from pathlib import Path
from typing import Any

import neo4j

from tdne_ops.config.job import Job
from tdne_ops.errors import InputError
from tdne_ops.neo4j.connection import ExternalDriverConnection
from tdne_ops.pipeline.runner import run_job


def run(
    driver: neo4j.Driver,
    job_file: str | Path | None = None,
    *,
    database: str | None = None,
    **settings: Any,
) -> dict[str, Any]:
    """Read a graph from Neo4j, embed it, predict links, and write the results back.

    Parameters
    ----------
    driver : neo4j.Driver
        A synchronous driver from ``GraphDatabase.driver()``. It is not closed.
    job_file : str or Path, optional
        A YAML job file. Its stem is the job's default name.
    database : str, optional
        The database's name. The default is the user's home database.
    **settings
        Fields of `Job`, such as ``top_k=5``. They override the values in `job_file`.

    Returns
    -------
    dict
        The run's summary as plain JSON, with the keys of ``tdne run --json``.

    Raises
    ------
    TDNEError
        If a setting or the graph is invalid, the run fails the quality gate, or the database or
        the run store is unavailable.
    """
    if not isinstance(driver, neo4j.Driver):
        raise InputError(
            f"driver has the type {type(driver).__name__}, which is not a neo4j.Driver. "
            "Pass the result of GraphDatabase.driver()."
        )
    connection = ExternalDriverConnection("the driver's address", database=database, driver=driver)
    return run_job(Job.load(job_file, settings), connection).to_dict()
