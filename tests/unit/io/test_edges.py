"""Edge lists in the formats that users save."""

import csv
import gzip
import io

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tdne_ops.errors import InputError
from tdne_ops.io.edges import read_edge_list
from tdne_ops.io.options import ReadOptions

PLAIN_CSV = "source,target,weight\na,b,1.5\nb,c,2\nc,a,1000\n"
PLAIN_ROWS = [("a", "b", 1.5), ("b", "c", 2), ("c", "a", 1000)]


@pytest.fixture(scope="module")
def read_rows(write_file):
    """A function that returns (source, target[, weight][, type]) for each edge of a file."""

    def read_content(content, **options):
        edge_list = read_edge_list(write_file(content), ReadOptions.from_mapping(options))
        edges = edge_list.edges
        columns = [edge_list.keys[edges.source], edge_list.keys[edges.target]]
        if edges.weight is not None:
            columns.append(edges.weight)
        if edges.type_id is not None:
            columns.append([edges.type_names[type_id] for type_id in edges.type_id])
        return list(zip(*columns, strict=True))

    return read_content


@pytest.mark.parametrize(
    "content",
    [
        PLAIN_CSV,
        PLAIN_CSV.strip(),
        "\ufeff" + PLAIN_CSV,
        PLAIN_CSV.replace("\n", "\r\n"),
        PLAIN_CSV.replace("\n", "\r"),
        PLAIN_CSV.replace("\n", ",,,\n"),
        PLAIN_CSV.replace(",", "\t"),
        PLAIN_CSV.replace(",", "|"),
        PLAIN_CSV.replace(",", " , "),
        PLAIN_CSV.replace(",", ";").replace(".", ","),
        PLAIN_CSV.replace(",", ";").replace(".", ",").replace("1000", "1.000"),
        PLAIN_CSV.replace("1000", '"1,000"'),
        PLAIN_CSV.replace("b,c", "\n,,\n  \n# a, b, c, d, e\nsource,target,weight\nb,c"),
        "Friends, by year, 2026, final\n\nFrom me to you\n" + PLAIN_CSV,
        "| source | target | weight |\n|---|---|---|\n|a|b|1.5|\n|b|c|2|\n|c|a|1000|\n",
        "sep=;\n" + PLAIN_CSV.replace(",", ";"),
        "WEIGHT,Target,Type,Source\n1.5,b,Directed,a\n2,c,Directed,b\n1e3,a,Directed,c\n",
        PLAIN_CSV.replace("source,target", "From,To"),
        PLAIN_CSV.replace("source,target,weight", ":START_ID,:END_ID,weight:float"),
        "a,b,1.5\nb,c,2\nc,a,1000\n",
        "a;b;1,5\nb;c;2\nc;a;1000\n",
        "# Edges from here to there; three, in all\n"
        + "# FromNodeId\tToNodeId\tWeight\na\tb\t1.5\nb\tc\t2\nc\ta\t1000\n",
        "% konect\n  a  b 1.5\n#a b c d e f\nb\tc 2 \nc a +1000\n",
        gzip.compress(PLAIN_CSV.encode(), mtime=0),
        pd.read_csv(io.StringIO(PLAIN_CSV)).astype({"source": "category"}).to_parquet(),
    ],
    ids=lambda content: repr(content[:40]),
)
def test_format_variants_give_same_rows(read_rows, content):
    assert read_rows(content) == PLAIN_ROWS


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        (
            "source,target\n007,7\nNA,null\n1e5,9223372036854775807\n",
            {},
            [("007", "7"), ("NA", "null"), ("1e5", "9223372036854775807")],
        ),
        (
            'source,target\n"Doe, J", "O\'Neil, ""Al"""\n#tag,C#\n',
            {},
            [("Doe, J", 'O\'Neil, "Al"'), ("#tag", "C#")],
        ),
        ("source,target,timestamp\n1,2,1700000000\n", {}, [("1", "2")]),
        ("1 2 1700000000\n", {"weight": "none"}, [("1", "2")]),
        ("1 2 2020-01-31\n", {}, [("1", "2")]),
        ("u1,m1\nu2,m2\n", {}, [("u1", "m1"), ("u2", "m2")]),
        ("ann,bob\ncy,di\n", {"header": False}, [("ann", "bob"), ("cy", "di")]),
        (
            "userId,movieId,rating\n1,2,4\n",
            {"source": "movieid", "target": "userId", "weight": "rating"},
            [("2", "1", 4)],
        ),
        ("a knows b\nb knows c\n", {"target": "3"}, [("a", "b"), ("b", "c")]),
        ("0,1\n2,3\n", {}, [("0", "1"), ("2", "3")]),
        ("from,to\n1,1\n", {"bipartite": True}, [("source:1", "target:1")]),
        (
            "from,to,type\na,f,DIRECTED\nb,f,ACTED\n",
            {},
            [("a", "f", "DIRECTED"), ("b", "f", "ACTED")],
        ),
        (
            "from,to,type,relationship_type\na,b,A,B\nb,c,A,\n",
            {},
            [("a", "b", "B"), ("b", "c", "")],
        ),
        ("from,to,Type,relationship_type\na,b,Undirected,KNOWS\n", {}, [("a", "b", "KNOWS")]),
        ("from,to,:TYPE\na,b,Directed\n", {}, [("a", "b", "Directed")]),
        ("from,relationship_type\na,b\n", {"header": True}, [("a", "b")]),
        ("x,1,2\n", {"source": "3", "target": "2", "weight": "none"}, [("2", "1")]),
        (":START_ID(Person),:END_ID(Film)\n1,1\n", {}, [("Person:1", "Film:1")]),
        ("from\tto\tweight\na\tb\t1,234\n", {"decimal": ","}, [("a", "b", 1.234)]),
        ("from,to\né,ü\n".encode("utf-16"), {"encoding": "utf-16"}, [("é", "ü")]),
        (
            pd.DataFrame({"source": [2**63 - 1], "target": [7]}).to_parquet(),
            {},
            [("9223372036854775807", "7")],
        ),
    ],
    ids=lambda value: repr(value)[:40],
)
def test_options_and_header_select_keys_and_columns(read_rows, content, options, expected):
    assert read_rows(content, **options) == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no edges"),
        ("source,target\n", "no edges"),
        ("Title\n\n" + PLAIN_CSV + "\nd\n", "Line 8 has no target"),
        ("source,target\na,b\nDoe, J,c\n", "Line 3 has more than 2 cells"),
        ("source,target\na,b\n\nc,d,e,f,g\n", "Line 4 has more than 2 cells"),
        ("source,target\nc,d,e,f,g\na,b\n", "Line 2 has more than 2 cells"),
        ('source,target\na,b\n"c,d\ne,f\n', "Line 3 opens a quote"),
        ('source,target\n"a,b\nc",d\n', "Line 2 has a source that spans lines"),
        (
            'source,target,weight,note\na,b,1,"x\ny"\nb,c,NaN,\n',
            "Line 4 has the weight 'NaN'",
        ),
        ("1 2 1700000000\n2 3 1700000005\n", "looks like a timestamp"),
        ("1,2,2019\n2,3,2021\n", "looks like a timestamp"),
        ("person,friend\nann,bob\nbob,cy\n", "Line 1 .* may be an edge or a header"),
        ("userId,movieId,rating\n1,2,4\n", "may be an edge or a header"),
        ("a knows b\nb knows c\n", "--target 2 or --target 3"),
        ("1 knows 2\n2 knows 3\n3 knows 1\n", "--target 2 or --target 3"),
        ("source,target\n1,2.0\n2,3.0\n", "Line 2 has the key '2.0'"),
        ("0,1\nann,bob\nbob,cy\n", "may be an edge or a header"),
        (",0,1\n0,ann,bob\n", "index=False"),
        ("%%MatrixMarket matrix coordinate real general\n3 3 1\n1 2 5\n", "Matrix Market"),
        ("a b {'weight': 4}\n", "write_weighted_edgelist"),
        ("far away\nfrom to\naway from\n", "edges above it"),
        ("from\tto\tweight\na\tb\t1,234\n", "Line 2 has '1,234'.*--decimal"),
        ("a b 1,5\nb c 2,5\n", "--delimiter"),
        ("a #b\n#b c\n", "skipped as comments"),
        ("Source,Target,Type\na,b,Directed\nb,c,Mutual\n", "Line 3 has the Type 'Mutual'"),
        ("from,to\né,ü\n".encode("cp1252"), "not utf-8 text"),
        ("from,to\na,b\n".encode("utf-16-le"), "not utf-8 text"),
        (gzip.compress(PLAIN_CSV.encode(), mtime=0)[:-12], "Cannot read"),
        (pd.DataFrame({"source": [1.0], "target": [2.0]}).to_parquet(), "floats"),
        (pd.DataFrame({"source": ["a", None], "target": "b"}).to_parquet(), "Row 2 has no source"),
        (
            pd.DataFrame({"source": [1], "target": 2, "weight": pd.Timedelta(1)}).to_parquet(),
            "weights are of type",
        ),
        (pd.DataFrame({"a": [1], "b": 2, "c": 3}).to_parquet(), "--source and --target"),
    ],
    ids=lambda value: repr(value)[:40],
)
def test_invalid_or_ambiguous_file_raises_error_with_cause(read_rows, content, message):
    with pytest.raises(InputError, match=message):
        read_rows(content)


KEYS = st.text("ab07.,;|'\"%=-é节 ", min_size=1, max_size=6).map(str.strip).filter(bool)


@given(
    st.lists(st.tuples(KEYS, KEYS), min_size=1),
    st.sampled_from(",;\t|"),
    st.sampled_from(["\n", "\r\n", "\r"]),
)
def test_arbitrary_keys_round_trip_under_header(read_rows, rows, delimiter, line_ending):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator=line_ending).writerows(
        [("source", "target"), *rows]
    )
    assert read_rows(text.getvalue()) == rows
