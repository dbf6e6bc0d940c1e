"""The files of local vector stores: Qdrant's and Chroma's SQLite, and the pickle beside an old FAISS index."""

import sqlite3
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

from mnemule.crdt.errors import UsageError
from mnemule.node.importers import memories, pickles
from mnemule.node.importers.dates import time_if_any
from mnemule.node.importers.drafts import Found, UnreadableError, guarded
from mnemule.node.importers.files import Source
from mnemule.node.importers.shapes import as_object

SQLITE_MAGIC = b"SQLite format 3\0"
PICKLE_MAGIC = (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05")
JOURNAL_SUFFIXES = ("-wal", "-journal")
_DOCUMENT_KEY = "chroma:document"
_CHROMA_RECORDS = """
    SELECT embeddings.id, embedding_id, embeddings.created_at, collections.id, collections.name FROM embeddings
    JOIN segments ON segments.id = segment_id JOIN collections ON collections.id = segments.collection
    ORDER BY embeddings.id
"""


def sqlite(source: Source, others: Mapping[str, Source], collection: str | None) -> Iterator[Found]:
    try:
        with _connected(source, others) as database:
            tables = {name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
            if "points" in tables:
                yield from _qdrant(database, source)
            elif {"embeddings", "embedding_metadata"} <= tables:
                yield from _chroma(database, source, "embedding_metadata_array" in tables, collection)
            elif "history" in tables:
                raise UnreadableError(
                    "Mem0's history names no users; import its vector store, by default the folder /tmp/qdrant"
                )
            else:
                raise UnreadableError("it is an SQLite database, but not Qdrant's or Chroma's")
    except (sqlite3.Error, UnicodeDecodeError) as error:
        raise UnreadableError(f"can't read the database: {error}") from None


@contextmanager
def _connected(source: Source, others: Mapping[str, Source]) -> Iterator[sqlite3.Connection]:
    """Opens the database without changing its folder. One with journals, or in an archive, is copied first.

    Even read-only, SQLite makes files beside a database unless told it is immutable, and then it ignores journals.
    """
    journals = {suffix: file for suffix in JOURNAL_SUFFIXES if (file := others.get(source.name + suffix)) and file.size}
    with ExitStack() as stack:
        if source.path and not journals:
            address = f"{source.path.as_uri()}?mode=ro&immutable=1"
        else:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="mnemule-import-")))
            for suffix, file in {"": source, **journals}.items():
                with (folder / f"copy{suffix}").open("wb") as copy:
                    file.copy_to(copy)
            address = (folder / "copy").as_uri()
        database = stack.enter_context(closing(sqlite3.connect(address, uri=True)))
        database.text_factory = lambda data: data.decode(errors="surrogateescape")
        yield database


def _rows(database: sqlite3.Connection, source: Source, table: str, query: str) -> Iterator[Any]:
    (total,) = database.execute(f"SELECT count(*) FROM {table}").fetchone()
    for done, row in enumerate(database.execute(query)):
        source.done = source.size * done // max(total, 1)
        yield row


def _qdrant(database: sqlite3.Connection, source: Source) -> Iterator[Found]:
    query = "SELECT rowid, CAST(point AS BLOB) FROM points ORDER BY rowid"
    for row, pickled in _rows(database, source, "points", query):
        yield from guarded(_point(pickled or b""), what=f"row {row}")


def _point(pickled: bytes) -> Iterator[Found]:
    fields = as_object(pickles.load(pickled))
    yield from memories.payload(str(fields.get("id")), fields.get("payload"))


def _chroma(database: sqlite3.Connection, source: Source, has_lists: bool, wanted: str | None) -> Iterator[Found]:
    """Yields Chroma's records. `embeddings_queue` is never read, since it holds deleted and replaced text."""
    for row, source_id, stored_at, collection, name in _rows(database, source, "embeddings", _CHROMA_RECORDS):
        if wanted not in (None, name):
            continue
        metadata = dict(_values(database, "embedding_metadata", row))
        lists: dict[str, list[Any]] = {}
        for key, value in _values(database, "embedding_metadata_array", row) if has_lists else ():
            lists.setdefault(key, []).append(value)
        document = metadata.pop(_DOCUMENT_KEY, None)
        if document is None:
            found = memories.payload(str(source_id), metadata | lists)
        else:
            described = {"collection": name} | metadata | lists
            found = memories.chroma_document((collection, source_id), document, described, time_if_any(stored_at))
        yield from guarded(found, what=f"record {source_id!r:.60} of {name}")


def _values(database: sqlite3.Connection, table: str, row: int) -> Iterator[tuple[str, Any]]:
    columns = "key, coalesce(string_value, int_value, float_value), bool_value"
    for key, value, flag in database.execute(f"SELECT {columns} FROM {table} WHERE id = ? ORDER BY rowid", (row,)):
        yield key, value if flag is None else bool(flag)


def faiss_pickle(source: Source) -> Iterator[Found]:
    try:
        with source.open() as file:
            pair = pickles.load(file.read())
    except UsageError as error:
        raise UnreadableError(str(error)) from None
    if not isinstance(pair, tuple) or len(pair) != 2 or not isinstance(pair[0], dict):
        raise UnreadableError("it is a pickle, but not that of a Mem0 FAISS store")
    for source_id, fields in pair[0].items():
        yield from guarded(memories.payload(str(source_id), fields), what=f"record {source_id!r:.60}")
