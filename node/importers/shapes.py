"""Taking parts out of parsed JSON whose shape nobody has promised."""

from collections.abc import Iterable, Mapping
from typing import Any

from mnemule.crdt.errors import UsageError
from mnemule.node.importers.vocabulary import plain_name

Fields = Mapping[str, Any]

# Where a record of no special format has its text. The first that it has is taken.
TEXT_NAMES = ("memory", "text", "content", "note", "message", "body", "document", "page_content", "fact")
# The usual names of a record's other fields. The first that it has is taken, and any other stays as metadata.
FIELD_NAMES = {
    "user_id": ("user_id", "userid", "user", "user_name", "username"),
    "agent_id": ("agent_id", "agent"),
    "run_id": ("run_id", "session_id", "conversation_id"),
    "actor_id": ("actor_id", "speaker", "author"),
    "role": ("role",),
    "created_at": ("created_at", "timestamp", "created", "created_on", "date_time", "datetime", "date", "time"),
    "expiration_date": ("expiration_date", "expires_at", "expires"),
    "metadata": ("metadata",),
}
KNOWN_NAMES = frozenset(name for names in FIELD_NAMES.values() for name in names) | {"id"}
PIECES_MAX_DEPTH = 12
_PIECE_KEYS = ("plain_text", "text", "content", "parts", "elements", "children", "rich_text")
_STYLES = ("plain", "bold", "italic", "underline", "strikethrough", "code", "link", "text_link", "mention", "hashtag")
_NOT_SAID = ("thinking", "reasoning", "tool_use", "tool_result", "image", "image_url")


def key_for(fields: Iterable[str], names: Iterable[str]) -> str | None:
    """Returns the key that spells the first of these plain names that any key does."""
    keys = {plain_name(key): key for key in fields}
    return next((keys[name] for name in names if name in keys), None)


def value_at(fields: Fields, name: str) -> Any:
    """Returns the field of this name in any spelling, or None. A name such as "author.name" leads into objects."""
    if name in fields:
        return fields[name]
    if (key := key_for(fields, [plain_name(name)])) is not None:
        return fields[key]
    outer, dot, inner = name.partition(".")
    holder = value_at(fields, outer) if dot else None
    return value_at(holder, inner) if isinstance(holder, dict) else None


def joined_pieces(value: object, depth: int = PIECES_MAX_DEPTH) -> str:
    """Returns a text that may be given as styled pieces, or as blocks of which only some are text."""
    if isinstance(value, str):
        return value
    if depth and isinstance(value, list):
        pieces = [joined_pieces(piece, depth - 1) for piece in value]
        # Styled pieces carry their own spaces, while blocks are paragraphs.
        are_blocks = all(isinstance(piece, dict) and piece.get("type") not in _STYLES for piece in value)
        are_spaced = any(piece[:1].isspace() or piece[-1:].isspace() for piece in pieces)
        return ("\n" if are_blocks and not are_spaced else "").join(filter(None, pieces))
    if not depth or not isinstance(value, dict) or value.get("type") in _NOT_SAID:
        return ""
    if "type" not in value and not value.keys() <= {*_PIECE_KEYS, "role", "href"}:
        return ""  # It is a record of its own, not a piece of a text.
    text = next(filter(None, (joined_pieces(value.get(key), depth - 1) for key in _PIECE_KEYS)), "")
    link = value.get("href") or (value.get("url") if value.get("type") == "link" else None)
    if not isinstance(link, str) or link == text:
        return text
    return f"{text} ({link})" if text else link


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
