"""Argument checks that keep a password out of error messages and out of stored settings."""

import os
import re
from collections.abc import Iterable, Sequence

from cyclopts import CycloptsError, UnknownOptionError, UnusedCliTokensError

from tdne_ops.credentials import contains_credentials
from tdne_ops.errors import InputError

# A long option up to its value, or a short option's letter.
OPTION_NAME = re.compile(r"--[\w-]+|-[A-Za-z]")
PASSWORD_OPTION = re.compile(r"-p|--[\w-]*(passw|pwd|secret|token)", re.IGNORECASE)


def check_credentials(arguments: Iterable[str]) -> None:
    """Reject a password option, and any argument that is a URI with credentials."""
    for position, argument in enumerate(arguments, 1):
        # Cypher may compare with any URL, so only a leading one counts.
        is_uri = re.match(r"[^\s'\"]*:/", argument)
        is_password = PASSWORD_OPTION.match(argument) and not os.path.lexists(argument)
        if is_password or (is_uri and contains_credentials(argument)):
            raise InputError(
                f"Argument {position} holds credentials, which no option accepts. Set NEO4J_URI, "
                "NEO4J_USERNAME and NEO4J_PASSWORD, or the object store's own variables."
            )


def check_paths(values: Iterable[object]) -> None:
    """Reject an option that Cyclopts bound to a path parameter, which must accept `-`."""
    for value in map(str, values):
        if (name := OPTION_NAME.match(value)) and not os.path.lexists(value):
            raise InputError(f"Unknown option: {name[0]}.")


def describe_usage_error(error: CycloptsError, arguments: Sequence[str]) -> str:
    """Return Cyclopts' message without the value of any unknown option."""
    if isinstance(error, UnusedCliTokensError):
        names = [name[0] for name in map(OPTION_NAME.match, arguments) if name]
        hint = f", and the spelling of {', '.join(names)}" if names else ""
        return f"Too many arguments. Check the usage in --help{hint}."
    if isinstance(error, UnknownOptionError):  # the value would also distort the suggestion
        keyword = error.token.keyword or error.token.value
        error.token = error.token.evolve(keyword=keyword.partition("=")[0])
    message = str(error)
    for argument in sorted(arguments, key=len, reverse=True):
        if name := OPTION_NAME.match(argument):
            message = message.replace(argument, name[0])
    return message
