"""Records that people make themselves, as rows of a table or as JSON objects: which field means what."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

from mnemule.crdt.edits import DEFAULT_ROLE
from mnemule.crdt.errors import UsageError
from mnemule.node.base.arguments import metadata_registers
from mnemule.node.importers.dates import CLOCK, read_time, time_if_any
from mnemule.node.importers.drafts import NO_ID, Draft, with_slot
from mnemule.node.importers.memories import DERIVED_FIELDS
from mnemule.node.importers.shapes import Fields, object_at, text_at
from mnemule.node.importers.text import tidy
from mnemule.node.notes.records import Record

# The first name that a record has is taken. Any other stays as metadata.
_NAMES = {
    "user_id": ("user_id", "userid", "user", "user_name", "username"),
    "agent_id": ("agent_id", "agent"),
    "run_id": ("run_id", "session_id", "conversation_id"),
    "actor_id": ("actor_id", "speaker", "author"),
    "role": ("role",),
    "created_at": ("created_at", "timestamp", "created", "created_on", "date_time", "datetime", "date", "time"),
    "expiration_date": ("expiration_date", "expires_at", "expires"),
    "metadata": ("metadata",),
}
KNOWN_NAMES = frozenset(name for names in _NAMES.values() for name in names) | {"id"}
_ROLES = {"user": "user", "human": "user", "assistant": "assistant", "ai": "assistant", "tool": "tool"}
_DROPPED = frozenset((*DERIVED_FIELDS, "embedding", "embeddings", "vector")) - {"score", "hash"}


@lru_cache(maxsize=1024)
def plain_name(name: str) -> str:
    """Spells "Created At", "createdAt" and "CREATED_AT" alike."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", name))
    return re.sub(r"[\s_-]+", "_", words.strip().lstrip("\ufeff").lower())


def key_for(fields: Iterable[str], names: Iterable[str]) -> str | None:
    keys = {plain_name(key): key for key in fields}
    return next((keys[name] for name in names if name in keys), None)


def _sorted_out(fields: Fields) -> tuple[dict[str, Any], dict[str, Any]]:
    """Returns the fields that have a meaning, under our names for them, and then the rest."""
    rest = {key: value for key, value in fields.items() if value is not None and value != ""}
    keys = {plain_name(key): key for key in rest}
    time = rest[keys["time"]] if "time" in keys else None
    clock = keys.pop("time") if isinstance(time, str) and CLOCK.fullmatch(time) else None
    if "time" in keys and not any(time_if_any(time, order) for order in ("dmy", "mdy")):
        del keys["time"]  # It may as well be a duration.
    known = {}
    for meaning, names in _NAMES.items():
        name = next((name for name in names if name in keys), None)
        if name and _fits(meaning, rest[keys[name]]):
            known[meaning] = rest.pop(keys[name])
    if clock and isinstance(day := known.get("created_at"), str) and ":" not in day and not day.isdigit():
        known["created_at"] = f"{day} {rest.pop(clock)}"
    return known, rest


def _fits(meaning: str, value: object) -> bool:
    if meaning == "role":  # A column of that name may as well hold job titles.
        return isinstance(value, str) and value.strip().lower() in (*_ROLES, "system")
    return isinstance(value, dict) if meaning == "metadata" else meaning != "actor_id" or isinstance(value, str)


def dates_of(fields: Fields) -> list[object]:
    known, _ = _sorted_out(fields)
    return [known[meaning] for meaning in ("created_at", "expiration_date") if meaning in known]


def row(fields: Fields, text_key: str | None, order: str | None) -> Iterator[Draft]:
    given = fields.get(text_key or "")
    text = tidy(given) if isinstance(given, str) else ""
    if not text:
        raise UsageError(f"it has no text in `{text_key}`" if text_key else "it has no text")
    known, rest = _sorted_out({key: value for key, value in fields.items() if key != text_key})
    if (role := known.get("role", DEFAULT_ROLE).strip().lower()) == "system":
        return
    metadata = {"source_id" if key == "id" else key: value for key, value in rest.items() if key not in _DROPPED}
    metadata |= object_at(known, "metadata")
    # Some libraries keep these among the metadata.
    for meaning in ("user_id", "agent_id", "run_id", "actor_id", "created_at"):
        if meaning in metadata and meaning not in known:
            known[meaning] = metadata.pop(meaning)
    user_id, agent_id, run_id, actor_id = (
        tidy(text_at(known, meaning) or "") or None for meaning in ("user_id", "agent_id", "run_id", "actor_id")
    )
    at, expires = read_time(known.get("created_at"), order), read_time(known.get("expiration_date"), order)
    last_day = expires.date().isoformat() if expires else None
    record = Record(NO_ID, text, user_id, agent_id, run_id, _ROLES[role], actor_id, at, metadata, last_day)
    metadata_registers(metadata)  # Refuses what is too deep or too large to hash.
    key = ("row", text, agent_id, run_id, record.role, actor_id, at and at.timestamp(), _as_resaved(metadata))
    draft = Draft(record._replace(is_chat="role" in known), key, may_repeat=True)
    yield with_slot(draft, metadata["source_id"]) if "source_id" in metadata else draft


def _as_resaved(metadata: Fields) -> dict[str, Any]:
    """Returns metadata in a form that survives a data frame, which writes 3 as 3.0 and a gap as null."""
    return {
        key: int(value) if isinstance(value, float) and value.is_integer() else value
        for key, value in metadata.items()
        if value is not None
    }
