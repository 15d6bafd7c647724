"""Compare the stored links of some nodes with the expected ones, and apply the difference.

The comparison and the changes share one transaction, so a retry makes no further changes.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

from tdne_ops.neo4j.database import Transaction, run_query
from tdne_ops.neo4j.names import build_name_filter, quote_name
from tdne_ops.neo4j.nodes import MATCH_NODE_PAIRS
from tdne_ops.storage import schemas
from tdne_ops.storage.metadata import WriteCounts

# The properties of a link besides `job`. The columns of a run's links have the same names.
LINK_PROPERTIES = (
    schemas.SCORE_COLUMN,
    schemas.PROBABILITY_COLUMN,
    schemas.RANK_COLUMN,
    schemas.REASON_COLUMN,
    schemas.VIA_COLUMN,
)
MATCH_LINKS = """
    UNWIND range(0, size($element_ids) - 1) AS i
    MATCH ()-[r]->() WHERE elementId(r) = $element_ids[i]"""

type LinkValues = list[Any]  # in the order of LINK_PROPERTIES


class LinkKey(NamedTuple):
    """What identifies one of a job's links."""

    source_id: str  # an element id
    target_id: str
    relationship_type: str


@dataclass(frozen=True)
class LinkDiff:
    """The changes that turn the stored links into the expected ones."""

    missing: dict[LinkKey, LinkValues]  # all of one type
    changed: dict[str, LinkValues]  # by the relationship's element id
    obsolete_ids: list[str]
    unchanged_count: int

    def count_changes(self) -> WriteCounts:
        """Return the number of links in each group."""
        return WriteCounts(
            links_created=len(self.missing),
            links_changed=len(self.changed),
            links_removed=len(self.obsolete_ids),
            links_unchanged=self.unchanged_count,
        )


def compute_link_diff(
    tx: Transaction,
    job_name: str,
    relationship_types: list[str],
    source_ids: list[str],
    expected_links: dict[LinkKey, LinkValues],
) -> LinkDiff:
    """Compare `expected_links` with the job's links of these types that start at `source_ids`."""
    values = ", ".join(f"r.{name}" for name in LINK_PROPERTIES)
    query = f"""
        UNWIND $source_ids AS source_id
        MATCH (source)-[r{build_name_filter(relationship_types)}]->(target)
        WHERE elementId(source) = source_id AND r.job = $job_name
        RETURN collect([elementId(r), source_id, elementId(target), type(r), {values}]) AS links"""
    [row] = run_query(tx, query, source_ids=source_ids, job_name=job_name)
    # A read may return a relationship twice during a concurrent write.
    stored_links = {link[0]: link for link in row["links"]}

    missing = dict(expected_links)
    changed = {}
    obsolete_ids = []
    for element_id, source_id, target_id, type_name, *stored_values in stored_links.values():
        expected_values = missing.pop(LinkKey(source_id, target_id, type_name), None)
        if expected_values is None:
            obsolete_ids.append(element_id)
        elif expected_values != stored_values:
            changed[element_id] = expected_values
    unchanged_count = len(expected_links) - len(missing) - len(changed)
    return LinkDiff(missing, changed, obsolete_ids, unchanged_count)


def apply_link_diff(tx: Transaction, job_name: str, diff: LinkDiff) -> None:
    """Delete, update and create links. Properties that users have added to a link are kept."""
    assignments = ", ".join(
        f"r.{name} = $values[i][{index}]" for index, name in enumerate(LINK_PROPERTIES)
    )
    if diff.obsolete_ids:
        run_query(tx, f"{MATCH_LINKS} DELETE r", element_ids=diff.obsolete_ids)
    if diff.changed:
        query = f"{MATCH_LINKS} SET {assignments}"
        run_query(tx, query, element_ids=list(diff.changed), values=list(diff.changed.values()))
    if diff.missing:
        relationship_type = next(iter(diff.missing)).relationship_type
        query = f"""{MATCH_NODE_PAIRS}
            CREATE (source)-[r:{quote_name(relationship_type)} {{job: $job_name}}]->(target)
            SET {assignments}"""
        run_query(
            tx,
            query,
            job_name=job_name,
            source_ids=[key.source_id for key in diff.missing],
            target_ids=[key.target_id for key in diff.missing],
            values=list(diff.missing.values()),
        )
