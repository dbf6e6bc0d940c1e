"""Choosing a file's reader by its content. Only prose, which has no mark of its own, goes by its suffix."""

from collections.abc import Iterator

from mnemule.node.base.export_formats import MARKDOWN_MARK
from mnemule.node.importers import csv_files, exports, json_files, prose, tables, vector_stores
from mnemule.node.importers.drafts import Found, Skip, UnreadableError
from mnemule.node.importers.files import Source
from mnemule.node.importers.job import Job
from mnemule.node.importers.json_stream import has_json_lines, starts_as_json
from mnemule.node.importers.messengers import chat_logs
from mnemule.node.importers.office import documents, kinds, workbooks
from mnemule.node.importers.text import Document, document_of

_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_TABLE_SUFFIXES = (".csv", ".tsv", ".tab")
_UNKNOWN = "unknown format: it is not JSON, CSV, Excel, Word, PDF, a Mem0 or Chroma store, or a .md or .txt file"


def read(source: Source, job: Job) -> Iterator[Found]:
    magic = source.head(len(vector_stores.SQLITE_MAGIC))
    if magic == vector_stores.SQLITE_MAGIC:
        return vector_stores.sqlite(source, job.sources, job.collection)
    if magic.startswith(vector_stores.PICKLE_MAGIC):
        return vector_stores.faiss_pickle(source)
    if source.suffix == ".faiss":
        raise UnreadableError("a FAISS index holds no text; import its folder, or the .json or .pkl file beside it")
    if kind := kinds.kind_of(source):
        return workbooks.read(source, job) if kind == kinds.EXCEL else documents.read(source, kind, job)
    if not (document := document_of(source, job.encoding)):
        raise UnreadableError(kinds.why_unreadable(source) or _UNKNOWN)
    found = _read_text(document, job)
    if not document.encoding.startswith(("utf", "ascii")):
        job.encodings[source.name] = document.encoding
    return found


def _read_text(document: Document, job: Job) -> Iterator[Found]:
    head, suffix = document.head(), document.source.suffix
    if not head.strip():
        return iter([Skip("it is empty")])
    if head.startswith(MARKDOWN_MARK):
        return exports.markdown(document)
    is_markdown = suffix in prose.MARKDOWN_SUFFIXES
    is_prose = is_markdown or suffix in prose.TEXT_SUFFIXES
    # In Markdown, "#" starts a heading and a code fence is part of the note.
    if starts_as_json(head) and (not is_markdown or head.lstrip()[0] in "[{"):
        return json_files.read(document, job)
    if (is_prose or suffix == ".log") and (log := chat_logs.chat_log_in(head, document.source.name, is_markdown)):
        return chat_logs.read(document, log, job)
    if is_markdown:
        return prose.read(document, job)
    if has_json_lines(head):
        return json_files.read(document, job)
    if table := csv_files.table_in(document, head, job, is_named_a_table=suffix in _TABLE_SUFFIXES):
        return tables.read(table, job)
    if suffix in _TABLE_SUFFIXES:
        raise csv_files.no_header(head, job)
    if suffix in _JSON_SUFFIXES:
        return json_files.read(document, job)
    if is_prose:
        return prose.read(document, job)
    raise UnreadableError(kinds.why_unreadable(document.source) or _UNKNOWN)
