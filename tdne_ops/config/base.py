"""The base class of all settings, the types of their values, and their error messages."""

import re
import unicodedata
from collections.abc import Collection, Mapping
from os import PathLike
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from tdne_ops.credentials import contains_credentials, redact_credentials
from tdne_ops.errors import InputError, build_unknown_name_error


def validate_name(name: str) -> str:
    """Return `name` if it can be quoted in Cypher. Raise `InputError` otherwise.

    Cypher reads escape sequences even between backticks, so a backslash could end the name.
    """
    has_control_character = any(unicodedata.category(char) in ("Cc", "Cs") for char in name)
    if not name or "\\" in name or has_control_character:
        raise InputError(
            f"{name!r} cannot be used as a name. Use one that is not empty and has no backslash "
            "or control character."
        )
    return name


def _reject_boolean(value: Any) -> Any:
    """Pydantic would convert True to 1, and NumPy's True too."""
    if isinstance(value, bool) or getattr(value, "dtype", None) == "bool":
        raise ValueError("input should be a number")
    return value


def _wrap_in_list(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _convert_to_lowercase(value: Any) -> Any:
    return value.lower() if isinstance(value, str) else value


Integer = Annotated[int, BeforeValidator(_reject_boolean)]
Probability = Annotated[float, Field(ge=0, le=1), BeforeValidator(_reject_boolean)]
Name = Annotated[str, AfterValidator(validate_name)]
NameList = Annotated[list[Name], BeforeValidator(_wrap_in_list), Field(min_length=1)]
CASE_INSENSITIVE = BeforeValidator(_convert_to_lowercase)  # GDS writes UNDIRECTED


class Settings(BaseModel):
    """An immutable group of settings, none of which may hold credentials."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        use_attribute_docstrings=True,
        defer_build=True,
        hide_input_in_errors=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _reject_credentials(cls, values: Any) -> Any:
        for key, value in values.items() if isinstance(values, Mapping) else ():
            if key in cls.model_fields and _has_credentials(key, value):
                raise InputError(
                    f"{key} holds a login or a token, and settings are stored in manifests and "
                    "reports. Give credentials in the environment or in an Airflow connection."
                )
        return values

    @classmethod
    def from_mapping(cls, values: Mapping[str, Any]) -> Self:
        """Validate settings.

        Parameters
        ----------
        values : mapping
            The settings by key. An omitted key takes its default.

        Raises
        ------
        InputError
            If a key is unknown or a value is invalid. The message is one line.
        """
        for key in values:
            check_key(str(key), cls.model_fields)
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise convert_validation_error(error) from None


def check_key(key: str, known_keys: Collection[str]) -> None:
    """Raise `InputError` unless `key` is in `known_keys`."""
    if key not in known_keys:
        # In `password=x` or `password:x`, the value is part of the key.
        redacted_key = re.sub(r"(?s)([:=]|(?<=password)\s).+", r"\1***", key)
        raise build_unknown_name_error("setting", redacted_key, known_keys)


def convert_validation_error(error: ValidationError) -> InputError:
    """Return a one-line error for the first invalid setting in `error`."""
    details = error.errors()
    if isinstance(cause := details[0].get("ctx", {}).get("error"), InputError):
        return cause
    key = details[0]["loc"][0]
    messages = [
        detail["msg"].removeprefix("Value error, ") for detail in details if detail["loc"][0] == key
    ]
    requirement = ", or ".join(message[0].lower() + message[1:] for message in messages)
    return InputError(f"{key} cannot be {_describe_value(details[0]['input'])}: {requirement}.")


def _has_credentials(key: str, value: Any) -> bool:
    items = value if isinstance(value, list | tuple | set) else [value]
    texts = [str(item) for item in items if isinstance(item, str | PathLike)]
    if key == "query":  # Cypher may compare with any URL, so only a leading one counts
        texts = [word for text in texts for word in text.split()[:1]]
    return any(
        contains_credentials(text) or (key == "dask_scheduler" and re.search("[@?]", text))
        for text in texts
    )


def _describe_value(value: Any) -> str:
    """A collection may be large or hold a password, so only its type is named."""
    if isinstance(value, Mapping | list | tuple | set) and value:
        return f"a {type(value).__name__}"
    return redact_credentials(repr(value))
