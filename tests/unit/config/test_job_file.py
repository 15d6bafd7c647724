import time

import pytest

from tdne_ops import Job, TDNEError


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_windows_encodings_and_line_endings_are_read(tmp_path, encoding):
    (file := tmp_path / "job.yaml").write_bytes("node_labels: [Café]\r\n".encode(encoding))
    assert Job.load(file, {}).node_labels == ["Café"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("topk: 3", "Did you mean 'top_k'"),
        ("top_k: yes", "top_k cannot be 'yes'"),
        ("threshold: yes", "threshold cannot be 'yes'"),
        ("threshold: false", "threshold cannot be 'false'"),
        ("threshold: .nan", "threshold cannot be '.nan'"),
        ("top_k: 1:30", "top_k cannot be '1:30'"),
        ("top_k: 0x10", "top_k cannot be '0x10'"),
        ("top_k: 1e3", "top_k cannot be '1e3'"),
        ("top_k: 1.10", "top_k cannot be '1.10'"),
        ("name: null", "name cannot be None"),
        ("name: !include other.yaml", "name has an unknown YAML tag"),
        ("node_labels:\n  - A\n  -", "item of node_labels is empty"),
        ("node_labels: &self [*self]", "item of node_labels cannot be a sequence"),
        ("node_labels: {A, B}", "node_labels cannot be a mapping"),
        ("? [top_k]\n: 1", "key at line 1 cannot be a sequence"),
        pytest.param("top_k: " + "[" * 2000, "nested too deeply", id="deep nesting"),
        ("top_k: [5", "expected ',' or ']'"),
        ("node_labels:\n\t- A", r"character '\\t'"),
        ("top_k: 1\n  rank: 2", "line 2"),
        ("top_k: 1\ntop_k: 2", "'top_k' twice"),
        ("- top_k", "holds no settings"),
        ("node_labels: []", "at least 1 item"),
        ("node_labels: ['a\\u0060']", "backslash"),
        ("write_property: tdne_features", "are the same"),
        ("query: RETURN 1\nrelationship_types: A", "no effect"),
    ],
)
def test_invalid_file_raises_single_line_error(tmp_path, text, message):
    (file := tmp_path / "job.yaml").write_text(text)
    with pytest.raises(TDNEError, match=message) as error_info:
        Job.load(file, {})
    assert "\n" not in str(error_info.value)


@pytest.mark.parametrize(
    "text", ["007", "010", "1:30", "1_000", "0x10", "1e3", "1.10", "2026-01-08", "no", "on", "="]
)
def test_names_are_not_converted_to_yaml_types(tmp_path, text):
    (file := tmp_path / "job.yaml").write_text(
        f"name: {text}\nnode_labels: {text}\nrelationship_types:\n  - {text}\n  - null\n"
    )
    job = Job.load(file, {})
    assert (job.name, job.node_labels, job.relationship_types) == (text, [text], [text, "null"])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("top_k: 010", {"top_k": 10}),
        ("top_n: 1_000", {"top_n": 1000}),
        ("threshold: 1e-3", {"threshold": 0.001}),
        ("dry_run: yes\nforce: Off", {"dry_run": True, "force": False}),
        ("top_k: null\nnode_labels: ~", {"top_k": None, "node_labels": None}),
        ("node_labels: 'null'", {"node_labels": ["null"]}),
        ("write_property: !!str 007", {"write_property": "007"}),
        (
            "source_labels: &labels [A]\ntarget_labels: *labels",
            {"source_labels": ["A"], "target_labels": ["A"]},
        ),
        ("---\n# only a comment", {}),
    ],
)
def test_setting_type_determines_conversion(tmp_path, text, expected):
    (file := tmp_path / "job.yaml").write_text(text)
    assert Job.load(file, {}).model_dump(exclude_unset=True) == {"name": "job", **expected}


@pytest.mark.parametrize("key", Job.model_fields)
def test_empty_value_error_names_key(tmp_path, key):
    (file := tmp_path / "job.yaml").write_text(f"{key}:\n#  - A\n")
    with pytest.raises(TDNEError, match=f"^{key} is empty"):
        Job.load(file, {})


def test_nested_aliases_are_rejected_without_expansion(tmp_path):
    text = "&level0 [A, A]"
    for level in range(1, 25):
        text = f"&level{level} [{text}, *level{level - 1}]"
    (file := tmp_path / "job.yaml").write_text(f"top_k: {text}")
    start = time.process_time()
    with pytest.raises(TDNEError, match="item of top_k cannot be a sequence"):
        Job.load(file, {})
    assert time.process_time() - start < 1
