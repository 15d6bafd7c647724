"""The code blocks and links of README.md and docs/."""

import re
import runpy
import shlex

import networkx as nx
import pytest

from tdne_ops import Job
from tdne_ops.cli import main
from tdne_ops.sandbox.demo import load_demo_graph
from tests.support.manual import PAGES, read_code_blocks
from tests.support.tools import ROOT

RELATIVE_LINK_PATTERN = re.compile(r"\]\((?!http)([^)#]+)#?([^)]*)\)")  # the path and the anchor


@pytest.mark.parametrize(
    "page", ["README.md", "docs/getting-started.md", "docs/files-and-python.md"]
)
def test_shell_and_python_examples_run(db, page):
    load_demo_graph(db.server.connection)
    nx.to_pandas_edgelist(nx.karate_club_graph()).to_csv("edges.csv", index=False)
    commands = [line for block in read_code_blocks("sh", page) for line in block.splitlines()]
    assert commands
    for command in commands:
        assert main(shlex.split(command)[1:]) == 0, command
    for code in read_code_blocks("python", page):
        if "airflow" not in code:  # the scheduler tests run the DAGs
            exec(code, {})


def test_cypher_examples_return_rows(db):
    load_demo_graph(db.server.connection)
    db.run_job(orientation="undirected", vector_indexes=True)
    has_cypher_25 = db.database.version > (2026,)
    queries = read_code_blocks("cypher", "docs/cypher.md")
    supported_queries = [query for query in queries if has_cypher_25 or "CYPHER 25" not in query]
    # The last two examples accept one predicted link and reject another.
    *results, [accepted_pair], [rejected_pair] = map(db.query, supported_queries)
    assert len(results) >= 4
    assert all(results)

    assert db.run_job(orientation="undirected")["confirmed_link_count"] == 1
    predicted_pairs = db.query("MATCH (a)-[:TDNE_PREDICTED]-(b) RETURN a.name, b.name")
    assert predicted_pairs
    assert accepted_pair not in predicted_pairs
    assert rejected_pair not in predicted_pairs


def test_yaml_examples_are_valid_job_files(tmp_path):
    examples = read_code_blocks("yaml", *PAGES)
    assert examples
    job_file = tmp_path / "job.yaml"
    for example in examples:
        job_file.write_text(example)
        assert Job.load(job_file, {}).model_fields_set > {"name"}


def test_generated_pages_are_up_to_date():
    pages = runpy.run_path(ROOT / "docs" / "generate_reference.py")["generate_pages"]()
    assert pages.keys() == {"settings.md", "api.md", "json.md"}
    assert {name: (ROOT / "docs" / name).read_text() for name in pages} == pages


def test_relative_links_resolve():
    links = [
        (page, path, anchor)
        for page in PAGES
        for path, anchor in RELATIVE_LINK_PATTERN.findall((ROOT / page).read_text())
    ]
    assert links
    for page, path, anchor in links:
        target = (ROOT / page).parent / path
        assert target.exists(), f"{page} links to {path}"
        if anchor:
            heading = f"# {anchor.replace('-', ' ')}\n"
            assert heading in target.read_text().lower(), f"{page} links to {path}#{anchor}"
