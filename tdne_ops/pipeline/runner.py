"""Run all stages of a job in one process."""

from tdne_ops.config.job import Job
from tdne_ops.neo4j.connection import Connection
from tdne_ops.pipeline.stages.embed import run_embed
from tdne_ops.pipeline.stages.extract import run_extract
from tdne_ops.pipeline.stages.predict import run_predict
from tdne_ops.pipeline.stages.report import run_report
from tdne_ops.pipeline.stages.write import run_write
from tdne_ops.storage.summary import RunSummary, load_run_summary


def run_job(job: Job, connection: Connection) -> RunSummary:
    """Run extract, embed, predict, write and report, and return the run's summary."""
    run = run_extract(job, connection)
    run_embed(run)
    run_predict(run)
    run_write(run, connection, force=job.force)
    run_report(run)
    return load_run_summary(run)
