import pytest


@pytest.fixture(scope="module")
def write_file(tmp_path_factory):
    """A function that writes text or bytes to a file, and returns its path."""
    directory = tmp_path_factory.mktemp("io")

    def write_content(content, name="edges [1]*"):  # the name must not be expanded as a glob
        path = directory / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return str(path)

    return write_content
