"""Records of memory stores, which are taken verbatim: Mem0's, Chroma's and our own."""

from collections.abc import Container, Iterator
from datetime import datetime
from typing import Any

from mnemule.crdt.edits import DEFAULT_ROLE
from mnemule.crdt.errors import UsageError
from mnemule.crdt.hlc import to_ms
from mnemule.node.base.arguments import SCOPE_FIELDS
from mnemule.node.base.export_formats import CSV_COLUMNS, CSV_NODE_COLUMN
from mnemule.node.importers.dates import read_time, time_if_any
from mnemule.node.importers.drafts import NEVER_CHANGED_MS, NO_ID, Draft, Found, guarded, kept_id, with_slot
from mnemule.node.importers.shapes import Fields, as_object, list_at, needed_text, object_at, text_at
from mnemule.node.notes.records import Record

_OWN_FIELDS = (*SCOPE_FIELDS, "role", "actor_id", "created_at", "expiration_date")
# Worked out from a note or by a search, and so not carried over.
DERIVED_FIELDS = ("hash", "updated_at", "text_lemmatized", "score", "score_details", "provenance", "superseded")
_ITEM_FIELDS = (*_OWN_FIELDS, *DERIVED_FIELDS, "id", "memory", "metadata", "facts")
_MARKS = ("project", "topics", "quarantined", "sandboxed", "episode", "trials", "replaced_by", "version", "circle")


def _stored(source_id: str, text: str, fields: Fields, metadata: Fields, order: str | None = None) -> Draft:
    """Returns a memory's draft, whose id is the same whether it comes from a store or from a dump of it."""
    expires = read_time(fields.get("expiration_date"), order)
    user_id, agent_id, run_id = (text_at(fields, field) for field in SCOPE_FIELDS)
    record = Record(
        kept_id(source_id),
        text,
        user_id,
        agent_id,
        run_id,
        text_at(fields, "role") or DEFAULT_ROLE,
        text_at(fields, "actor_id"),
        read_time(fields.get("created_at"), order),
        metadata,
        expires.date().isoformat() if expires else None,
    )
    updated_at = time_if_any(fields.get("updated_at"), order)
    record = record._replace(changed_at=updated_at, is_in_order=False)
    changed_ms = NEVER_CHANGED_MS if "updated_at" in fields else 0
    if updated_at and updated_at != record.created_at:
        changed_ms = max(to_ms(updated_at), NEVER_CHANGED_MS)
    if record.id:
        return Draft(record, ("memory", source_id), known_by="id", changed_ms=changed_ms)
    return with_slot(Draft(record, ("memory", source_id, text), changed_ms=changed_ms), source_id)


def has_export_columns(names: Container[str]) -> bool:
    """Returns whether these are the columns of a table that `export` wrote."""
    return all(column in names for column in CSV_COLUMNS)


def is_item(fields: Fields) -> bool:
    return "memory" in fields and "id" in fields and ("hash" in fields or kept_id(fields["id"]) != NO_ID)


def item(fields: Fields, order: str | None = None) -> Draft:
    """Returns the draft of a memory in the form of `get_all`. Further fields become metadata."""
    # In another system's dump, a field such as `project` is only metadata.
    is_ours = "provenance" in fields or has_export_columns(fields)
    meant = (*_ITEM_FIELDS, *_MARKS, CSV_NODE_COLUMN) if is_ours else _ITEM_FIELDS
    extra = {key: value for key, value in fields.items() if key not in meant and value not in (None, "")}
    metadata = {**extra, **object_at(fields, "metadata")}
    draft = _stored(needed_text(fields, "id"), needed_text(fields, "memory"), fields, metadata, order)
    return draft._replace(record=_marked(draft.record, fields)) if is_ours else draft


def own_item(fields: Fields) -> Draft:
    """Returns the draft of a note of one of our exports, without the fields that are not a note's own."""
    return item({key: value for key, value in fields.items() if key in (*_ITEM_FIELDS, *_MARKS)} | {"provenance": None})


def _marked(record: Record, fields: Fields) -> Record:
    """Returns the record with an export's marks. One that holds it back counts even in a damaged form."""
    trials, reason = list_at(fields, "trials") or [0, 0], fields.get("quarantined")
    if len(trials) != 2:
        raise UsageError("`trials` is not a count of successes and one of failures")
    return record._replace(
        project=text_at(fields, "project"),
        circle=text_at(fields, "circle"),
        topics=list_at(fields, "topics"),
        quarantined=(reason if isinstance(reason, str) else "its source had quarantined it") if reason else None,
        sandboxed=bool(fields.get("sandboxed")),
        episodic=fields.get("episode") is True,
        trials=(trials[0], trials[1]),
        replaced_by=kept_id(fields.get("replaced_by")) or None,
        is_exported=True,
        is_in_order=True,
    )


def payload(source_id: str, value: object) -> Iterator[Draft]:
    """Yields the memory in a Mem0 vector store's payload. Its entities and telemetry record yield nothing."""
    fields = as_object(value)
    if "linked_memory_ids" in fields or fields.get("type") == "user_identity":
        return
    metadata = {key: value for key, value in fields.items() if key not in (*_OWN_FIELDS, "data", *DERIVED_FIELDS[:3])}
    yield _stored(source_id, needed_text(fields, "data"), fields, metadata)


def chroma_document(key: tuple[Any, ...], text: str, metadata: Fields, stored_at: datetime | None) -> Iterator[Draft]:
    user_id, agent_id, run_id = (text_at(metadata, field) for field in SCOPE_FIELDS)
    dates = (time_if_any(metadata.get(field)) for field in ("created_at", "timestamp", "date"))
    at = next(filter(None, dates), stored_at)
    kept = {field: value for field, value in metadata.items() if field not in SCOPE_FIELDS}
    record = Record(NO_ID, text, user_id, agent_id, run_id, created_at=at, metadata=kept, is_in_order=False)
    yield Draft(record, ("chroma", *key), known_by="id")


def is_chroma_dump(fields: Fields) -> bool:
    return "ids" in fields and ("documents" in fields or "metadatas" in fields)


def chroma_dump(fields: Fields) -> Iterator[Found]:
    """Yields the records of a saved result of Chroma's `collection.get()`."""
    ids = list_at(fields, "ids")
    documents, metadatas = (list_at(fields, key) or [None] * len(ids) for key in ("documents", "metadatas"))
    if not len(ids) == len(documents) == len(metadatas):
        raise UsageError("`ids`, `documents` and `metadatas` differ in length")
    for source_id, document, metadata in zip(ids, documents, metadatas, strict=True):
        yield from guarded(_dumped(str(source_id), document, metadata or {}), what=f"record {source_id!r:.60}")


def _dumped(source_id: str, document: object, metadata: object) -> Iterator[Draft]:
    if isinstance(document, str):
        for draft in chroma_document((source_id, document), document, as_object(metadata), None):
            yield with_slot(draft._replace(known_by="content"), source_id)
    else:
        yield from payload(source_id, metadata)
