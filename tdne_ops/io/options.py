"""Options for what a file's content does not determine. Importing this module is fast."""

from typing import Any, Literal

from pydantic import Field, field_validator

from tdne_ops.config.base import Settings

STANDARD_STREAM = "-"  # the path that stands for standard input or standard output
DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


class ReadOptions(Settings):
    """How to parse an edge list. Each field is a command-line flag; None means detect."""

    source: str | None = None
    """The source column, by name or by 1-based number."""
    target: str | None = None
    """The target column, by name or by 1-based number."""
    weight: str | None = None
    """The weight column, or `none` to read no weights."""
    bipartite: bool = False
    """Treat sources and targets as separate key spaces: prefix keys with `source:` or `target:`."""
    header: bool | None = None
    """Whether the first row is a header."""
    delimiter: str | None = Field(default=None, min_length=1, max_length=1)
    """The field delimiter: one character, `tab` or `space`."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark of the weights."""
    encoding: str = "utf-8"
    """The encoding of a text file, such as cp1252 or utf-16."""

    @field_validator("delimiter", mode="before")
    @classmethod
    def _resolve_delimiter_name(cls, value: Any) -> Any:
        return DELIMITER_NAMES.get(value, value)
