"""Generate a commented job file from the labels and types in a database."""

import json
from collections.abc import Iterator, Mapping

from tdne_ops.config.job import Job
from tdne_ops.neo4j.connection import Connection
from tdne_ops.neo4j.read.statistics import TypeStatistics, count_labels, describe_types
from tdne_ops.pipeline.projection import resolve_job_projection

HEADER = "# A job for `tdne run`. Every key is optional: uncomment a key to set it."
ORIENTATION_SECTION = """\
# natural, reverse, or undirected if the direction has no meaning.
orientation: natural"""
NODE_KEY_SECTION = """\
# Some labels have no uniqueness constraint. A node with only such labels is identified by its
# element id. Add constraints, or name a key property that every node has.
# node_id_property: null"""
LIMITS_SECTION = """\
# One link is predicted for every ten edges, unless you set a limit.
# top_n: 1000
# top_k: 5"""


def generate_job_template(connection: Connection) -> str:
    """Return the YAML text of a valid job, with the optional settings as comments."""
    with connection.open() as database:
        projection = resolve_job_projection(database, Job())
        label_counts = count_labels(database)
        types = describe_types(database, projection.relationship_types)
    return "\n\n".join(_generate_sections(label_counts, projection.unique_keys, types)) + "\n"


def _generate_sections(
    label_counts: Mapping[str, int],
    unique_keys: Mapping[str, str],
    types: Mapping[str, TypeStatistics],
) -> Iterator[str]:
    yield HEADER
    yield _format_labels(label_counts, unique_keys)
    yield _format_types(types)
    yield ORIENTATION_SECTION
    numeric_properties = {name for stats in types.values() for name in stats.numeric_properties}
    if numeric_properties:
        yield _format_weight(sorted(numeric_properties))
    if label_counts.keys() - unique_keys.keys():
        yield NODE_KEY_SECTION
    if len(types) > 1:
        largest_type = max(types, key=lambda name: types[name].relationship_count)
        yield (
            "# Learn from all types, and predict only one.\n"
            f"# target_relationship_type: {_quote_scalar(largest_type)}"
        )
    yield LIMITS_SECTION


def _format_labels(label_counts: Mapping[str, int], unique_keys: Mapping[str, str]) -> str:
    lines = ["# Every node with a relationship is read, unless you list labels.", "# node_labels:"]
    for label, node_count in label_counts.items():
        line = f"#   - {_quote_scalar(label)}  # {node_count:,} nodes"
        if label in unique_keys:
            line += f", keyed by {_quote_scalar(unique_keys[label])}"
        lines.append(line)
    return "\n".join(lines)


def _format_types(types: Mapping[str, TypeStatistics]) -> str:
    lines = ["# Delete the types that should not affect the vectors.", "relationship_types:"]
    for name, stats in types.items():
        patterns = ", ".join(
            f"{_quote_scalar(':'.join(source_labels))} to {_quote_scalar(':'.join(target_labels))}"
            for source_labels, target_labels in stats.endpoint_labels
        )
        lines.append(f"  - {_quote_scalar(name)}  # {stats.relationship_count:,}: {patterns}")
    return "\n".join(lines)


def _format_weight(numeric_properties: list[str]) -> str:
    choices = ", ".join(map(_quote_scalar, numeric_properties))
    suggestion = "weight" if "weight" in numeric_properties else numeric_properties[0]
    return (
        f"# A larger weight means a stronger relationship. Numeric properties: {choices}.\n"
        f"# relationship_weight_property: {_quote_scalar(suggestion)}"
    )


def _quote_scalar(name: str) -> str:
    """Quote `name` so that YAML reads it as a string, and it stays on one line."""
    return json.dumps(name, ensure_ascii=not name.isprintable())
