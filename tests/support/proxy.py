"""A TCP proxy for the test server, which injects faults at Bolt COMMIT messages."""

import socket
import threading
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from enum import Enum, auto
from itertools import count

COMMIT_MESSAGE = b"\x00\x02\xb0\x12\x00\x00"  # with its chunk header and terminator
BUFFER_SIZE = 2**16


class CommitFault(Enum):
    DROP_COMMIT = auto()  # the server never receives the commit
    DROP_REPLY = auto()  # the server commits, and the client never receives the reply


@contextmanager
def open_proxy(server, on_commit):
    """Yield a `Connection` to `server` through the proxy.

    `on_commit(commit_number)` is called for each commit, counting from 1. It returns a
    `CommitFault`, or None to forward the commit.
    """
    listener = socket.create_server(("127.0.0.1", 0))
    commit_numbers = count(1)

    def forward_replies(upstream, client):
        with suppress(OSError):
            while data := upstream.recv(BUFFER_SIZE):
                client.sendall(data)
        with suppress(OSError):
            client.shutdown(socket.SHUT_RDWR)

    def forward_requests(client):
        with (
            client,
            suppress(OSError),
            socket.create_connection(("127.0.0.1", server.port)) as upstream,
            ExitStack() as cleanup,
        ):
            cleanup.callback(upstream.shutdown, socket.SHUT_RDWR)  # also after a connection reset
            for endpoint in (client, upstream):
                endpoint.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            reply_thread = threading.Thread(target=forward_replies, args=(upstream, client))
            reply_thread.start()
            while data := client.recv(BUFFER_SIZE):
                fault = on_commit(next(commit_numbers)) if data == COMMIT_MESSAGE else None
                if fault is CommitFault.DROP_COMMIT:
                    break
                if fault is CommitFault.DROP_REPLY:
                    client.shutdown(socket.SHUT_RDWR)
                upstream.sendall(data)
                if fault:
                    reply_thread.join()

    def accept_clients():
        with suppress(OSError):
            while True:
                client, _ = listener.accept()
                threading.Thread(target=forward_requests, args=(client,), daemon=True).start()

    threading.Thread(target=accept_clients, daemon=True).start()
    with listener:
        yield replace(server.connection, uri=f"bolt://127.0.0.1:{listener.getsockname()[1]}")
        listener.shutdown(socket.SHUT_RDWR)
