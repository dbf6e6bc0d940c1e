"""Telling JSON formats apart by the keys of their records."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from mnemule.crdt.errors import UsageError
from mnemule.node.importers import chats, exports, graphs, memories, rows
from mnemule.node.importers.dates import settle_order
from mnemule.node.importers.drafts import Draft, Found, Skip, UnreadableError, guarded
from mnemule.node.importers.files import READ_ERRORS
from mnemule.node.importers.job import Job
from mnemule.node.importers.json_stream import Entry, entries, starts_as_json
from mnemule.node.importers.shapes import TEXT_NAMES, Fields, as_object
from mnemule.node.importers.text import Document, document_of

# A file none of whose first records is of a known kind is of no known format.
SNIFF_MAX_RECORDS = 200

Reader = Callable[[Entry], Iterable[Found]]


def read(document: Document, job: Job) -> Iterator[Found]:
    reader = _reader(document, job)
    with document.open() as text:
        for entry in entries(text):
            if isinstance(entry, Skip):
                yield entry
            else:
                yield from guarded(_lazily(reader, entry), entry.line)


def _lazily(reader: Reader, entry: Entry) -> Iterator[Found]:
    """Puts off the call until the first record is asked for, so that `guarded` sees its errors."""
    yield from reader(entry)


def _objects(document: Document) -> Iterator[Entry]:
    with document.open() as text:
        yield from (entry for entry in entries(text) if isinstance(entry, Entry) and isinstance(entry.value, dict))


def _reader(document: Document, job: Job) -> Reader:
    has_text, first, seen = False, None, 0
    with document.open() as text:
        for entry in itertools.islice(entries(text), SNIFF_MAX_RECORDS):
            first = first or entry
            seen += 1
            if isinstance(entry, Entry) and isinstance(entry.value, dict):
                if not job.text_column and (reader := _special_reader(entry, job)):
                    return reader
                has_text = has_text or _has_text(entry.value, job)
    # A log that is being written may hold only half of its first line.
    unfinished = seen == 1 and isinstance(first, Skip) and document.source.suffix == ".jsonl"
    if first is not None and not has_text and not (unfinished and starts_as_json(document.head())):
        raise UnreadableError(_unknown(first, document, job))
    dates = ((entry.line, date) for entry in _objects(document) for date in rows.dates_of(entry.value))
    order = job.date_order or settle_order(dates)
    return lambda entry: _plain(as_object(entry.value), job, order)


def _special_reader(entry: Entry, job: Job) -> Reader | None:
    fields = entry.value
    if entry.key is not None:
        return lambda entry: memories.payload(str(entry.key), entry.value)
    if exports.is_export(fields):
        return _of_objects(exports.json_line)
    if memories.is_chroma_dump(fields):
        return _of_objects(memories.chroma_dump)
    for claims, chat in (
        (chats.is_chatgpt, chats.chatgpt),
        (chats.is_claude, chats.claude),
        (chats.is_claude_code, chats.claude_code),
    ):
        if claims(fields):
            return _with_fields(chat, user_id=job.owner(), is_chat=True)
    if graphs.is_mcp(fields):
        owner = job.owner()
        return _with_fields(lambda fields: graphs.mcp(fields, owner), user_id=owner)
    if graphs.is_zep(fields):
        return _of_objects(lambda fields: graphs.zep(fields, lambda: _node_names(job)))
    return None


def _of_objects(reader: Callable[[Fields], Iterable[Found]]) -> Reader:
    return lambda entry: reader(as_object(entry.value))


def _with_fields(reader: Callable[[Fields], Iterable[Found]], **shared: Any) -> Reader:
    """Returns a reader that sets these fields on every record of `reader`."""
    return lambda entry: (
        found._replace(record=found.record._replace(**shared)) if isinstance(found, Draft) else found
        for found in reader(as_object(entry.value))
    )


def _text_key(fields: Fields, job: Job) -> str | None:
    return rows.key_for(fields, [rows.plain_name(job.text_column)] if job.text_column else TEXT_NAMES)


def _has_text(fields: Fields, job: Job) -> bool:
    return isinstance(fields.get(_text_key(fields, job) or ""), str) or graphs.is_mem0_relation(fields)


def _plain(fields: Fields, job: Job, order: str | None) -> Iterable[Found]:
    if memories.is_item(fields) and not job.text_column:
        return [memories.item(fields, order)]
    text_key = _text_key(fields, job)
    if text_key is None and graphs.is_mem0_relation(fields):
        return graphs.mem0_relation(fields)
    return rows.row(fields, text_key, order)


def _unknown(first: Entry | Skip, document: Document, job: Job) -> str:
    if isinstance(first, Skip):
        return f"line {first.line}: {first.reason}"
    if "manifest" in document.source.base_name.lower():
        return "it is a manifest, which only lists an export's files; put those in one folder and import that"
    if not isinstance(first.value, dict):
        return f"unknown format: it is JSON, but line {first.line} holds no object"
    keys = ", ".join(f"{key:.30}" for key in itertools.islice(first.value, 12)) or "no keys"
    wanted = f"`{job.text_column}`" if job.text_column else "its text; name the one that does (--text-column)"
    return f"unknown format: it is JSON with {keys}, and no field {'is' if job.text_column else 'holds'} {wanted}"


def _node_names(job: Job) -> Mapping[str, str]:
    """Returns a graph's node names by id, from all files: nodes may follow their edges, or be in another file."""
    if job.node_names is None:
        names: dict[str, str] = {}
        for source in job.sources.values():
            done = source.done
            try:
                if (document := document_of(source, job.encoding)) and starts_as_json(document.head()):
                    names.update(filter(None, (graphs.node_name(entry.value) for entry in _objects(document))))
            except (UsageError, *READ_ERRORS):
                continue  # It is reported when its own turn comes.
            finally:
                source.done = done
        job.node_names = names
    return job.node_names
