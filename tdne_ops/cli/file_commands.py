"""The commands that read an edge list: embed, predict and load."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from tdne_ops.cli.console import print_result, show_progress
from tdne_ops.cli.parameters import (
    AsJSON,
    EdgesPath,
    EmbedSettings,
    NodesPath,
    OutputPath,
    PredictSettings,
    ReadFlags,
    get_explicit_orientation,
    load_job,
)
from tdne_ops.config.job import Job
from tdne_ops.errors import InputError
from tdne_ops.io.options import STANDARD_STREAM, ReadOptions

if TYPE_CHECKING:
    import pyarrow as pa

    from tdne_ops.graph.snapshot import GraphSnapshot


def embed(
    edges: EdgesPath,
    /,
    *,
    nodes_path: NodesPath = None,
    output: OutputPath = None,
    as_json: AsJSON = False,
    flags: Annotated[EmbedSettings | None, Parameter(name="*", group="Settings")] = None,
    read_options: ReadFlags = None,
) -> None:
    job = load_job(None, flags)
    _check_output(output, edges, nodes_path)

    def generate_tables() -> Iterator["pa.Table"]:
        from tdne_ops.cli.result_tables import generate_vector_tables

        # Only the adjacency matrix is kept, so the edge table's memory is free during the fit.
        graph = _read_input(edges, nodes_path, read_options, job).graph
        yield from generate_vector_tables(graph, job.model, job.execution)

    _write_output(output, generate_tables(), as_json)


def predict(
    edges: EdgesPath,
    /,
    *,
    nodes_path: NodesPath = None,
    output: OutputPath = None,
    as_json: AsJSON = False,
    flags: Annotated[PredictSettings | None, Parameter(name="*", group="Settings")] = None,
    read_options: ReadFlags = None,
) -> None:
    job = load_job(None, flags)
    _check_output(output, edges, nodes_path)

    def generate_tables() -> Iterator["pa.Table"]:
        from tdne_ops.cli.result_tables import compute_link_table

        snapshot = _read_input(edges, nodes_path, read_options, job)
        yield compute_link_table(snapshot, job.model, job.prediction, job.execution)

    _write_output(output, generate_tables(), as_json)


def load(
    edges: EdgesPath,
    /,
    *,
    nodes_path: NodesPath = None,
    label: Annotated[str, Parameter(help="The label that every node gets.")] = "Node",
    relationship_type: Annotated[
        str | None,
        Parameter(name="--type", help="The relationship type. The default is the file's, or LINK."),
    ] = None,
    key: Annotated[str, Parameter(help="The property for each node's key.")] = "id",
    as_json: AsJSON = False,
    read_options: ReadFlags = None,
) -> None:
    from tdne_ops.io.snapshot import read_file_graph
    from tdne_ops.neo4j.connection import Connection
    from tdne_ops.pipeline.loading import load_snapshot_into_database

    connection = Connection.from_environment()
    with show_progress():
        snapshot = read_file_graph(
            edges, read_options or ReadOptions(), nodes_path=nodes_path
        ).snapshot
        result = load_snapshot_into_database(snapshot, connection, label, relationship_type, key)
    print_result(result, as_json)


def _check_output(output: Path | None, *input_paths: str | None) -> None:
    """Reject an `output` that would overwrite an input file."""
    if output is None or str(output) == STANDARD_STREAM or not output.exists():
        return
    for path in input_paths:
        if path and Path(path).exists() and output.samefile(path):
            raise InputError(f"{output} is also an input file. Write to another file.")


def _read_input(
    edges_path: str, nodes_path: str | None, options: ReadOptions | None, job: Job
) -> "GraphSnapshot":
    from tdne_ops.io.snapshot import read_snapshot

    orientation = get_explicit_orientation(job)
    return read_snapshot(
        edges_path, options or ReadOptions(), orientation=orientation, nodes_path=nodes_path
    )


def _write_output(output: Path | None, tables: Iterator["pa.Table"], as_json: bool) -> None:
    """`tables` is a generator, so that an invalid `output` fails before the input is read."""
    with show_progress(prints_table=output is None):
        from tdne_ops.io.output import write_table

        row_count = write_table(output, tables, as_json=as_json and output is None)
    if output and as_json:
        from tdne_ops.pipeline.results import ExportResult

        print_result(ExportResult(run_id=None, path=str(output), row_count=row_count), as_json)
