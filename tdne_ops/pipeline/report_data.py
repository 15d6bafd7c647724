"""Collect the data of a run's report. Its size does not grow with the graph."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tdne_ops.neo4j.database import Database
from tdne_ops.neo4j.nodes import NodeReferences
from tdne_ops.pipeline.run_nodes import load_node_references
from tdne_ops.report.data import ReportData, ReportLink
from tdne_ops.storage import schemas
from tdne_ops.storage.metadata import DisplayNames, EmbedMetadata, ExtractMetadata, StopMetadata
from tdne_ops.storage.run import Run
from tdne_ops.storage.summary import load_run_summary
from tdne_ops.storage.tables import decode_matrix

TOP_LINK_COUNT = 25
NODE_SAMPLE_SIZE = 4000  # for the plots of the vectors


def save_display_names(run: Run, database: Database, nodes: NodeReferences) -> None:
    """Save the names of the top links' nodes, so that the report stage needs no database."""
    names = nodes.fetch_display_names(database, _list_node_rows(_read_top_links(run)))
    run.write_metadata(DisplayNames(names=names))


def load_report_data(run: Run) -> ReportData:
    """Read the summary, the top links and a fixed sample of the vectors from `run`."""
    nodes = load_node_references(run)
    sample_rows = np.sort(np.random.default_rng(0).permutation(len(nodes))[:NODE_SAMPLE_SIZE])
    vectors = run.take_rows(schemas.VECTORS_TABLE, sample_rows)
    stop = run.find_metadata(StopMetadata)
    return ReportData(
        summary=load_run_summary(run),
        stop_reason=stop.reason if stop else None,
        settings=run.job.model_dump(exclude_defaults=True, exclude={"runs_path", "name"}),
        history=run.read_metadata(ExtractMetadata).history,
        links=_load_report_links(run, nodes),
        labels=nodes.format_labels(sample_rows).to_pylist(),
        feature_vectors=decode_matrix(vectors[schemas.FEATURES_COLUMN]),
        role_vectors=decode_matrix(vectors[schemas.EMBEDDING_COLUMN]),
        step_factor=np.array(run.read_metadata(EmbedMetadata).step_factor),
    )


def _load_report_links(run: Run, nodes: NodeReferences) -> list[ReportLink]:
    """Name each node by its display name or, if it has none, by its key."""
    links = _read_top_links(run)
    rows = _list_node_rows(links)
    names = dict(zip(rows, nodes.get_keys(rows).to_pylist(), strict=True))
    if display_names := run.find_metadata(DisplayNames):
        names |= display_names.names
    return [
        ReportLink(
            rank=link[schemas.RANK_COLUMN],
            source=names[link[schemas.SOURCE_COLUMN]],
            target=names[link[schemas.TARGET_COLUMN]],
            score=link[schemas.SCORE_COLUMN],
            probability=link[schemas.PROBABILITY_COLUMN],
            reason=link[schemas.REASON_COLUMN],
            via=[names[row] for row in link[schemas.VIA_COLUMN] or []],
        )
        for link in links.to_pylist()
    ]


def _read_top_links(run: Run) -> pa.Table:
    return next(run.iterate_parts(schemas.LINKS_TABLE))[:TOP_LINK_COUNT]


def _list_node_rows(links: pa.Table) -> list[int]:
    """Return the distinct nodes that are an endpoint of a link or in its `via`, in order."""
    columns = (
        links[schemas.SOURCE_COLUMN],
        links[schemas.TARGET_COLUMN],
        pc.list_flatten(links[schemas.VIA_COLUMN]),
    )
    return sorted({row for column in columns for row in column.to_pylist()})
