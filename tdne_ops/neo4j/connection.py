"""The address and credentials of a Neo4j database."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self
from urllib.parse import urlsplit

import neo4j
from neo4j import exceptions

from tdne_ops.credentials import contains_credentials
from tdne_ops.errors import InputError
from tdne_ops.neo4j.database import Database, get_server_address
from tdne_ops.neo4j.driver_errors import translate_error

DEFAULT_USERNAME = "neo4j"
CONNECTION_TIMEOUT = 15  # seconds


@dataclass(frozen=True)
class Connection:
    """The parameters of a connection to Neo4j.

    Parameters
    ----------
    uri : str
        The server's address, such as ``neo4j://localhost:7687``, without credentials.
    username : str, optional
        The default is ``neo4j``.
    password : str, optional
        Without a password, the driver does not authenticate.
    database : str, optional
        The default is the user's home database.

    Raises
    ------
    InputError
        If `uri` contains credentials.
    """

    uri: str
    username: str | None = None
    password: str | None = field(default=None, repr=False)
    database: str | None = None

    def __post_init__(self) -> None:
        if "@" in self.uri or contains_credentials(self.uri):
            raise InputError(
                "The Neo4j URI contains credentials. Give the username and password separately."
            )

    @classmethod
    def from_environment(cls) -> Self:
        """Read NEO4J_URI, NEO4J_USERNAME, NEO4J_PASSWORD and NEO4J_DATABASE."""
        uri = os.environ.get("NEO4J_URI", "").strip()
        if not uri:
            raise InputError(
                "NEO4J_URI is not set. Set it to the server's address, such as "
                "neo4j://localhost:7687, along with NEO4J_USERNAME and NEO4J_PASSWORD."
            )
        return cls(
            uri,
            username=os.environ.get("NEO4J_USERNAME") or None,
            password=os.environ.get("NEO4J_PASSWORD") or None,
            database=os.environ.get("NEO4J_DATABASE") or None,
        )

    def to_environment(self) -> dict[str, str]:
        """Return the variables that `from_environment` reads."""
        variables = {
            "NEO4J_URI": self.uri,
            "NEO4J_USERNAME": self.username,
            "NEO4J_PASSWORD": self.password,
            "NEO4J_DATABASE": self.database,
        }
        return {name: value for name, value in variables.items() if value}

    @cached_property
    def server_address(self) -> str:
        """The host and port of `uri`, as in `DatabaseInfo.address`."""
        with self.open_driver() as driver:
            return get_server_address(driver)

    def open_driver(self) -> AbstractContextManager[neo4j.Driver]:
        """Return a context manager for a plain driver, without retries or error translation."""
        auth = (self.username or DEFAULT_USERNAME, self.password) if self.password else None
        try:
            address = urlsplit(self.uri)
            if not address.hostname or address.port == 0:  # a non-numeric port raises too
                raise ValueError
            return neo4j.GraphDatabase.driver(
                self.uri,
                auth=auth,
                connection_timeout=CONNECTION_TIMEOUT,
                notifications_min_severity="OFF",
                telemetry_disabled=True,
            )
        except (exceptions.ConfigurationError, ValueError):  # their messages repeat the URI
            raise InputError(
                "The URI is not a Neo4j address. Use the form neo4j://host:7687, with the scheme "
                "neo4j or bolt and optionally +s or +ssc. Only neo4j accepts a query string."
            ) from None

    @contextmanager
    def open(self) -> Iterator[Database]:
        """Connect, and translate the driver errors that are raised inside the block.

        Yields
        ------
        Database

        Raises
        ------
        TransientError
            If the server is unavailable or overloaded.
        InputError
            If the server rejects the credentials, the database name or a request.
        """
        with self.open_driver() as driver:
            database = Database(driver, self.database)
            try:
                driver.verify_connectivity()
                yield database
            except (exceptions.Neo4jError, exceptions.DriverError) as error:
                username = self.username or DEFAULT_USERNAME
                raise translate_error(error, self.uri, username, self.database) from None
            finally:
                database.cancel_retries()


@dataclass(frozen=True)
class ExternalDriverConnection(Connection):
    """A connection through a driver that the caller owns, and that is never closed here.

    Parameters
    ----------
    driver : neo4j.Driver
        The caller's driver. `uri` then appears only in error messages.
    """

    driver: neo4j.Driver = field(repr=False, kw_only=True)

    def open_driver(self) -> AbstractContextManager[neo4j.Driver]:
        """Return a context manager that leaves `driver` open."""
        return nullcontext(self.driver)
