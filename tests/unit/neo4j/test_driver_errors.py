"""The classification and the translation of driver errors."""

import pytest
from neo4j import exceptions

from tdne_ops.errors import InputError, TransientError
from tdne_ops.neo4j.driver_errors import is_retryable, is_splittable, translate_error


class ServerError(exceptions.Neo4jError):
    """The driver has no public constructor for an error with a status code."""

    message = "first line\nsecond line"
    code = None

    def __init__(self, code):
        super().__init__()
        self.code = code


@pytest.mark.parametrize(
    ("code", "expected_retryable", "expected_splittable", "expected_class"),
    [
        ("Neo.ClientError.Transaction.LockClientStopped", True, True, TransientError),
        ("Neo.TransientError.General.MemoryPoolOutOfMemoryError", True, True, TransientError),
        ("Neo.TransientError.General.TransactionMemoryLimit", False, True, TransientError),
        ("Neo.ClientError.Statement.EntityNotFound", True, False, TransientError),
        ("Neo.DatabaseError.General.UnknownError", False, False, TransientError),
        ("Neo.DatabaseError.Schema.ConstraintCreationFailed", False, False, InputError),
        ("Neo.ClientError.Statement.SyntaxError", False, False, InputError),
    ],
)
def test_server_error_is_classified(code, expected_retryable, expected_splittable, expected_class):
    error = ServerError(code)
    assert is_retryable(error) == expected_retryable
    assert is_splittable(error) == expected_splittable
    translated = translate_error(error, "neo4j://localhost", "neo4j", None)
    assert type(translated) is expected_class
    assert "second line" not in str(translated)


def test_unavailable_server_is_reported_without_query_string():
    error = exceptions.ServiceUnavailable("refused")
    translated = translate_error(error, "neo4j://localhost:7687?region=eu", "neo4j", None)
    assert isinstance(translated, TransientError)
    assert "at neo4j://localhost:7687 (refused)" in str(translated)
