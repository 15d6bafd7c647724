"""The commands that manage a job in the database: init, run, status, rollback and clean."""

import json
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from tdne_ops.cli.console import print_result, show_progress
from tdne_ops.cli.parameters import AsJSON, DryRun, JobFile, JobFlags, JobName, RunsPath, load_job
from tdne_ops.errors import InputError


def init(
    job_file: Annotated[
        Path | None, Parameter(help="The output file. The default is standard output.")
    ] = None,
    /,
) -> None:
    if job_file and job_file.exists():
        raise InputError(f"{job_file} exists. Name a new file.")
    from tdne_ops.io.output import open_output
    from tdne_ops.neo4j.connection import Connection
    from tdne_ops.pipeline.job_template import generate_job_template

    with open_output(job_file) as file:
        file.write(generate_job_template(Connection.from_environment()).encode())


def run(job_file: JobFile = None, /, *, as_json: AsJSON = False, flags: JobFlags = None) -> None:
    job = load_job(job_file, flags)
    with show_progress():
        from tdne_ops.neo4j.connection import Connection
        from tdne_ops.pipeline.runner import run_job

        summary = run_job(job, Connection.from_environment())
    from tdne_ops.report.text import format_summary

    print(json.dumps(summary.to_dict()) if as_json else format_summary(summary))


def status(
    job_file: JobFile = None,
    /,
    *,
    name: JobName = None,
    runs_path: RunsPath = None,
    as_json: AsJSON = False,
) -> None:
    job = load_job(job_file, name=name, runs_path=runs_path)
    with show_progress():
        from tdne_ops.neo4j.connection import Connection
        from tdne_ops.pipeline.lifecycle import get_status

        result = get_status(job, Connection.from_environment())
    print_result(result, as_json)


def rollback(
    job_file: JobFile = None,
    /,
    *,
    name: JobName = None,
    runs_path: RunsPath = None,
    dry_run: DryRun = None,
    as_json: AsJSON = False,
) -> None:
    job = load_job(job_file, name=name, runs_path=runs_path, dry_run=dry_run)
    with show_progress():
        from tdne_ops.neo4j.connection import Connection
        from tdne_ops.pipeline.lifecycle import rollback_job

        result = rollback_job(job, Connection.from_environment())
    print_result(result, as_json)


def clean(
    job_file: JobFile = None,
    /,
    *,
    name: JobName = None,
    runs_path: RunsPath = None,
    dry_run: DryRun = None,
    as_json: AsJSON = False,
) -> None:
    job = load_job(job_file, name=name, runs_path=runs_path, dry_run=dry_run)
    with show_progress():
        from tdne_ops.neo4j.connection import Connection
        from tdne_ops.pipeline.lifecycle import clean_job

        result = clean_job(job, Connection.from_environment())
    print_result(result, as_json)
