"""Telling JSON formats apart by the keys of their records."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import Any

from mnemule.crdt.errors import UsageError
from mnemule.node.importers import chats, exports, graphs, memories, rows
from mnemule.node.importers.drafts import Draft, Found, Skip, UnreadableError, guarded
from mnemule.node.importers.files import READ_ERRORS
from mnemule.node.importers.job import Job
from mnemule.node.importers.json_records import outer_entries, records
from mnemule.node.importers.json_stream import Entry, starts_as_json
from mnemule.node.importers.layouts import Layout, layout_of, reading_of
from mnemule.node.importers.messengers import chat_files
from mnemule.node.importers.messengers.chat_records import program_of
from mnemule.node.importers.shapes import Fields, as_object, joined_pieces, key_for, value_at
from mnemule.node.importers.text import Document, document_of

# A file none of whose first records is of a known kind is of no known format.
SNIFF_MAX_RECORDS = 200

Reader = Callable[[Entry], Iterable[Found]]


def read(document: Document, job: Job) -> Iterator[Found]:
    if not (job.text_column or job.template):
        for entry in _objects(itertools.islice(outer_entries(document), SNIFF_MAX_RECORDS)):
            if reader := _special_reader(entry, document, job):
                return _each(outer_entries(document), reader)
    first = list(itertools.islice(records(document), SNIFF_MAX_RECORDS))
    sample = [entry.value for entry in _objects(first)]
    program = next(filter(None, map(program_of, sample)), None)
    if program and not job.is_steered_away_from(program.text[0]):
        return chat_files.read(document, program, job)
    # A log that is being written may hold only half of its first line.
    is_unfinished = len(first) == 1 and not sample and isinstance(first[0], Skip) and document.source.suffix == ".jsonl"
    if not first or (is_unfinished and starts_as_json(document.head())):
        return _each(first, lambda entry: ())
    if not sample:
        raise UnreadableError(_unknown(first[0], document, job))

    def every_row() -> Iterator[tuple[int, Fields]]:
        return ((entry.line, entry.value) for entry in _objects(records(document)))

    layout = layout_of(sample, every_row, job, names=[document.source.stem])
    if not _holds_notes(sample, layout):
        raise UnreadableError(_unknown(first[0], document, job))
    job.tables.append(reading_of(layout, document.source.name))
    return _each(records(document), lambda entry: _plain(as_object(entry.value), job, layout))


def _each(entries: Iterable[Entry | Skip], reader: Reader) -> Iterator[Found]:
    for entry in entries:
        if isinstance(entry, Skip):
            yield entry
        else:
            yield from guarded(_lazily(reader, entry), entry.line)


def _lazily(reader: Reader, entry: Entry) -> Iterator[Found]:
    """Puts off the call until the first record is asked for, so that `guarded` sees its errors."""
    yield from reader(entry)


def _objects(entries: Iterable[Entry | Skip]) -> Iterator[Entry]:
    return (entry for entry in entries if isinstance(entry, Entry) and isinstance(entry.value, dict))


def _special_reader(entry: Entry, document: Document, job: Job) -> Reader | None:
    fields = entry.value
    if entry.key is not None:
        return lambda entry: memories.payload(str(entry.key), entry.value)
    if exports.is_export(fields):
        return _of_objects(exports.json_line)
    if memories.is_chroma_dump(fields):
        return _of_objects(memories.chroma_dump)
    for claims, chat in ((chats.is_chatgpt, chats.chatgpt), (chats.is_claude, chats.claude)):
        if claims(fields):
            return _with_fields(chat, user_id=job.owner(), is_chat=True)
    if chats.is_claude_code(fields):
        lost = chats.rewound(each.value for each in _objects(outer_entries(document)))
        return _with_fields(partial(chats.claude_code, lost=lost), user_id=job.owner(), is_chat=True)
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


def _holds_notes(sample: list[Fields], layout: Layout) -> bool:
    """Returns whether these records are notes. Without a usual name for the text, it takes dates and prose to show it.

    A program's settings may well have a description, but they are not dated.
    """
    if layout.template or (layout.date and layout.prose):
        return True
    texts = (value_at(fields, key_for(fields, layout.main_names) or layout.main_names[0]) for fields in sample)
    return any(isinstance(text, str) or joined_pieces(text) for text in texts) or any(
        map(graphs.is_mem0_relation, sample)
    )


def _plain(fields: Fields, job: Job, layout: Layout) -> Iterable[Found]:
    if memories.is_item(fields) and not job.is_steered_away_from("memory"):
        return [memories.item(fields, layout.order)]
    if graphs.is_mem0_relation(fields) and not (key_for(fields, layout.main_names) or layout.template):
        return graphs.mem0_relation(fields)
    return rows.row(fields, layout)


def _unknown(first: Entry | Skip, document: Document, job: Job) -> str:
    if isinstance(first, Skip):
        return f"line {first.line}: {first.reason}"
    if "manifest" in document.source.base_name.lower():
        return "it is a manifest, which only lists an export's files; put those in one folder and import that"
    if not isinstance(first.value, dict):
        return f"unknown format: it is JSON, but line {first.line} holds no object"
    keys = ", ".join(f"{key:.30}" for key in itertools.islice(first.value, 12)) or "no keys"
    wanted = f"`{job.text_column}`" if job.text_column else "its text; name it (--text-column or --template)"
    return f"unknown format: it is JSON with {keys}, and no field {'is' if job.text_column else 'holds'} {wanted}"


def _node_names(job: Job) -> Mapping[str, str]:
    """Returns a graph's node names by id, from all files: nodes may follow their edges, or be in another file."""
    if job.node_names is None:
        names: dict[str, str] = {}
        for source in job.sources.values():
            done = source.done
            try:
                if (document := document_of(source, job.encoding)) and starts_as_json(document.head()):
                    found = (graphs.node_name(entry.value) for entry in _objects(outer_entries(document)))
                    names.update(filter(None, found))
            except (UsageError, *READ_ERRORS):
                continue  # It is reported when its own turn comes.
            finally:
                source.done = done
        job.node_names = names
    return job.node_names
