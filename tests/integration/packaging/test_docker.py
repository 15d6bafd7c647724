"""The Compose file, as `docker-compose config` resolves it. No container is started."""

import json
import re
import shutil
import subprocess

from tests.support.tools import ROOT, find_program


def resolve_compose_file(directory):
    command = [find_program("docker-compose"), "--profile", "*", "config", "--format", "json"]
    return subprocess.run(command, cwd=directory, env={}, capture_output=True, text=True)


def test_services_are_pinned_unprivileged_and_on_loopback(tmp_path):
    directory = tmp_path / "docker"
    shutil.copytree(ROOT / "docker", directory, ignore=shutil.ignore_patterns(".env"))
    assert "run docker/make-env.sh" in resolve_compose_file(directory).stderr

    subprocess.run([directory / "make-env.sh"], check=True)
    result = resolve_compose_file(directory)
    assert result.returncode == 0, result.stderr
    services = json.loads(result.stdout)["services"]
    assert all("healthcheck" in services[name] for name in ("neo4j", "postgres", "airflow"))
    for service in services.values():
        assert "build" in service or re.search(r":\d+\.\d+", service["image"])
        assert service["user"].split(":")[0] not in ("0", "root")
    ports = [port for service in services.values() for port in service.get("ports", [])]
    assert {port["host_ip"] for port in ports} == {"127.0.0.1"}
