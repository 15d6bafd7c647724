"""Airflow's exceptions, which moved into its SDK during 3.x, and their mapping from TDNE errors."""

from collections.abc import Iterator
from contextlib import contextmanager

from tdne_ops.errors import InputError, SupersededError

try:
    from airflow.sdk.exceptions import (
        AirflowFailException,
        AirflowNotFoundException,
        AirflowSkipException,
    )
except ImportError:
    from airflow.exceptions import (  # type: ignore[no-redef]
        AirflowFailException,
        AirflowNotFoundException,
        AirflowSkipException,
    )

__all__ = ["AirflowNotFoundException", "translate_errors"]


@contextmanager
def translate_errors() -> Iterator[None]:
    """Skip a superseded task, and fail one with invalid input. Other errors use the retries."""
    try:
        yield
    except SupersededError as error:
        raise AirflowSkipException(str(error)) from None
    except InputError as error:
        raise AirflowFailException(str(error)) from None
