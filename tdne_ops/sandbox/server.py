"""Run a temporary Neo4j Community server in a child process."""

import os
import secrets
import shutil
import socket
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Self

from tdne_ops.errors import InputError, TransientError
from tdne_ops.neo4j.admin import set_initial_password
from tdne_ops.neo4j.connection import Connection
from tdne_ops.sandbox.installation import DEFAULT_VERSION, install_neo4j
from tdne_ops.sandbox.process import SupervisedProcess

START_TIMEOUT = 180  # seconds
POLL_INTERVAL = 0.1  # seconds
LOG_TAIL_LENGTH = 600  # characters in an error message
OPENED_JAVA_PACKAGES = ("java.nio", "java.io", "sun.nio.ch", "java.util.concurrent")


class Sandbox:
    """A context manager that runs an empty Neo4j server on loopback, and deletes it on exit.

    Parameters
    ----------
    version : str
        The Neo4j release.
    port : int, optional
        The Bolt port. By default, any free port.
    heap : str
        The JVM's maximum heap size, as for `-Xmx`.
    settings : mapping, optional
        Entries of neo4j.conf, which override the sandbox's own.

    Attributes
    ----------
    connection : Connection
        The server's URI and its random password.
    home : Path
        The server's temporary directory. It exists only inside the `with` block.
    """

    def __init__(
        self,
        version: str = DEFAULT_VERSION,
        port: int | None = None,
        heap: str = "2g",
        settings: Mapping[str, str] | None = None,
    ) -> None:
        self.version = version
        self.heap = heap
        self.settings = settings or {}
        self.port = find_free_port(port or 0)
        password = secrets.token_hex(12)
        self.connection = Connection(f"bolt://127.0.0.1:{self.port}", "neo4j", password)
        self._process: SupervisedProcess | None = None

    def __enter__(self) -> Self:
        self.home = Path(tempfile.mkdtemp(prefix="tdne-sandbox-"))
        try:
            self._write_configuration()
            self.start()
            set_initial_password(self.connection)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()
        shutil.rmtree(self.home)

    def get_class_path(self) -> list[str]:
        """Return the server's JAR files, followed by those in `home`/plugins."""
        plugin_paths = sorted(map(str, self.home.glob("plugins/*.jar")))
        return [*install_neo4j(self.version).jar_paths, *plugin_paths]

    def start(self) -> None:
        """Start the server on the data in `home`, and wait until it accepts connections.

        Raises
        ------
        TransientError
            If the server exits, or is not ready within START_TIMEOUT seconds.
        """
        log_path = self.home / "console.log"
        self._process = SupervisedProcess(self._build_command(), log_path)
        deadline = time.monotonic() + START_TIMEOUT
        while "Started." not in (output := log_path.read_text(errors="replace")):
            if self._process.poll() is not None or time.monotonic() > deadline:
                raise TransientError(
                    f"Neo4j did not start. Its log ends with {output[-LOG_TAIL_LENGTH:]!r}"
                )
            time.sleep(POLL_INTERVAL)

    def kill(self) -> None:
        """Stop the server with SIGKILL, and keep its data."""
        if self._process:
            self._process.kill()
            self._process = None

    @property
    def _is_version_5(self) -> bool:
        return self.version.startswith("5.")

    def _build_command(self) -> list[str]:
        main_class = "CommunityEntryPoint" if self._is_version_5 else "Neo4jCommunity"
        return [
            install_neo4j(self.version).java_path,
            f"-Xmx{self.heap}",
            "-XX:+UseParallelGC",
            "--add-modules=jdk.incubator.vector",
            *(f"--add-opens=java.base/{package}=ALL-UNNAMED" for package in OPENED_JAVA_PACKAGES),
            "-cp",
            os.pathsep.join(self.get_class_path()),
            f"org.neo4j.server.{main_class}",
            "--console-mode",
            f"--home-dir={self.home}",
            f"--config-dir={self.home / 'conf'}",
        ]

    def _write_configuration(self) -> None:
        disabled_features = ["server.http.enabled", "dbms.usage_report.enabled"]
        if not self._is_version_5:
            disabled_features += ["server.fleet_discovery.enabled", "dbms.fleet_manager.enabled"]
        configuration = {
            **dict.fromkeys(disabled_features, "false"),
            "server.bolt.listen_address": f"127.0.0.1:{self.port}",
            "server.bolt.advertised_address": f"127.0.0.1:{self.port}",
            "server.memory.pagecache.size": "1g",
            "db.tx_log.preallocate": "false",
            "db.tx_log.rotation.retention_policy": "keep_none",
            **self.settings,
        }
        path = self.home / "conf" / "neo4j.conf"
        path.parent.mkdir()
        path.write_text("".join(f"{key}={value}\n" for key, value in configuration.items()))


def find_free_port(requested_port: int = 0) -> int:
    """Return `requested_port` if it is free on loopback, or any free port if it is 0."""
    try:
        with socket.create_server(("127.0.0.1", requested_port)) as listener:
            return int(listener.getsockname()[1])
    except (OSError, OverflowError) as error:
        raise InputError(
            f"Cannot listen on port {requested_port} ({error}). Choose another port."
        ) from None
