import socket

import pytest

from tdne_ops.errors import InputError
from tdne_ops.sandbox.server import find_free_port


def test_requested_port_must_be_free():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        with pytest.raises(InputError, match=f"Cannot listen on port {port}"):
            find_free_port(port)
    assert find_free_port(port) == port


def test_port_out_of_range_is_rejected():
    with pytest.raises(InputError, match="Cannot listen on port 70000"):
        find_free_port(70_000)
