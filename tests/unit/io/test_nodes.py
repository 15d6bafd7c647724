"""Node lists in the formats that users save."""

import gzip

import pandas as pd
import pytest

from tdne_ops.errors import InputError
from tdne_ops.io.nodes import read_node_list
from tdne_ops.io.options import ReadOptions

PLAIN_CSV = "node,label\n007,Person:Actor\nNA,Film\nc,\n"
KEYS = ["007", "NA", "c"]
LABELS = [["Person", "Actor"], ["Film"], []]


@pytest.fixture(scope="module")
def read_nodes(write_file):
    def read_content(content, **options):
        return read_node_list(write_file(content), ReadOptions.from_mapping(options))

    return read_content


def build_parquet(**columns):
    return pd.DataFrame(columns).to_parquet()


@pytest.mark.parametrize(
    "content",
    [
        PLAIN_CSV,
        "\ufeff" + PLAIN_CSV.replace("\n", "\r\n"),
        PLAIN_CSV.replace("\n", ",,\n"),
        PLAIN_CSV.replace(",", "\t"),
        PLAIN_CSV.replace(",", " , "),
        PLAIN_CSV.replace(",", " "),
        PLAIN_CSV.replace(",", ";"),
        PLAIN_CSV.replace(",", ";").replace("Person:Actor", '"Person;Actor"'),
        PLAIN_CSV.replace(":", "; "),
        PLAIN_CSV.replace("Person", ":Person"),
        PLAIN_CSV.replace("node,label", '"Node","LABEL"'),
        PLAIN_CSV.replace("NA,", "\n# a comment\nnode,label\nNA,"),
        "Node list\n\n" + PLAIN_CSV.replace(",", ", "),
        ":LABEL,node\nPerson;Actor,007\nFilm,NA\n,c\n",
        gzip.compress(PLAIN_CSV.encode(), mtime=0),
        build_parquet(node=KEYS, label=["Person:Actor", "Film", None]),
        build_parquet(node=KEYS, label=pd.Categorical(["Person:Actor", "Film", ""])),
        build_parquet(Node=KEYS, label=LABELS),
    ],
    ids=lambda content: repr(content[:40]),
)
def test_format_variants_give_same_nodes(read_nodes, content):
    assert read_nodes(content).to_dict("list") == {"node": KEYS, "label": LABELS}


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ('node\nAnn Lee\nDoe, J\n"Roe; K"\n#tag\n', ["Ann Lee", "Doe, J", "Roe; K", "#tag"]),
        ("\ufeff NODE \r\nnode 1\r\nnode 2\r\nnode\r\n", ["node 1", "node 2", "node"]),
        ("node,\na,\nb,\n", ["a", "b"]),
        ("node;;\na;;\n", ["a"]),
        ("Node list\nnode\na\n", ["a"]),
        (build_parquet(node=[2**63 - 1, 7]), ["9223372036854775807", "7"]),
    ],
    ids=lambda value: repr(value)[:40],
)
def test_single_column_gives_keys_without_labels(read_nodes, content, expected):
    assert read_nodes(content).to_dict("list") == {"node": expected}


def test_only_encoding_and_delimiter_options_apply(read_nodes):
    options = {"encoding": "cp1252", "delimiter": "^", "header": False, "source": "2"}
    for delimiter in "^,":
        nodes = read_nodes(f"node{delimiter}label\né{delimiter}Café\n".encode("cp1252"), **options)
        assert nodes.to_dict("list") == {"node": ["é"], "label": [["Café"]]}


def test_other_columns_are_passed_through(read_nodes):
    nodes = read_nodes(",age,node\n0,31,a\n")
    assert nodes.to_dict("list") == {"node": ["a"], "age": ["31"]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no header with the column node"),
        ("id,label\na,Person\n", "no header with the column node"),
        ("node,label\n", "no nodes"),
        (PLAIN_CSV + "\n,Film\n", "Line 6 has no node"),
        ("node;label\na;Person;Actor\n", "Line 2 has more than 2 cells"),
        ('node,label\na,"A\nb",B\n', "Line 2 has more than 2 cells"),
        ('node,label\na,"A\nb,B"\n', "Line 2 has a label that spans lines"),
        ("node,label\na,A\nb,\"['A', 'B']\"\n", "Line 3 has the label .* as A:B"),
        ("node,label,label\na,A,B\n", "Several columns are named 'label'"),
        ("node\né\n".encode("cp1252"), "not utf-8 text"),
        (build_parquet(nodes=["a"]), "Did you mean 'nodes'"),
        (build_parquet(node=["a", None]), "Row 2 has no node"),
        (build_parquet(node=[1.0]), "floats"),
        (build_parquet(node=[["a"]]), "Store text or integers"),
        (build_parquet(node=["a"], label=[{"name": "A"}]), "labels are of type struct"),
    ],
    ids=lambda value: repr(value)[:40],
)
def test_invalid_file_raises_error_with_cause(read_nodes, content, message):
    with pytest.raises(InputError, match=message):
        read_nodes(content)
