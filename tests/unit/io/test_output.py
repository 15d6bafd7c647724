import json
import stat

import pandas as pd
import pyarrow as pa
import pytest

from tdne_ops.io.output import open_output, write_table

FORMULA_KEYS = ["=1+1", "@a", "+x", "-y", "-5", "b"]


@pytest.mark.parametrize(
    ("name", "delimiter"), [("a.csv", ","), ("a.b.TSV", "\t"), ("a.tsv.gz", "\t"), ("a.gz", ",")]
)
def test_suffix_selects_text_format(tmp_path, name, delimiter):
    part = pa.table({"node": ["é"], "via": [["a", "b"]]})
    assert write_table(tmp_path / name, [part, part]) == 2
    written = pd.read_csv(tmp_path / name, sep=delimiter)
    assert written.to_dict("list") == {"node": ["é"] * 2, "via": ['["a", "b"]'] * 2}


def test_formulas_are_escaped_in_csv_and_unchanged_in_parquet(tmp_path):
    for name in ("nodes.csv", "nodes.parquet"):
        write_table(tmp_path / name, [pa.table({"node": FORMULA_KEYS})])
    escaped_keys = ["'=1+1", "'@a", "'+x", "'-y", "-5", "b"]
    assert pd.read_csv(tmp_path / "nodes.csv").node.tolist() == escaped_keys
    assert pd.read_parquet(tmp_path / "nodes.parquet").node.tolist() == FORMULA_KEYS


def test_json_has_one_object_per_line(capsys):
    write_table(None, [pa.table({"node": FORMULA_KEYS})], as_json=True)
    rows = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    assert rows == [{"node": key} for key in FORMULA_KEYS]


def test_overwriting_follows_symlink_and_keeps_permissions(tmp_path):
    target = tmp_path / "target.csv"
    target.touch(mode=0o600)
    link = tmp_path / "link.csv"
    link.symlink_to(target)
    with open_output(link) as file:
        file.write(b"new")
    assert link.is_symlink()
    assert target.read_bytes() == b"new"
    assert stat.S_IMODE(target.stat().st_mode) == 0o600
