"""An outage of an object store is a transient error, and is never reported as a damaged run."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import s3fs
from upath import UPath

from tdne_ops.config.job import Job
from tdne_ops.errors import InputError, TransientError
from tdne_ops.storage.run_store import RunStore

RUN_ID = "20270101T000000000000Z-abcdef"


@pytest.mark.parametrize(
    ("http_status", "error_code", "expected_error"),
    [
        (503, "ServiceUnavailable", TransientError),
        (500, "InternalError", TransientError),
        (403, "AccessDenied", InputError),
    ],
)
def test_store_errors_are_classified(monkeypatch, http_status, error_code, expected_error):
    body = f"<Error><Code>{error_code}</Code><Message>{error_code}</Message></Error>"

    class FailingHandler(BaseHTTPRequestHandler):
        def send_failure(self):
            self.send_response(http_status)
            self.end_headers()
            if self.command != "HEAD":
                self.wfile.write(body.encode())

        do_GET = do_PUT = do_HEAD = send_failure

    monkeypatch.setattr(s3fs.S3FileSystem, "retries", 1)
    with ThreadingHTTPServer(("127.0.0.1", 0), FailingHandler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        options = {
            "endpoint_url": f"http://127.0.0.1:{server.server_port}",
            "anon": True,
            "config_kwargs": {"retries": {"total_max_attempts": 1}},
        }
        store = RunStore("s3://bucket/runs", "job", lambda root: UPath(root, **options))
        operations = {
            "write": lambda: store.create_run(Job()),
            "list": store.list_runs,
            "read": store.get_run(RUN_ID).check_integrity,
        }
        for action, operation in operations.items():
            with pytest.raises(expected_error, match=f"Cannot {action}") as error_info:
                operation()
            assert error_info.type is expected_error
        server.shutdown()
