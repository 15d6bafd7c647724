"""The commands that start temporary servers: sandbox and demo."""

import shlex
import sys
import threading
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter


def sandbox(
    *,
    port: Annotated[
        int | None, Parameter(help="The port on 127.0.0.1. The default is a free one.")
    ] = None,
    empty: Annotated[bool, Parameter(help="Do not load the demo graph.")] = False,
    neo4j_version: Annotated[
        str | None, Parameter(help="The Neo4j release, such as 2026.10.2.")
    ] = None,
) -> None:
    from tdne_ops.sandbox.demo import load_demo_graph
    from tdne_ops.sandbox.installation import DEFAULT_VERSION
    from tdne_ops.sandbox.server import Sandbox

    with Sandbox(neo4j_version or DEFAULT_VERSION, port) as server:
        if not empty:
            load_demo_graph(server.connection)
        for name, value in server.connection.to_environment().items():
            print(f"export {name}={shlex.quote(value)}", flush=True)
        print(
            "Ready. Paste these lines into another shell. Ctrl-C deletes the server and its data.",
            file=sys.stderr,
        )
        threading.Event().wait()


def demo(dags: Annotated[Path, Parameter(help="The project's dags directory.")], /) -> None:
    from tdne_ops.sandbox.demo import run_demo

    run_demo(dags)
