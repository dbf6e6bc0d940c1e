"""Checking what callers pass, before anything is written."""

import json
import logging
import sys
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import date
from typing import Any, NamedTuple
from uuid import UUID

from mnemule.crdt.edits import METADATA_MAX_DEPTH, METADATA_PREFIX
from mnemule.crdt.errors import UsageError, ValidationError, quoted
from mnemule.node.base.chat_messages import as_message_dict, is_message_object
from mnemule.node.base.extent import check_extent
from mnemule.node.base.tags import split_tags
from mnemule.node.base.times import parse_time
from mnemule.palace.source import Scope

NOTE_MAX_BYTES = 4 * 1024 * 1024
METADATA_MAX_BYTES = 256 * 1024
LABEL_MAX_BYTES = 1024
QUERY_MAX_BYTES = 1024 * 1024
BATCH_MAX_MESSAGES = 200_000
# Of what is written: each note has its own copy of the metadata.
BATCH_MAX_BYTES = 256 * 1024 * 1024
_BATCH_TOO_LARGE = f"these messages are over the limit of {BATCH_MAX_BYTES:,} bytes in one call"
_CHARACTER_MAX_BYTES = 4
IMPORTANCE_LEVELS = range(1, 6)
SCOPE_FIELDS = ("user_id", "agent_id", "run_id")
# As in Mem0, metadata can't set these.
_RESERVED_KEYS = (*SCOPE_FIELDS, "actor_id")

logger = logging.getLogger("mnemule")
DEFAULT_USER = "default"


class Said(NamedTuple):
    text: str
    role: str
    name: str | None
    said_at: str | None


def checked_text(text: object, what: str, max_bytes: int) -> str:
    if not isinstance(text, str):
        raise UsageError(f"{what} must be text, not {type(text).__name__}")
    try:
        size = len(text) if text.isascii() else len(text.encode())
    except UnicodeEncodeError as error:
        raise UsageError(f"{what} is not valid Unicode: a lone surrogate at character {error.start}") from None
    if size > max_bytes:
        raise UsageError(f"{what} has {size:,} bytes, over the limit of {max_bytes:,}")
    return str.__str__(text)  # Plain text, even from an enum.


def filled_text(text: object, what: str, max_bytes: int) -> str:
    if not (checked := checked_text(text, what, max_bytes)).strip():
        raise UsageError(f"{what} is blank")
    return checked


def number_text(value: float | UUID, what: str) -> str:
    if isinstance(value, int) and value.bit_length() > 128:
        raise UsageError(f"{what} is {quoted(value)}, over the limit of 128; give it as text")
    return str(value)


def scope_id(value: object, what: str) -> str | None:
    if value is None:
        return None
    if isinstance(value, int | UUID) and not isinstance(value, bool):
        value = number_text(value, what)
    return filled_text(value, what, LABEL_MAX_BYTES).strip()


def scope_of(user_id: object, agent_id: object, run_id: object) -> Scope:
    return Scope(*map(scope_id, (user_id, agent_id, run_id), SCOPE_FIELDS))


def required(scope: Scope) -> Scope:
    if not any(scope):
        raise ValidationError("say whose notes: give at least one of user_id, agent_id and run_id")
    return scope


def required_scope(user_id: object, agent_id: object, run_id: object) -> Scope:
    return required(scope_of(user_id, agent_id, run_id))


def count(value: object, what: str) -> int:
    if not isinstance(value, int) or isinstance(value, bool) or value < 0:
        raise UsageError(f"{what} must be a whole number that is not negative, not {quoted(value)}")
    return min(value, sys.maxsize)


def unknown_names(given: Iterable[str], known: Collection[str], what: str) -> str:
    """Returns the message that refuses these names, with the known one that each may be a slip for."""
    from difflib import get_close_matches  # Only a mistake needs it.

    def described(name: str) -> str:
        near = get_close_matches(name, known, n=1)
        return f"{quoted(name)} (did you mean {near[0]}?)" if near else quoted(name)

    return f"unknown {what}: {', '.join(map(described, given))}"


def said_at(value: object, what: str) -> str | None:
    return None if value is None else parse_time(value, what).isoformat()


def expiry(value: object) -> str | None:
    return None if value is None else parse_time(value, "expiration_date").date().isoformat()


def messages_of(messages: object) -> list[Said]:
    """Returns the messages that become notes: all but the system's and the blank ones."""
    if isinstance(messages, str | Mapping) or is_message_object(messages):
        messages = [messages]
    if not isinstance(messages, list | tuple):
        raise ValidationError(
            f"messages must be text, a dict or a list, not {type(messages).__name__}", "VALIDATION_003"
        )
    if len(messages) > BATCH_MAX_MESSAGES:
        raise UsageError(f"{len(messages):,} messages are over the limit of {BATCH_MAX_MESSAGES:,} in one call")
    if _are_sound_texts(messages):
        return [tuple.__new__(Said, (text, "user", None, None)) for text in messages if text.strip()]
    numbered = dict(enumerate(map(as_message_dict, messages), 1))
    malformed = [number for number, message in numbered.items() if _lacks_content(message)]
    # As in Mem0, a transcript may hold items that are not messages. A call with nothing else is a mistake.
    if malformed and len(malformed) < len(numbered):
        logger.warning("Skipped, for having no `content`: message %s", quoted(malformed)[1:-1])
        for number in malformed:
            del numbered[number]
    said, size = [], 0
    for number, message in numbered.items():
        said.append(_message(message, f"message {number}"))
        # Already here, since checking one long text many times over would take hours.
        if (size := size + len(said[-1].text)) > BATCH_MAX_BYTES:
            raise UsageError(_BATCH_TOO_LARGE)
    return [message for message in said if message.role != "system" and message.text.strip()]


def _are_sound_texts(messages: Sequence[Any]) -> bool:
    """Whether these are all plain texts, well within every limit. It is quick, and may say no where they are."""
    if set(map(type, messages)) != {str} or sum(map(len, messages)) > NOTE_MAX_BYTES // _CHARACTER_MAX_BYTES:
        return False
    try:
        "".join(messages).encode()
    except UnicodeEncodeError:
        return False
    return True


def check_batch(said: list[Said], shared: Mapping[str, Any]) -> None:
    size = len(said) * len(json.dumps(shared)) if shared else 0
    for text, role, name, _ in said:
        size += (len(text) if text.isascii() else len(text.encode())) + len(role) + len(name or "")
        if size > BATCH_MAX_BYTES:
            raise UsageError(_BATCH_TOO_LARGE)


def _lacks_content(message: object) -> bool:
    return isinstance(message, Mapping) and "content" not in message and "tool_calls" not in message


def _message(message: object, what: str) -> Said:
    if isinstance(message, str):
        return Said(checked_text(message, what, NOTE_MAX_BYTES), "user", None, None)
    if not isinstance(message, Mapping) or _lacks_content(message):
        raise ValidationError(f"{what} must be text or a dict with `content`", "VALIDATION_003")
    content = message.get("content")
    if isinstance(content, Mapping) and "type" in content:
        content = [content]
    if isinstance(content, list):
        content = _joined(content, what)
    name = message.get("name")
    return Said(
        checked_text("" if content is None else content, what, NOTE_MAX_BYTES),
        checked_text(message.get("role") or "user", f"the role of {what}", LABEL_MAX_BYTES),
        checked_text(name, f"the name of {what}", LABEL_MAX_BYTES) if name else None,
        said_at(message.get("timestamp"), f"the timestamp of {what}"),
    )


def _joined(parts: list[object], what: str) -> str:
    texts, size = [], 0
    for part in parts:
        texts.append(_part_text(part, what))
        if (size := size + len(texts[-1])) > NOTE_MAX_BYTES:
            raise UsageError(f"{what} is over the limit of {NOTE_MAX_BYTES:,} bytes")
    return "\n".join(texts).strip("\n")


def _part_text(part: object, what: str) -> str:
    """Returns the text of one part of a chat message. An image, for instance, has none."""
    return checked_text(part.get("text", "") if isinstance(part, Mapping) else part, what, NOTE_MAX_BYTES)


def metadata_registers(metadata: object, max_bytes: int = METADATA_MAX_BYTES) -> dict[str, Any]:
    if metadata is None:
        return {}
    if not isinstance(metadata, Mapping):
        raise UsageError(f"metadata must be a dict, not {type(metadata).__name__}")
    check_extent(metadata, "metadata", max_bytes, METADATA_MAX_DEPTH)
    try:
        text = json.dumps(dict(metadata), allow_nan=False, ensure_ascii=False, default=_as_json)
        plain = json.loads(text, parse_int=_whole_number)
    except (TypeError, ValueError) as error:
        cause = "an integer is over the limit of 64 bits" if "set_int_max_str_digits" in str(error) else error
        raise UsageError(f"metadata must be JSON: {cause}") from None
    checked_text(text, "metadata", max_bytes)
    return {METADATA_PREFIX + key: value for key, value in plain.items() if key not in _RESERVED_KEYS}


def with_marks(
    metadata: object, kind: object, tags: object, source: object, importance: object, pinned: object
) -> object:
    """Returns the metadata with these five keys set, where they are given."""
    marks: dict[str, object] = {
        key: filled_text(value, key, LABEL_MAX_BYTES).strip()
        for key, value in (("kind", kind), ("source", source))
        if value is not None
    }
    if tags is not None:
        if not isinstance(tags, str | list | tuple):
            raise UsageError(f"tags must be a list of text, not {type(tags).__name__}")
        listed = split_tags(filled_text(tags, "tags", METADATA_MAX_BYTES)) if isinstance(tags, str) else tags
        marks["tags"] = list(dict.fromkeys(filled_text(tag, "a tag", LABEL_MAX_BYTES).strip() for tag in listed))
    if importance is not None:
        if type(importance) is not int or importance not in IMPORTANCE_LEVELS:
            raise UsageError("importance must be a whole number from 1 to 5")
        marks["importance"] = importance
    if pinned is not None:
        if not isinstance(pinned, bool):
            raise UsageError("pinned must be True or False")
        marks["pinned"] = pinned
    return {**(metadata or {}), **marks} if marks and isinstance(metadata, Mapping | None) else metadata


def _as_json(value: object) -> str:
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, UUID):
        return str(value)
    raise TypeError(f"it holds a {type(value).__name__}")


def _whole_number(digits: str) -> int:
    if not -(2**63) <= (number := int(digits)) < 2**64:
        raise ValueError(f"{digits:.30} is over the limit of 64 bits")
    return number
