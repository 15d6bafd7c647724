import pytest

from tdne_ops.errors import InputError
from tdne_ops.storage.publications import (
    Publication,
    find_publication,
    read_publications,
    write_publication,
)
from tests.support.runs import create_run


def publish_new_run(store, address, database_id):
    run_ids = [create_run(store).id]
    publication = Publication(database_address=address, database_id=database_id, run_ids=run_ids)
    write_publication(store, publication)
    return publication


def test_exact_match_precedes_newer_related_publications(store):
    production = publish_new_run(store, "production", "original")
    copy = publish_new_run(store, "staging", "original")
    assert read_publications(store) == [production, copy]
    assert find_publication(store, "production", "original") == production
    assert find_publication(store, "production", "recreated") == production
    assert find_publication(store, "elsewhere", "original") == copy
    assert find_publication(store, "elsewhere", "unrelated") is None


def test_publication_without_runs_deletes_its_file(store):
    publication = publish_new_run(store, "production", "original")
    write_publication(store, publication.model_copy(update={"run_ids": []}))
    assert not (store.path / publication.file_name).exists()


@pytest.mark.parametrize(
    "content",
    ["", '{"format": 2}', '{"database_address": "a", "database_id": "b", "runs": ["../other"]}'],
)
def test_damaged_publication_is_skipped(store, content):
    publication = publish_new_run(store, "production", "original")
    (store.path / publication.file_name).write_text(content)
    assert read_publications(store) == []


def test_later_format_is_refused(store):
    publication = publish_new_run(store, "production", "original")
    (store.path / publication.file_name).write_text('{"format": 3}')
    with pytest.raises(InputError, match="Upgrade"):
        read_publications(store)
