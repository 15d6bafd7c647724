"""The base class of the models that are stored as JSON."""

import json
from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, ConfigDict

from tdne_ops.errors import check_format_version
from tdne_ops.storage import schemas

type JsonObject = dict[str, Any]
"""A document before validation. Only this package and the readers of raw properties handle one."""


class StoredModel(BaseModel):
    """A frozen model whose JSON keys come from a table in `schemas`. See `configure_keys`."""

    model_config = ConfigDict(
        frozen=True,
        populate_by_name=True,
        use_attribute_docstrings=True,
        allow_inf_nan=False,
        hide_input_in_errors=True,
        defer_build=True,
    )

    def to_dict(self) -> JsonObject:
        """Return plain JSON values under the stored keys, without the fields that are None."""
        return self.model_dump(mode="json", by_alias=True, exclude_none=True)


def configure_keys(keys: Mapping[str, str]) -> ConfigDict:
    """Return the `model_config` that gives each field its stored key from `keys`."""
    return ConfigDict(alias_generator=lambda field_name: keys[field_name])


def encode_document(model: StoredModel) -> bytes:
    """Serialize `model` as a JSON document that states its format version."""
    document = {schemas.FORMAT_KEY: schemas.FORMAT_VERSION} | model.model_dump(by_alias=True)
    return json.dumps(document).encode()


def check_document_version(subject: str, document: JsonObject) -> None:
    """Raise `InputError`, which names `subject`, if a later release wrote `document`."""
    version = document.get(schemas.FORMAT_KEY)
    if isinstance(version, int):
        check_format_version(subject, version, schemas.FORMAT_VERSION)
