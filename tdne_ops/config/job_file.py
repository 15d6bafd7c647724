"""Read a YAML job file as strings, so that only a setting's own type converts its value.

YAML 1.1 would construct 8 from `010`, 90 from `1:30` and False from the label `no`.
"""

import re
from collections.abc import Collection
from pathlib import Path

import yaml

from tdne_ops.config.base import check_key
from tdne_ops.credentials import redact_credentials
from tdne_ops.errors import InputError

NULL_TAG = "tag:yaml.org,2002:null"
STANDARD_TAG = re.compile(r"tag:yaml\.org,2002:[a-z]+")

SettingValue = str | list[str] | None


def read_job_file(file: Path, known_keys: Collection[str]) -> dict[str, SettingValue]:
    """Return the settings in `file`. Raise `InputError` for a key that is not in `known_keys`."""
    if (root := _compose_document(file)) is None or root.tag == NULL_TAG:
        return {}
    if not isinstance(root, yaml.MappingNode):
        raise InputError(
            f"{file} holds no settings. Write one `key: value` on each line. For a list of edges, "
            "use `tdne predict` or `tdne load`."
        )
    settings: dict[str, SettingValue] = {}
    for key_node, value_node in root.value:
        key = _get_text(key_node, f"The key at line {key_node.start_mark.line + 1}")
        check_key(key, known_keys)
        if key in settings:
            raise InputError(f"The job file sets {key!r} twice. Keep one of them.")
        settings[key] = _get_value(value_node, key)
    return settings


def _compose_document(file: Path) -> yaml.Node | None:
    try:
        return yaml.compose(file.read_bytes(), yaml.SafeLoader)
    except OSError as error:
        path = redact_credentials(str(file))
        raise InputError(f"Cannot read the job file {path}: {error.strerror}.") from None
    except RecursionError:
        raise InputError(f"{file} is nested too deeply. A value is a scalar or a list.") from None
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        location = f" at line {mark.line + 1}, column {mark.column + 1}" if mark else ""
        problem = getattr(error, "problem", None) or getattr(error, "reason", "")
        # PyYAML quotes the text that it found, which may be a password. A tab is safe to show.
        problem = re.sub(r""", but found.*|(?<!expected)(?<!or) (?!'\\t')(['"]).*\1""", "", problem)
        raise InputError(f"{file} is not valid YAML{location}: {problem}.") from None


def _get_value(node: yaml.Node, key: str) -> SettingValue:
    """Only a list's own items are visited, so nested aliases are never expanded."""
    if isinstance(node, yaml.SequenceNode) and STANDARD_TAG.fullmatch(node.tag):
        return [_get_text(item, f"An item of {key}") for item in node.value]
    text = _get_text(node, key)
    return None if node.tag == NULL_TAG else text


def _get_text(node: yaml.Node, subject: str) -> str:
    if not STANDARD_TAG.fullmatch(node.tag):
        raise InputError(f"{subject} has an unknown YAML tag. Quote a value that starts with !.")
    if not isinstance(node, yaml.ScalarNode):
        node_type = "mapping" if isinstance(node, yaml.MappingNode) else "sequence"
        raise InputError(f"{subject} cannot be a {node_type}. Give a single value.")
    if node.tag == NULL_TAG and not node.value:
        raise InputError(f"{subject} is empty in the job file. Give a value, or remove it.")
    return node.value
