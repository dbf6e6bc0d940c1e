"""Files of text: opening one in its encoding, and tidying what is read from it."""

import codecs
import io
import re
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple, TextIO, cast

from mnemule.node.base.export_formats import MARKDOWN_MARK
from mnemule.node.importers.encoding import encoding_of
from mnemule.node.importers.files import Source

HEAD_CHARS = 64 * 1024
# What stands in a text for bytes that did not decode. No note may hold it, so only that record is lost.
UNDECODED = "\udcff"
_SENTENCE_END = re.compile(r"(?P<word>\w*)(?P<mark>[.!?…。！？])[\"'”’)\]]*$")
_SENTENCE_END_MAX_CHARS = 8
codecs.register_error("mnemule.mark", lambda error: (UNDECODED, cast(UnicodeDecodeError, error).end))


class Document(NamedTuple):
    """A file of text, with the encoding in which it is read."""

    source: Source
    encoding: str

    @contextmanager
    def open(self, newline: str | None = None) -> Iterator[TextIO]:
        with self.source.open() as file, io.TextIOWrapper(file, self.encoding, "mnemule.mark", newline) as text:
            yield text

    def head(self) -> str:
        with self.open() as text:
            return text.read(HEAD_CHARS)


def document_of(source: Source, given: str | None) -> Document | None:
    """Returns the file as text, or None if it is not text.

    The encoding that the caller gives doesn't apply to a file in Unicode, so that a folder may mix the two.
    """
    mark = MARKDOWN_MARK.encode()
    if source.head(len(mark)) == mark:  # An export is UTF-8 by its format, whatever characters its notes hold.
        return Document(source, "utf-8")
    with source.open() as file:
        found = encoding_of(file)
    encoding = found if found and found.startswith("utf") else given or found
    return Document(source, encoding) if encoding else None


def ends_a_sentence(text: str, word_min_chars: int = 0) -> bool:
    """Returns whether a text ends as a sentence does. With `word_min_chars`, a shorter last word is an abbreviation."""
    end = _SENTENCE_END.search(text[-_SENTENCE_END_MAX_CHARS:])
    return end is not None and (end["mark"] != "." or len(end["word"]) >= word_min_chars)


def ends_a_statement(text: str, word_min_chars: int = 0) -> bool:
    """Returns whether a text ends a sentence that is no question."""
    return ends_a_sentence(text, word_min_chars) and not {"?", "？"} & set(text[-_SENTENCE_END_MAX_CHARS:])


def tidy(text: str) -> str:
    """Returns the text without what differs between two savings of it: line ends, stray spaces, composed accents."""
    if text.isascii() and text.isprintable():  # As most cells of a table are.
        return text.strip()
    lines = text.replace("\0", "").replace("\xa0", " ").replace("\r\n", "\n").replace("\r", "\n").split("\n")
    return unicodedata.normalize("NFC", "\n".join(line.rstrip() for line in lines)).strip()
