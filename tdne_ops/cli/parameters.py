"""The parameters that several commands share, and their conversion to settings."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from tdne_ops.config.base import Settings
from tdne_ops.config.execution import ExecutionSettings
from tdne_ops.config.job import Job
from tdne_ops.config.model import ModelSettings
from tdne_ops.config.prediction import PredictionSettings
from tdne_ops.config.source import Orientation
from tdne_ops.io.options import ReadOptions


class EmbedSettings(ExecutionSettings, ModelSettings):
    """The settings of a job that apply to the embedding of an edge list."""

    orientation: Orientation = "natural"
    """Read edges from source to target (natural), in reverse, or undirected."""


class PredictSettings(PredictionSettings, EmbedSettings):
    """All the settings of a job that apply to an edge list."""


JobFile = Annotated[Path | None, Parameter(help="A YAML job file. Flags override its settings.")]
JobFlags = Annotated[Job | None, Parameter(name="*", group="Job settings")]
JobName = Annotated[str | None, Parameter(help="The job's name, if there is no job file.")]
RunsPath = Annotated[str | None, Parameter(help="The directory or URI of the job's runs.")]
DryRun = Annotated[bool | None, Parameter(help="Count the changes without applying them.")]

EdgesPath = Annotated[
    str,
    Parameter(
        help="CSV, TSV, space-delimited text or Parquet, optionally gzipped; - is standard input.",
        allow_leading_hyphen=True,
    ),
]
NodesPath = Annotated[
    str | None,
    Parameter(
        name="--nodes",
        help="A CSV, TSV or Parquet file with the column node, and optionally label (A, or A:B).",
        allow_leading_hyphen=True,
    ),
]
ReadFlags = Annotated[ReadOptions | None, Parameter(name="*", group="Input format")]

AsJSON = Annotated[bool, Parameter(name="--json", negative=(), help="Print the result as JSON.")]
OutputPath = Annotated[
    Path | None,
    Parameter(
        name=["--output", "-o"],
        help="The output file. The default is standard output.",
        allow_leading_hyphen=True,
    ),
]


def load_job(job_file: Path | None, flags: Settings | None = None, **overrides: object) -> Job:
    """Load `job_file`, and apply the `flags` that were given and the non-None `overrides`."""
    if flags:
        overrides |= flags.model_dump(exclude_unset=True)
    return Job.load(job_file, {key: value for key, value in overrides.items() if value is not None})


def get_explicit_orientation(job: Job) -> str | None:
    """Return the orientation if a flag set it. Only then does it override Gephi's `Type`."""
    return job.orientation if "orientation" in job.model_fields_set else None
