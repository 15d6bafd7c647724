import stat
from pathlib import Path

import pytest

from tdne_ops.io.atomic import open_atomically


@pytest.fixture
def path(tmp_path):
    path = tmp_path / ("x" * 255)  # the maximum length of a file name
    path.write_bytes(b"old")
    return path


def test_content_is_replaced_when_block_ends(path):
    with open_atomically(path) as file:
        file.write(b"new")
        file.flush()
        assert path.read_bytes() == b"old"
    assert path.read_bytes() == b"new"
    assert list(path.parent.iterdir()) == [path]


def test_exception_keeps_old_content_and_deletes_temporary_file(path):
    with pytest.raises(KeyboardInterrupt), open_atomically(path) as file:
        file.write(b"new")
        raise KeyboardInterrupt
    assert path.read_bytes() == b"old"
    assert list(path.parent.iterdir()) == [path]


def test_mode_sets_permissions(path):
    with open_atomically(path, mode=0o604):
        pass
    assert stat.S_IMODE(path.stat().st_mode) == 0o604


def test_chmod_failure_is_ignored(path, monkeypatch):
    def raise_permission_error(*_):
        raise PermissionError

    monkeypatch.setattr(Path, "chmod", raise_permission_error)
    with open_atomically(path, mode=0o600) as file:
        file.write(b"new")
    assert path.read_bytes() == b"new"


def test_missing_directory_raises_os_error(tmp_path):
    with pytest.raises(FileNotFoundError), open_atomically(tmp_path / "missing" / "file"):
        pass
