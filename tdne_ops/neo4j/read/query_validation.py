"""Validate a user's own query by its execution plan, before it runs."""

import re
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from neo4j.exceptions import ClientError

from tdne_ops.errors import InputError
from tdne_ops.neo4j.database import Database, Transaction
from tdne_ops.neo4j.driver_errors import get_error_message, is_transient
from tdne_ops.neo4j.names import is_reserved_name

TIMESTAMP_COLUMN = "timestamp"
REQUIRED_COLUMNS = {"source", "target"}
OPTIONAL_COLUMNS = {"weight", "relationship_type", TIMESTAMP_COLUMN}

# A name in backticks, which is group 1, or a string literal.
QUOTED_TEXT = re.compile(r"`((?:``|[^`])*)`|\"(?:\\.|[^\"\\])*\"|'(?:\\.|[^'\\])*'")
# A relationship pattern. Group 1 is the text in its brackets.
RELATIONSHIP_PATTERN = re.compile(r"\)<?-(?:\[([^\]]*)\])?->?\(")
# The text in such brackets, if it has a plain list of types, which is group 1.
TYPE_LIST = re.compile(r"\w*:(\w+(?:\|:?\w+)*)(?:[\s*].*)?", re.DOTALL)


class PlanOperator(NamedTuple):
    """One step of an execution plan."""

    name: str
    details: str  # Cypher fragments


class QueryPlan(NamedTuple):
    """The result of EXPLAIN."""

    columns: list[str]
    is_read_only: bool
    operators: list[PlanOperator]


def check_query(
    database: Database,
    query: str,
    prediction_types: Collection[str],
    vector_properties: Collection[str],
    time_property: str | None = None,
) -> None:
    """Check that `query` only reads, returns edges, and cannot read any job's results.

    Parameters
    ----------
    database : Database
    query : str
    prediction_types : collection of str
        The types that hold predictions, besides those with a reserved name.
    vector_properties : collection of str
        The properties that the job writes.
    time_property : str, optional
        If given, it must be "timestamp", and the query must return that column.

    Raises
    ------
    InputError
    """
    plan = explain_query(database, query)
    if not plan.is_read_only:
        raise InputError("The query writes to the database. Give one that only reads.")
    _check_columns(set(plan.columns), time_property)
    for operator in plan.operators:
        if operator.name.startswith("ProcedureCall"):
            raise InputError(
                "The query calls a procedure, which could read predicted relationships. "
                "Write it with MATCH, and name each relationship's type."
            )
        for types in parse_relationship_types(operator.details):
            if not types or any(
                name in prediction_types or is_reserved_name(name) for name in types
            ):
                raise InputError(
                    "The query can match predicted relationships, so the job would train on "
                    "predictions. Name your types in each pattern, as in (a)-[:KNOWS]->(b)."
                )
        for name in vector_properties:
            escaped_name = re.escape(name.replace("`", "``"))
            if re.search(rf"\.`?{escaped_name}(?!\w)", operator.details):
                raise InputError(f"The query reads {name!r}. Write to another property.")


def explain_query(database: Database, query: str) -> QueryPlan:
    """Plan `query` without running it. Raise `InputError` if it is invalid."""

    def fetch_plan(tx: Transaction) -> QueryPlan:
        result = tx.run(f"EXPLAIN {query}")
        columns = list(result.keys())
        summary = result.consume()
        operators = list(_iterate_operators(summary.plan)) if summary.plan else []
        return QueryPlan(columns, summary.query_type == "r", operators)

    try:
        return database.execute_transaction(fetch_plan, write=False)
    except ClientError as error:
        if is_transient(error):
            raise
        message = get_error_message(error)
        raise InputError(f"Neo4j cannot plan the query: {message}. Correct it.") from None


def parse_relationship_types(details: str) -> Iterator[list[str]]:
    """Yield the types of each relationship pattern in `details`. An empty list means any type.

    >>> list(parse_relationship_types('(a)-[r:KNOWS|`IS A`*1..2]->(b)<--(c) WHERE a.x = ")--("'))
    [['KNOWS', 'IS A'], []]
    """
    names_by_placeholder: dict[str, str] = {}

    def create_placeholder(match: re.Match[str]) -> str:
        placeholder = f"_quoted{len(names_by_placeholder)}_"
        names_by_placeholder[placeholder] = (match[1] or "").replace("``", "`")
        return placeholder

    unquoted_details = QUOTED_TEXT.sub(create_placeholder, details)
    for pattern in RELATIONSHIP_PATTERN.finditer(unquoted_details):
        type_list = TYPE_LIST.fullmatch(pattern[1] or "")
        words = re.findall(r"\w+", type_list[1]) if type_list else []
        yield [names_by_placeholder.get(word, word) for word in words]


def _check_columns(columns: set[str], time_property: str | None) -> None:
    if missing_columns := REQUIRED_COLUMNS - columns:
        raise InputError(
            f"The query returns no {min(missing_columns)}. End it like: "
            "RETURN a AS source, b AS target."
        )
    if unknown_columns := columns - REQUIRED_COLUMNS - OPTIONAL_COLUMNS:
        raise InputError(
            f"The query returns {min(unknown_columns)!r}. Return only source, target, weight, "
            "relationship_type and timestamp."
        )
    if time_property and (time_property != TIMESTAMP_COLUMN or TIMESTAMP_COLUMN not in columns):
        raise InputError(
            "A split by time needs the query to return the column timestamp, as in "
            "r.created AS timestamp, and time_property to be 'timestamp'."
        )


def _iterate_operators(plan: dict[str, Any]) -> Iterator[PlanOperator]:
    yield PlanOperator(plan["operatorType"], plan.get("args", {}).get("Details", ""))
    for child in plan.get("children", []):
        yield from _iterate_operators(child)
