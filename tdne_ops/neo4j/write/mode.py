"""Whether a write changes the database."""

from enum import Enum, auto


class WriteMode(Enum):
    """The mode of a write. Both modes return the same counts."""

    APPLY = auto()
    """Change the database."""
    DRY_RUN = auto()
    """Count the changes in read transactions, without a lease."""
