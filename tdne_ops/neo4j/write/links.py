"""Replace a job's predicted relationships with those of a run.

All links of a source node change in one transaction, so no node has links from two runs.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from tdne_ops.batching import split_by_weight
from tdne_ops.config.prediction import PredictionSettings
from tdne_ops.config.source import SourceSettings
from tdne_ops.neo4j.database import LOCK_TIMEOUT, Database, Transaction, run_query
from tdne_ops.neo4j.names import REJECTED_TYPE, build_name_filter
from tdne_ops.neo4j.nodes import MATCH_NODE_PAIRS, NodeReferences
from tdne_ops.neo4j.scan import scan_nodes
from tdne_ops.neo4j.write.executor import WriteExecutor
from tdne_ops.neo4j.write.link_diff import (
    LINK_PROPERTIES,
    LinkKey,
    LinkValues,
    apply_link_diff,
    compute_link_diff,
)
from tdne_ops.neo4j.write.mode import WriteMode
from tdne_ops.progress import track_progress
from tdne_ops.storage import schemas
from tdne_ops.storage.metadata import WriteCounts

BATCH_SIZE = 5000  # stored and new links together


@dataclass(frozen=True)
class NewLinks:
    """The links of a run.

    Parameters
    ----------
    nodes : NodeReferences
    table : pyarrow.Table
        The source and target as rows of `nodes`, and the columns in `LINK_PROPERTIES`.
    relationship_type : str
        The type to write.
    resolved_condition : str
        The result of `build_resolved_condition`.
    """

    nodes: NodeReferences
    table: pa.Table
    relationship_type: str
    resolved_condition: str


@dataclass(frozen=True)
class _VerifiedLinks:
    """The links that a batch of source nodes should have."""

    expected: dict[LinkKey, LinkValues] = field(default_factory=dict)
    unverified_source_ids: set[str] = field(default_factory=set)  # their links are left unchanged
    skipped_count: int = 0


def build_resolved_condition(
    source: SourceSettings, prediction: PredictionSettings, input_types: list[str]
) -> str:
    """Return Cypher for whether a user has rejected or created the link from `source` to `target`.

    That may have happened since the run read the graph, which can be days before the write.
    `input_types` are the relationship types that the run read.
    """
    arrow = "-[{}]->" if source.directed else "-[{}]-"
    patterns = [arrow.format(f":{REJECTED_TYPE}")]
    if prediction.links == "new" and source.query is None:
        target_type = prediction.target_relationship_type
        type_filter = build_name_filter([target_type] if target_type else input_types)
        input_arrow = "<-[{}]-" if source.orientation == "reverse" else arrow
        patterns.append(input_arrow.format(type_filter))
    return " OR ".join(f"EXISTS {{ (source){pattern}(target) }}" for pattern in patterns)


def write_links(
    executor: WriteExecutor, relationship_types: list[str], links: NewLinks
) -> WriteCounts:
    """Replace the job's relationships of `relationship_types` with `links`.

    A link is skipped if an endpoint fails verification, or if a user has resolved it.
    """
    table = links.table.sort_by(schemas.SOURCE_COLUMN).combine_chunks()
    source_rows, offsets, counts = np.unique(
        table[schemas.SOURCE_COLUMN], return_index=True, return_counts=True
    )
    link_counts = _count_stored_links(executor.database, relationship_types)
    rows_by_source = {}
    source_ids = links.nodes.get_element_ids(source_rows)
    for source_id, offset, count in zip(source_ids, offsets, counts, strict=True):
        rows_by_source[source_id] = range(offset, offset + count)
        link_counts[source_id] += count

    def verify_batch(tx: Transaction, batch: list[str]) -> _VerifiedLinks:
        rows = [row for source_id in batch for row in rows_by_source.get(source_id, ())]
        return _verify_links(tx, links, table.take(rows)) if rows else _VerifiedLinks()

    return _synchronize_links(executor, relationship_types, link_counts, verify_batch)


def remove_links(executor: WriteExecutor, relationship_types: list[str]) -> WriteCounts:
    """Remove the job's relationships of `relationship_types`."""
    if not relationship_types:  # an empty filter would match all types
        return WriteCounts()
    link_counts = _count_stored_links(executor.database, relationship_types)
    return _synchronize_links(
        executor, relationship_types, link_counts, lambda tx, batch: _VerifiedLinks()
    )


def _synchronize_links(
    executor: WriteExecutor,
    relationship_types: list[str],
    link_counts: Counter[str],
    verify_batch: Callable[[Transaction, list[str]], _VerifiedLinks],
) -> WriteCounts:
    """Give each source in `link_counts` the links that `verify_batch` returns for it."""
    job_name = executor.lease.job_name

    def synchronize_batch(tx: Transaction, batch: list[str]) -> WriteCounts:
        links = verify_batch(tx, batch)
        verified_ids = [node_id for node_id in batch if node_id not in links.unverified_source_ids]
        # The lease's lock serializes the batches, which would otherwise deadlock on their
        # endpoints. It also waits for an earlier attempt whose commit is still in progress.
        executor.renew_lease(tx)
        diff = compute_link_diff(tx, job_name, relationship_types, verified_ids, links.expected)
        if executor.mode is WriteMode.APPLY:
            apply_link_diff(tx, job_name, diff)
        return diff.count_changes() + WriteCounts(links_skipped=links.skipped_count)

    def get_timeout(batch: list[str]) -> float:
        # One source cannot be split, so its timeout grows if it has more than BATCH_SIZE links.
        return LOCK_TIMEOUT * max(link_counts[batch[0]] / BATCH_SIZE, 1)

    source_ids = list(link_counts)
    spans = split_by_weight(np.array(list(link_counts.values()), int), BATCH_SIZE)
    batches = [source_ids[span.start : span.stop] for span in spans]
    batch_counts = executor.execute_batches(synchronize_batch, batches, get_timeout)
    return sum(track_progress("write the links", batch_counts, len(batches)), WriteCounts())


def _verify_links(tx: Transaction, links: NewLinks, batch: pa.Table) -> _VerifiedLinks:
    """Keep the rows of `batch` that are unresolved and whose endpoints pass verification."""
    nodes = links.nodes
    sources = batch[schemas.SOURCE_COLUMN].to_numpy()
    targets = batch[schemas.TARGET_COLUMN].to_numpy()
    endpoints = np.union1d(sources, targets)
    unverified_rows = endpoints[~nodes.verify_nodes(tx, endpoints)]
    is_verified = ~np.isin(sources, unverified_rows) & ~np.isin(targets, unverified_rows)
    source_ids = nodes.get_element_ids(sources[is_verified])
    target_ids = nodes.get_element_ids(targets[is_verified])

    query = f"""{MATCH_NODE_PAIRS}
        WITH i WHERE {links.resolved_condition}
        RETURN collect(i) AS resolved_indexes"""
    [row] = run_query(tx, query, source_ids=source_ids, target_ids=target_ids)
    resolved_indexes = set(row["resolved_indexes"])

    verified_links = batch.filter(is_verified)
    columns = [verified_links[name].to_pylist() for name in LINK_PROPERTIES]
    link_rows = zip(source_ids, target_ids, *columns, strict=True)
    expected = {
        LinkKey(source_id, target_id, links.relationship_type): values
        for index, (source_id, target_id, *values) in enumerate(link_rows)
        if index not in resolved_indexes
    }
    unverified_source_ids = set(nodes.get_element_ids(np.intersect1d(sources, unverified_rows)))
    return _VerifiedLinks(expected, unverified_source_ids, len(batch) - len(expected))


def _count_stored_links(database: Database, relationship_types: list[str]) -> Counter[str]:
    """Count the relationships of these types, of any job, by their source's element id."""
    pattern = f"(n)-[{build_name_filter(relationship_types)}]->()"
    return_clause = f"""
        RETURN collect(elementId(n)) AS element_ids, collect(COUNT {{ {pattern} }}) AS counts"""
    link_counts = Counter[str]()
    for row in scan_nodes(database, return_clause, condition=f"EXISTS {{ {pattern} }}"):
        link_counts.update(dict(zip(row["element_ids"], row["counts"], strict=True)))
    return link_counts
