"""Taking parts out of parsed JSON whose shape nobody has promised."""

from collections.abc import Mapping
from typing import Any

from mnemule.crdt.errors import UsageError

Fields = Mapping[str, Any]

# Where a record of no special format has its text. The first that it has is taken.
TEXT_NAMES = ("memory", "text", "content", "note", "message", "body", "document", "page_content", "fact")


def has_text(fields: Fields) -> bool:
    return any(isinstance(fields.get(name), str) for name in TEXT_NAMES)


def object_at(fields: Fields, key: str) -> Fields:
    if not isinstance(value := fields.get(key) or {}, dict):
        raise UsageError(f"`{key}` is not an object")
    return value


def list_at(fields: Fields, key: str) -> list[Any]:
    if not isinstance(value := fields.get(key) or [], list):
        raise UsageError(f"`{key}` is not a list")
    return value


def text_at(fields: Fields, *keys: str) -> str | None:
    """Returns the first of these fields that is filled in. A whole number, as ids often are, counts as text."""
    for key in keys:
        value = fields.get(key)
        if value is not None and type(value) not in (str, int):
            raise UsageError(f"`{key}` is not text")
        if value is not None and str(value).strip():
            return str(value)
    return None


def needed_text(fields: Fields, *keys: str) -> str:
    if (text := text_at(fields, *keys)) is None:
        raise UsageError(f"it has no `{keys[0]}`")
    return text


def as_object(value: object) -> Fields:
    if not isinstance(value, dict):
        raise UsageError("it is not an object")
    return value


def filled(**fields: Any) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if value not in (None, "", [], {})}
