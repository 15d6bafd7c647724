"""Credentials are detected in settings, and redacted from messages."""

import traceback
from pathlib import Path

import pytest

from tdne_ops import Job, TDNEError
from tdne_ops.cli import main
from tdne_ops.credentials import redact_credentials

SECRET = "hunter2"
URI = f"neo4j://me:{SECRET}@127.0.0.1"


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        (f"Cannot read me:{SECRET}@127.0.0.1.", "Cannot read me:***@127.0.0.1."),
        (f"s3://bucket?a=1&sig={SECRET} failed", "s3://bucket?a=1&sig=*** failed"),
        (f"NEO4J_PASSWORD={SECRET}", "NEO4J_PASSWORD=***"),
        ("s3://connection_id@bucket?design=1", "s3://connection_id@bucket?design=1"),
    ],
)
def test_redaction_replaces_only_secrets(message, expected):
    assert redact_credentials(message) == expected


@pytest.mark.parametrize(
    ("key", "value"),
    [
        *((key, URI) for key in Job.model_fields),
        ("top_k", {"password": SECRET}),
        ("node_labels", [("me", SECRET)]),
        ("runs_path", f"s3://id:{SECRET}@bucket/runs"),
        ("runs_path", f"s3://id:a/{SECRET}#b@bucket/runs"),
        ("runs_path", f"s3://id:1/{SECRET}@bucket/runs"),
        ("runs_path", f"s3://id%3A{SECRET}@bucket/runs"),
        ("runs_path", Path(f"s3://id:{SECRET}@bucket/runs")),
        ("runs_path", f"simplecache::s3://:{SECRET}@bucket"),
        ("runs_path", f"https://{SECRET}@127.0.0.1/runs"),
        ("runs_path", f"s3://bucket/runs?secret={SECRET}"),
        ("runs_path", f"s3://bucket/runs?key={SECRET}"),
        ("runs_path", f"s3://bucket/runs?a=1&X-Amz-Signature={SECRET}"),
        ("runs_path", f"az://container/runs?sv=1&sig={SECRET}"),
        ("dask_scheduler", f"tls://{SECRET}@127.0.0.1:1"),
        ("dask_scheduler", f"me:{SECRET}@127.0.0.1:1"),
        ("dask_scheduler", f"127.0.0.1:1?token={SECRET}"),
    ],
)
def test_setting_with_secret_is_rejected_without_echo(key, value):
    for create_job in (lambda: Job.from_mapping({key: value}), lambda: Job(**{key: value})):
        with pytest.raises(ValueError, match=key) as error_info:
            create_job()
        assert SECRET not in "".join(traceback.format_exception(error_info.value))


def test_uri_as_job_file_is_redacted():
    with pytest.raises(TDNEError, match="Cannot read the job file") as error_info:
        Job.load(URI, {})
    assert SECRET not in str(error_info.value)


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("runs_path", "s3://connection_id@bucket/runs"),
        ("runs_path", "abfs://container@account.dfs.core.windows.net/runs"),
        ("runs_path", "s3://bucket/key=1/12:00/runs@2"),
        ("runs_path", "/home/me@example.org/runs"),
        ("runs_path", "C:/Users/me@example.org/runs"),
        ("dask_scheduler", "tcp://[::1]:8786"),
        ("write_property", "http://example.org:8080/terms/@vector#key"),
        ("query", "MATCH (source {url: 'https://a/?token=1'})-[:TO]->(target) RETURN *"),
    ],
)
def test_setting_without_secret_is_accepted(key, value):
    assert getattr(Job.from_mapping({key: value}), key) == value
    assert main(["estimate", "--size", "9", "9", f"--{key.replace('_', '-')}", value]) == 0
