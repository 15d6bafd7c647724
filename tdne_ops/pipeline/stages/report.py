"""The report stage: run the quality checks, and render the HTML page."""

from tdne_ops.config.stages import Stage
from tdne_ops.pipeline.report_data import load_report_data
from tdne_ops.pipeline.stages.tracking import reset_stage, start_stage
from tdne_ops.storage import schemas
from tdne_ops.storage.run import Run


def run_report(run: Run) -> None:
    """Save the report of `run`, which need not have been written to the database."""
    from tdne_ops.report.page import render_report  # its plotting library is slow to import

    tracker = start_stage(Stage.REPORT)
    reset_stage(run, Stage.REPORT, prerequisite=Stage.PREDICT)
    html, quality_report = render_report(load_report_data(run))
    run.write_file(schemas.REPORT_PAGE_FILE, html)
    tracker.finish(run, quality_report)
