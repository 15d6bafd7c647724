"""Classify the driver's errors, and translate them into this package's errors."""

import re

from neo4j import exceptions

from tdne_ops.errors import InputError, TDNEError, TransientError

# The server reports these as client errors, though the request itself is valid.
INTERRUPTED_CODES = (
    "LockClientStopped",
    "LockAcquisitionTimeout",
    "Transaction.Terminated",
    "TransactionTimedOut",
    "TransactionTimedOutClientConfiguration",
)
MEMORY_CODES = ("OutOfMemoryError", "TransactionMemoryLimit")


def get_error_code(error: BaseException) -> str:
    """Return the server's status code, or an empty string for any other error."""
    return (error.code or "") if isinstance(error, exceptions.Neo4jError) else ""


def get_error_message(error: BaseException) -> str:
    """Return the first line of the message."""
    # A driver error's `message` is a generic GQL text, so only a server error's is used.
    message = error.message if isinstance(error, exceptions.Neo4jError) else None
    return str(message or error).strip().partition("\n")[0]


def is_interrupted(error: BaseException) -> bool:
    """Return whether the transaction timed out or was terminated, as during a lock wait."""
    return get_error_code(error).endswith(INTERRUPTED_CODES)


def is_splittable(error: BaseException) -> bool:
    """Return whether half of the batch may succeed: it needs less memory, time and locks."""
    return is_interrupted(error) or get_error_code(error).endswith(MEMORY_CODES)


def is_retryable(error: BaseException) -> bool:
    """Return whether the same transaction may succeed within seconds."""
    code = get_error_code(error)
    if code.endswith(MEMORY_CODES):  # only the pool is shared with other transactions
        return code.endswith("MemoryPoolOutOfMemoryError")
    if is_interrupted(error) or code.endswith("EntityNotFound"):
        return True
    if not isinstance(error, exceptions.Neo4jError | exceptions.DriverError):
        return False
    # Driver 5 has no exception class for a connection pool timeout.
    is_pool_timeout = "failed to obtain a connection from the pool" in get_error_message(error)
    return is_pool_timeout or isinstance(error, exceptions.IncompleteCommit) or error.is_retryable()


def is_transient(error: BaseException) -> bool:
    """Return whether a later run may succeed with the same settings and data."""
    code = get_error_code(error)
    is_server_error = ".DatabaseError." in code and not code.endswith("ConstraintCreationFailed")
    return is_server_error or is_retryable(error) or is_splittable(error)


def translate_error(
    error: Exception, uri: str, username: str, database_name: str | None
) -> TDNEError:
    """Return the `TransientError` or `InputError` for a driver error.

    The other parameters describe the connection, and appear in the message.
    """
    message = get_error_message(error)
    code = get_error_code(error)
    if isinstance(error, exceptions.AuthError) or ".Security.Authentication" in code:
        return InputError(
            f"Neo4j refused the login of {username!r}. Check the username and password."
        )
    if code.endswith("DatabaseNotFound"):
        return InputError(f"Neo4j has no database {database_name!r}. Check its name.")
    if isinstance(error, exceptions.ServiceUnavailable | exceptions.SessionExpired):
        address = re.split("[?#]", uri)[0]
        return TransientError(
            f"Cannot reach Neo4j at {address} ({message}). Check that it is running, and the "
            "host, port and TLS scheme."
        )
    if is_interrupted(error):
        return TransientError(
            "A transaction was terminated, or kept timing out while another one held a lock "
            f"({code}). Try again later."
        )
    if is_transient(error):
        return TransientError(f"Neo4j cannot serve the request now ({message}). Try again later.")
    return InputError(f"Neo4j refused the request: {message}")
