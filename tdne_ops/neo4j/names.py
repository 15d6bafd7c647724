"""Insert user-defined names into Cypher, which takes no parameter for a label or a type."""

from collections.abc import Iterable

from tdne_ops.config.base import validate_name
from tdne_ops.errors import InputError

REJECTED_TYPE = "TDNE_REJECTED"  # users create these relationships to reject a prediction
RESERVED_PREFIXES = ("tdne_", "TDNE_")


def quote_name(name: str) -> str:
    """Validate and escape a name. Every user-defined name enters a query through this function.

    >>> quote_name("a`b c")
    '`a``b c`'
    """
    return "`" + validate_name(name).replace("`", "``") + "`"


def is_quotable(name: str) -> bool:
    """Return whether `quote_name` accepts a name that was read from the database."""
    try:
        validate_name(name)
    except InputError:
        return False
    return True


def build_name_filter(names: Iterable[str] | None) -> str:
    """Return a label or type expression that matches any of `names`, or all if there is none.

    >>> build_name_filter(["A", "B"]), build_name_filter(None)
    (':`A`|`B`', '')
    """
    return ":" + "|".join(map(quote_name, names)) if names else ""


def is_reserved_name(name: str) -> bool:
    """Return whether a property or type name is in this package's namespace."""
    return name.startswith(RESERVED_PREFIXES)
