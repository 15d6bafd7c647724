"""The commands that read a job's run directories: report and export."""

from typing import Annotated, Literal

from cyclopts import Parameter

from tdne_ops.cli.console import print_result
from tdne_ops.cli.parameters import AsJSON, JobFile, JobName, OutputPath, RunsPath, load_job
from tdne_ops.io.options import STANDARD_STREAM


def report(
    job_file: JobFile = None,
    /,
    *,
    output: Annotated[
        OutputPath, Parameter(help="Copy the report to this file, or to standard output with -.")
    ] = None,
    run_id: Annotated[
        str | None, Parameter(name="--run", help="The run's id. The default is the latest run.")
    ] = None,
    name: JobName = None,
    runs_path: RunsPath = None,
    as_json: AsJSON = False,
) -> None:
    job = load_job(job_file, name=name, runs_path=runs_path)
    from tdne_ops.io.output import open_output
    from tdne_ops.pipeline.export import find_run
    from tdne_ops.pipeline.results import ReportResult
    from tdne_ops.pipeline.stages.report import run_report
    from tdne_ops.storage.metadata import QualityReport
    from tdne_ops.storage.schemas import REPORT_PAGE_FILE

    run = find_run(job, run_id, published=False)
    if not run.has_report():
        run_report(run)
    if output:
        with open_output(output) as file:
            file.write(run.read_file(REPORT_PAGE_FILE))
    path = str(output or run.path / REPORT_PAGE_FILE)
    if as_json:
        quality = run.read_metadata(QualityReport)
        result = ReportResult(
            run_id=run.id, path=path, status=quality.status, verdict=quality.verdict
        )
        print_result(result, as_json)
    elif path != STANDARD_STREAM:
        print(path)


def export(
    table: Annotated[Literal["vectors", "links"], Parameter(help="The table to write.")],
    job_file: JobFile = None,
    /,
    *,
    output: OutputPath = None,
    run_id: Annotated[
        str | None, Parameter(name="--run", help="The run's id. The default is the published run.")
    ] = None,
    name: JobName = None,
    runs_path: RunsPath = None,
    as_json: AsJSON = False,
) -> None:
    job = load_job(job_file, name=name, runs_path=runs_path)
    from tdne_ops.io.output import write_table
    from tdne_ops.pipeline.export import find_run, iterate_link_tables, iterate_vector_tables
    from tdne_ops.pipeline.results import ExportResult

    run = find_run(job, run_id, published=True)
    parts = iterate_vector_tables(run) if table == "vectors" else iterate_link_tables(run)
    row_count = write_table(output, parts, as_json=as_json and output is None)
    if output and as_json:
        print_result(ExportResult(run_id=run.id, path=str(output), row_count=row_count), as_json)
