"""Records that people make themselves, as rows of a table or as JSON objects: from their fields to a note."""

from collections.abc import Iterator
from datetime import datetime, time
from typing import Any

from mnemule.crdt.edits import DEFAULT_ROLE
from mnemule.crdt.errors import UsageError
from mnemule.node.base.arguments import metadata_registers
from mnemule.node.base.tags import split_tags
from mnemule.node.importers import vocabulary
from mnemule.node.importers.cells import is_missing, thousands, typed
from mnemule.node.importers.date_columns import DATE_PARTS
from mnemule.node.importers.dates import is_clock, read_time, time_if_any, time_in_any_order, with_colon, with_year
from mnemule.node.importers.drafts import NO_ID, Draft, with_slot
from mnemule.node.importers.layouts import Layout
from mnemule.node.importers.memories import DERIVED_FIELDS
from mnemule.node.importers.packed_data import without_packed_data
from mnemule.node.importers.row_texts import text_of
from mnemule.node.importers.shapes import FIELD_NAMES, KNOWN_NAMES, Fields, key_for, object_at, text_at, value_at
from mnemule.node.importers.text import tidy
from mnemule.node.importers.vocabulary import plain_name
from mnemule.node.notes.records import Record

_ROLES = {"user": "user", "human": "user", "assistant": "assistant", "ai": "assistant", "tool": "tool"}
_DROPPED = frozenset((*DERIVED_FIELDS, "embedding", "embeddings", "vector")) - {"score", "hash"}
_TAG_NAMES = sorted(vocabulary.words("columns.tags"), reverse=True)


def row(fields: Fields, layout: Layout) -> Iterator[Draft]:
    """Yields the note of one row, unless it is a system prompt. Raises UsageError if it has no text or a bad date."""
    main = key_for(fields, layout.main_names)
    text, spent = text_of(fields, main, layout)
    if not text:
        raise UsageError(f"it has no text in `{main}`" if main and not layout.template else "it has no text")
    others = {name: value for name, value in fields.items() if name != main or layout.template}
    record = _record({name: _cleaned(name, value, layout) for name, value in others.items()}, layout)
    if record is None:
        return
    # The key is made of the row's cells, so it stays the same when a longer table leads to another choice of text.
    main_text = text if layout.template else _as_text(value_at(fields, main or ""))
    key = _key(main_text, record)
    metadata = _with_tags({name: value for name, value in (record.metadata or {}).items() if name not in spent})
    speaker = record.actor_id or _speaker(fields, layout)
    draft = Draft(record._replace(text=text, metadata=metadata, actor_id=speaker), key, may_repeat=True)
    if main_text and not (layout.template or layout.date_is_given):
        draft = draft._replace(former_key=lambda: _former_key(main_text, others, layout))
    yield with_slot(draft, metadata["source_id"]) if "source_id" in metadata else draft


def _as_text(value: object) -> str:
    return tidy(value) if isinstance(value, str) else ""


def _typed(name: str, value: Any, layout: Layout) -> Any:
    """Returns a table's cell as a number or truth value where it is one. Names and ids stay text."""
    if layout.separator is None or not isinstance(value, str) or name in KNOWN_NAMES:
        return value
    return value if layout.user and name == plain_name(layout.user) else typed(value, layout.separator)


def _cleaned(name: str, value: Any, layout: Layout) -> Any:
    """Returns a value without packed data. In a table, "NA" is no value, and dates are spelled alike for filters."""
    if not isinstance(value, str):
        return value
    value = with_colon(value) if name == layout.clock else with_year(value, layout.years.get(name))
    if layout.separator is not None:
        if is_missing(value, name):
            return None
        if name in layout.date_columns and (moment := time_if_any(value, layout.order)):
            return _spelled(moment)
        if number := thousands(value, layout.decimal_marks.get(name)):
            return number
    return _typed(name, without_packed_data(value), layout)


def _spelled(moment: datetime) -> str:
    is_a_day = moment.time() == time.min and not moment.utcoffset()
    return moment.date().isoformat() if is_a_day else moment.isoformat()


def _record(fields: Fields, layout: Layout) -> Record | None:
    """Returns all of a row's record but its text, or None for a system prompt."""
    known, rest = _sorted_out(fields, layout)
    if (role := known.get("role", DEFAULT_ROLE).strip().lower()) == "system":
        return None
    metadata = {"source_id" if key == "id" else key: value for key, value in rest.items() if key not in _DROPPED}
    metadata |= object_at(known, "metadata")
    # Some libraries keep these among the metadata.
    for meaning in ("user_id", "agent_id", "run_id", "actor_id", "created_at"):
        if meaning in metadata and meaning not in known:
            known[meaning] = metadata.pop(meaning)
    user_id, agent_id, run_id, actor_id = (
        tidy(text_at(known, meaning) or "") or None for meaning in ("user_id", "agent_id", "run_id", "actor_id")
    )
    at = read_time(known.get("created_at"), layout.order)
    expires = read_time(known.get("expiration_date"), layout.order)
    last_day = expires.date().isoformat() if expires else None
    metadata_registers(metadata)  # Refuses what is too deep or too large to hash.
    record = Record(NO_ID, "", user_id, agent_id, run_id, _ROLES[role], actor_id, at, metadata, last_day)
    return record._replace(is_chat="role" in known)


def _sorted_out(fields: Fields, layout: Layout) -> tuple[dict[str, Any], dict[str, Any]]:
    """Returns the fields that have a meaning, under our names for them, and then the rest."""
    rest = {key: value for key, value in fields.items() if value is not None and value != ""}
    keys = {plain_name(key): key for key in rest}
    clock = keys.pop("time") if "time" in keys and is_clock(rest[keys["time"]]) else None
    if "time" in keys and not time_in_any_order(rest[keys["time"]]):
        del keys["time"]  # It may as well be a duration.
    has_usual_date = any(time_in_any_order(rest[keys[name]]) for name in FIELD_NAMES["created_at"] if name in keys)
    known = _chosen(fields, layout, has_usual_date)
    if layout.date_is_given and (given := plain_name(layout.date or "")) in FIELD_NAMES["created_at"]:
        rest.pop(keys.get(given, ""), None)  # As it would be without the option.
    for meaning, names in FIELD_NAMES.items():
        name = next((name for name in names if name in keys), None)
        if name and meaning not in known and _fits(meaning, rest[keys[name]]):
            known[meaning] = rest.pop(keys[name])
    time_of_day = fields.get(layout.clock or clock or "")
    day = known.get("created_at")
    if is_clock(time_of_day) and isinstance(day, str) and ":" not in day and not day.isdigit():
        known["created_at"] = f"{day} {time_of_day}"
        if clock and layout.clock in (None, clock):
            del rest[clock]
    return known, rest


def _chosen(fields: Fields, layout: Layout, has_usual_date: bool) -> dict[str, Any]:
    """Returns the user and the date from the columns that were chosen for them. Those stay in the metadata too."""
    chosen = {"user_id": value_at(fields, layout.user)} if layout.user else {}
    date = value_at(fields, layout.date) if layout.date else _date_of_parts(fields, layout)
    if layout.date_is_given or (not has_usual_date and time_if_any(date, layout.order)):
        chosen["created_at"] = date
    return chosen


def _date_of_parts(fields: Fields, layout: Layout) -> str | None:
    """Returns the date of a table that has a column each for the year, the month and the day."""
    if not all(part in layout.titles for part in DATE_PARTS):
        return None
    return "-".join(str(fields.get(part)) for part in DATE_PARTS)


def _speaker(fields: Fields, layout: Layout) -> str | None:
    speaker = fields.get(layout.speaker or "")
    name = _as_text(speaker.get("name") if isinstance(speaker, dict) else speaker)
    return None if is_missing(name) else name


def _fits(meaning: str, value: object) -> bool:
    if meaning == "role":  # A column of that name may as well hold job titles.
        return isinstance(value, str) and value.strip().lower() in (*_ROLES, "system")
    return isinstance(value, dict) if meaning == "metadata" else meaning != "actor_id" or isinstance(value, str)


def _with_tags(metadata: dict[str, Any]) -> dict[str, Any]:
    """Returns the metadata with its tags as a list under "tags", which is where filters look for them."""
    name = key_for(metadata, _TAG_NAMES)
    return metadata | {"tags": split_tags(metadata[name])} if name and isinstance(metadata[name], str) else metadata


def _key(text: str, record: Record) -> tuple[Any, ...]:
    at = record.created_at and record.created_at.timestamp()
    metadata = _as_resaved(record.metadata or {})
    return "row", text, record.agent_id, record.run_id, record.role, record.actor_id, at, metadata


def _former_key(text: str, fields: Fields, layout: Layout) -> tuple[Any, ...] | None:
    """Returns the key of the row with its cells read by their names alone, under which a store may hold it."""
    try:
        record = _record(
            {name: _typed(name, value, layout) for name, value in fields.items()}, Layout(order=layout.order)
        )
    except UsageError:
        return None
    return record and _key(text, record)


def _as_resaved(metadata: Fields) -> dict[str, Any]:
    """Returns metadata in a form that survives a data frame, which writes 3 as 3.0 and a gap as null."""
    return {
        key: int(value) if isinstance(value, float) and value.is_integer() else value
        for key, value in metadata.items()
        if value is not None
    }
