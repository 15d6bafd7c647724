"""The commands that assess a job on an edge list or on the database: evaluate and estimate."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from tdne_ops.cli.console import print_result, show_progress
from tdne_ops.cli.parameters import (
    AsJSON,
    JobFlags,
    NodesPath,
    PredictSettings,
    ReadFlags,
    get_explicit_orientation,
    load_job,
)
from tdne_ops.config.job import Job
from tdne_ops.errors import InputError
from tdne_ops.io.options import ReadOptions

if TYPE_CHECKING:
    from tdne_ops.pipeline.results import EvaluationResult

JOB_FILE_SUFFIXES = (".yaml", ".yml")

EdgesOrJobFile = Annotated[
    str | None,
    Parameter(help="An edge list, or a YAML job file for the database.", allow_leading_hyphen=True),
]


def evaluate(
    file: EdgesOrJobFile = None,
    /,
    *,
    nodes_path: NodesPath = None,
    time_property: Annotated[
        str | None,
        Parameter(
            name=["--time-property", "--time"],
            help="Hold out the latest 10% of the edges by this property or column.",
        ),
    ] = None,
    as_json: AsJSON = False,
    flags: JobFlags = None,
    read_options: ReadFlags = None,
) -> None:
    edges_path, job = _resolve_input(file, nodes_path, flags)
    with show_progress():
        if edges_path is not None:
            options = read_options or ReadOptions()
            result = _evaluate_file(edges_path, nodes_path, options, job, time_property)
        else:
            from tdne_ops.neo4j.connection import Connection
            from tdne_ops.pipeline.evaluation import evaluate_job

            result = evaluate_job(job, Connection.from_environment(), time_property)
    print_result(result, as_json)


def estimate(
    file: EdgesOrJobFile = None,
    /,
    *,
    nodes_path: NodesPath = None,
    size: Annotated[
        tuple[int, int] | None,
        Parameter(help="The node count and the edge count, instead of reading a graph."),
    ] = None,
    as_json: AsJSON = False,
    flags: JobFlags = None,
    read_options: ReadFlags = None,
) -> None:
    edges_path, job = _resolve_input(file, nodes_path, flags)
    if edges_path is not None:
        size = _count_file_graph(edges_path, nodes_path, read_options or ReadOptions(), job)
    elif size is None:
        from tdne_ops.neo4j.connection import Connection
        from tdne_ops.pipeline.projection import count_database_graph

        size = count_database_graph(job, Connection.from_environment())
    from tdne_ops.pipeline.estimation import estimate_job

    node_count, edge_count = size
    result = estimate_job(job, node_count, edge_count, includes_database=edges_path is None)
    print_result(result, as_json)


def _resolve_input(
    file: str | None, nodes_path: str | None, flags: Job | None
) -> tuple[str | None, Job]:
    """Return the edge list's path, or None if the graph is in the database, and the job."""
    if file is None or file.lower().endswith(JOB_FILE_SUFFIXES):
        if nodes_path is not None:
            raise InputError(
                "--nodes applies only to an edge list. Give an edge list, or remove --nodes."
            )
        return None, load_job(Path(file) if file else None, flags)
    if flags and (unused_keys := flags.model_fields_set - PredictSettings.model_fields.keys()):
        raise InputError(f"{min(unused_keys)} has no effect on a file. Remove it.")
    return file, load_job(None, flags)


def _evaluate_file(
    edges_path: str, nodes_path: str | None, options: ReadOptions, job: Job, time_column: str | None
) -> "EvaluationResult":
    from tdne_ops.backends.factory import open_cpu_backend
    from tdne_ops.io.snapshot import read_file_graph
    from tdne_ops.link_prediction.predictor import LinkPredictor
    from tdne_ops.pipeline.results import EvaluationResult

    graph = read_file_graph(edges_path, options, nodes_path=nodes_path, time_column=time_column)
    snapshot = graph.apply_orientation(get_explicit_orientation(job))
    with open_cpu_backend(job.n_jobs) as backend:
        predictor = LinkPredictor(snapshot, job.prediction, job.random_state, backend)
        evaluation = predictor.evaluate(by_time=bool(time_column))
    # The relationship count is the file's row count, without the mirrored rows of `snapshot`.
    return EvaluationResult.from_evaluation(graph.snapshot, evaluation)


def _count_file_graph(
    edges_path: str, nodes_path: str | None, options: ReadOptions, job: Job
) -> tuple[int, int]:
    """Return the number of nodes and the number of distinct pairs."""
    from tdne_ops.io.snapshot import read_snapshot

    orientation = get_explicit_orientation(job)
    graph = read_snapshot(edges_path, options, orientation=orientation, nodes_path=nodes_path).graph
    return graph.node_count, graph.edge_count
