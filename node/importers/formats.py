"""Choosing a file's reader by its content. Only prose, which has no mark of its own, goes by its suffix."""

from collections.abc import Iterator

from mnemule.node.base.export_formats import MARKDOWN_MARK
from mnemule.node.importers import exports, json_files, prose, tables, vector_stores
from mnemule.node.importers.drafts import Found, Skip, UnreadableError
from mnemule.node.importers.files import Source
from mnemule.node.importers.job import Job
from mnemule.node.importers.json_stream import has_json_lines, starts_as_json
from mnemule.node.importers.text import Document, document_of

_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_TABLE_SUFFIXES = (".csv", ".tsv", ".tab")
_UNKNOWN = "unknown format: it is not JSON, CSV, a Mem0 or Chroma store, or a .md or .txt file"


def read(source: Source, job: Job) -> Iterator[Found]:
    magic = source.head(len(vector_stores.SQLITE_MAGIC))
    if magic == vector_stores.SQLITE_MAGIC:
        return vector_stores.sqlite(source, job.sources, job.collection)
    if magic.startswith(vector_stores.PICKLE_MAGIC):
        return vector_stores.faiss_pickle(source)
    if source.suffix == ".faiss":
        raise UnreadableError("a FAISS index holds no text; import its folder, or the .json or .pkl file beside it")
    if magic.startswith(b"%PDF") or not (document := document_of(source, job.encoding)):
        raise UnreadableError(_UNKNOWN)
    if not document.encoding.startswith(("utf", "ascii")):
        job.encodings[source.name] = document.encoding
    return _read_text(document, job)


def _read_text(document: Document, job: Job) -> Iterator[Found]:
    head, suffix = document.head(), document.source.suffix
    if not head.strip():
        return iter([Skip("it is empty")])
    if head.startswith(MARKDOWN_MARK):
        return exports.markdown(document)
    # In Markdown, "#" starts a heading and a code fence is part of the note.
    if suffix in prose.MARKDOWN_SUFFIXES and not (head.lstrip()[0] in "[{" and starts_as_json(head)):
        return prose.read(document, job)
    if starts_as_json(head) or has_json_lines(head):
        return json_files.read(document, job)
    header = tables.find_header(head, job.text_column)
    if header and (suffix in _TABLE_SUFFIXES or _is_plainly_a_table(header, job)):
        return tables.read(document, header, job)
    if suffix in _TABLE_SUFFIXES:
        raise tables.no_header(head, job.text_column)
    if suffix in _JSON_SUFFIXES:
        return json_files.read(document, job)
    if suffix in prose.TEXT_SUFFIXES:
        return prose.read(document, job)
    raise UnreadableError(_UNKNOWN)


def _is_plainly_a_table(header: tables.Header, job: Job) -> bool:
    """Returns whether a file with no table's suffix is one, such as Excel's tabbed .txt, and not prose with commas."""
    return header.known_names > 0 or (len(header.names) > 1 and (header.separator == "\t" or bool(job.text_column)))
