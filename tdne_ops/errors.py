"""The errors that users can act on. Each message is one line: the cause, then the fix."""

from collections.abc import Iterable
from difflib import get_close_matches

MAX_LISTED_NAMES = 12
MAX_SHOWN_CHARACTERS = 60  # of a user's value in a message


class TDNEError(Exception):
    """The base class of all errors that this package raises deliberately."""


class InputError(TDNEError, ValueError):
    """The settings or the data are invalid, so a retry cannot succeed."""


class SupersededError(InputError):
    """A later run of the job has been published, so this run is obsolete."""


class DamagedRunError(InputError):
    """A file of a run directory is missing or unreadable."""

    def __init__(self, cause: str) -> None:
        super().__init__(cause)
        self.cause = cause

    def __str__(self) -> str:
        return f"{self.cause} Start a new run, with a runs_path that all the workers share."


class TransientError(TDNEError):
    """A server is unavailable or overloaded, so a later retry may succeed."""


def build_unknown_name_error(subject: str, name: str, known_names: Iterable[str]) -> InputError:
    """Return the error for a `name` that is not in `known_names`, with the closest match.

    >>> str(build_unknown_name_error("label", "person", ["Movie", "Person"]))
    "Unknown label 'person'. Did you mean 'Person'?"
    """
    by_casefold = {known.casefold(): known for known in sorted(known_names)}
    if matches := get_close_matches(name.casefold(), by_casefold, n=1):
        hint = f"Did you mean {by_casefold[matches[0]]!r}?"
    elif by_casefold:
        choices = ", ".join(map(repr, list(by_casefold.values())[:MAX_LISTED_NAMES]))
        hint = f"Choose from {choices}{', …' if len(by_casefold) > MAX_LISTED_NAMES else '.'}"
    else:
        hint = "There is none to choose from."
    return InputError(f"Unknown {subject} {name!r}. {hint}")


def check_format_version(subject: str, version: int, max_version: int) -> None:
    """Raise `InputError` if `subject` was stored by a later release."""
    if version > max_version:
        raise InputError(
            f"{subject} has format {version}, and this release reads up to {max_version}. "
            "Upgrade tdne-ops."
        )
