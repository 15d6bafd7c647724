"""Scan nodes in batches of bounded size, without an index or a sort."""

from collections.abc import Iterator

from tdne_ops.batching import split_batches
from tdne_ops.neo4j.batches import map_batches
from tdne_ops.neo4j.database import Database, Row

PAGE_SIZE = 256  # consecutive node ids
PAGES_PER_BATCH = 40


def scan_nodes(
    database: Database, return_clause: str, *, label_filter: str = "", condition: str = "true"
) -> Iterator[Row]:
    """Run ``MATCH (n<label_filter>) WHERE <condition> <return_clause>`` in batches.

    Node ids may have wide gaps, so a first pass lists the pages of ids that contain a match.

    Yields
    ------
    Row
        The rows of all batches. An aggregation covers one batch.
    """
    pages_query = f"""
        MATCH (n{label_filter}) WHERE {condition}
        RETURN collect(DISTINCT id(n) / {PAGE_SIZE}) AS pages"""
    pages = sorted(database.read(pages_query)[0]["pages"])
    query = f"""
        UNWIND $pages AS page
        UNWIND range(page * {PAGE_SIZE}, page * {PAGE_SIZE} + {PAGE_SIZE - 1}) AS node_id
        MATCH (n{label_filter}) WHERE id(n) = node_id AND ({condition})
        {return_clause}"""
    batches = split_batches(pages, PAGES_PER_BATCH)
    for rows in map_batches(lambda batch: database.read(query, pages=batch), batches):
        yield from rows
