"""Download Neo4j Community from its official Maven artifacts, and a Java runtime for it."""

import logging
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from tdne_ops.errors import InputError, TDNEError

log = logging.getLogger(__name__)

DEFAULT_VERSION = "5.26.30"
JAVA_VERSION = 25


@dataclass(frozen=True)
class Neo4jInstallation:
    """The paths of the `java` executable and of the server's JAR files."""

    java_path: str
    jar_paths: tuple[str, ...]


@cache
def install_neo4j(version: str = DEFAULT_VERSION) -> Neo4jInstallation:
    """Locate Java and the server's JAR files, and download those that are missing.

    Parameters
    ----------
    version : str
        The Neo4j release.

    Returns
    -------
    Neo4jInstallation

    Raises
    ------
    InputError
        If the `sandbox` extra is not installed.
    TDNEError
        If a download fails.
    """
    try:
        import jgo
        from filelock import FileLock
        from jgo.util.java import JavaLocator
    except ImportError:
        raise InputError('The sandbox needs its extra: pip install "tdne-ops[sandbox]"') from None
    log.info("Starting Neo4j %s (the first start downloads it, in about a minute)", version)
    try:
        with FileLock(Path.home() / ".m2" / "tdne.lock"):  # concurrent downloads share their files
            java_path = JavaLocator(java_version=JAVA_VERSION).locate()
            jar_paths = jgo.build(f"org.neo4j:neo4j:{version}").all_jars
    except (OSError, RuntimeError) as error:
        raise TDNEError(
            f"Cannot download Neo4j {version} or Java {JAVA_VERSION}: {error}"
        ) from error
    return Neo4jInstallation(str(java_path), tuple(sorted(map(str, jar_paths))))
