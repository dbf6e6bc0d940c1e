"""Finding a file's encoding, where its bytes leave no doubt."""

import codecs
import io
import re
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple, TextIO

from mnemule.node.base.export_formats import MARKDOWN_MARK
from mnemule.node.importers.drafts import UnreadableError
from mnemule.node.importers.files import CHUNK_BYTES, Source

HEAD_CHARS = 64 * 1024
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
    (codecs.BOM_UTF8, "utf-8"),
)
# These read alike in the Western and the Central European code page, but for à, whose twin ŕ is all but unused.
_PLAINLY_WESTERN = frozenset("áàâäçéëíîóôöúüßÁÂÄÇÉËÍÎÓÔÖÚÜ€°µ±§©®«»‘’“”–—…•™×\xa0".encode("cp1252"))
_OTHER_READINGS = ("cp1252", "cp1250", "cp1251")
_CONTROL_BYTES = re.compile(rb"[\x00-\x08\x0e-\x1a\x1c-\x1f]")
_BINARY_MAX_SHARE = 0.03
_BINARY_MIN_BYTES = 4
_CUT_MAX_BYTES = 3
_SAMPLE_REACH_CHARS = 12
_ESCAPE_BASE = 0xDC00
UNDECODED = re.compile("[\udc80-\udcff]")
_MULTIBYTE = re.compile("[^\x00-\x7f\udc80-\udcff]")


def _mark_undecoded(error: UnicodeError) -> tuple[str, int]:
    """Like surrogateescape, which gives up on a byte under 128, as UTF-16 cut short may end with."""
    assert isinstance(error, UnicodeDecodeError)
    return "".join(chr(_ESCAPE_BASE | 0x80 | byte) for byte in error.object[error.start : error.end]), error.end


codecs.register_error("mnemule.mark", _mark_undecoded)


class Document(NamedTuple):
    """A file of text. Bytes that don't decode become lone surrogates, so that only their record is lost."""

    source: Source
    encoding: str

    @contextmanager
    def open(self, newline: str | None = None) -> Iterator[TextIO]:
        with self.source.open() as file:
            for mark, encoding in _MARKS:
                if encoding == self.encoding and file.peek(len(mark)).startswith(mark):
                    file.read(len(mark))
            with io.TextIOWrapper(file, self.encoding, "mnemule.mark", newline) as text:
                yield text

    def head(self) -> str:
        with self.open() as text:
            return text.read(HEAD_CHARS)


def document_of(source: Source, given: str | None) -> Document | None:
    """None for a file that is not text. A byte order mark outranks the encoding that is given."""
    head = source.head(HEAD_CHARS)
    if head.startswith(MARKDOWN_MARK.encode()):  # The notes of an export may hold any character.
        return Document(source, "utf-8")
    if wide := next((encoding for mark, encoding in _MARKS if head.startswith(mark)), None) or _unmarked_utf16(head):
        return Document(source, wide)
    if given and codecs.lookup(given).name.startswith(("utf-16", "utf-32")):
        return Document(source, given)
    if len(_CONTROL_BYTES.findall(head)) > max(_BINARY_MIN_BYTES, _BINARY_MAX_SHARE * len(head)):
        return None
    return Document(source, _narrow_encoding(source, given))


def _unmarked_utf16(head: bytes) -> str | None:
    even, odd = head[::2].count(0), head[1::2].count(0)
    if max(even, odd) <= len(head) / 4 or min(even, odd) > len(head) / 50:
        return None
    return "utf-16-le" if odd > even else "utf-16-be"


@dataclass
class _Survey:
    """How a file fares as UTF-8."""

    sound: int = 0  # Characters beyond ASCII that decode.
    stray: int = 0  # Bytes that don't.
    values: set[int] = field(default_factory=set)
    first_line: int = 0
    last_line: int = 0
    sample: str = ""  # Around the first stray byte.
    tail: str = ""

    def take(self, chunk: str, line: int) -> None:
        self.tail = (self.tail + chunk[-_CUT_MAX_BYTES:])[-_CUT_MAX_BYTES:]
        if chunk.isascii():
            return
        self.sound += _MULTIBYTE.subn("", chunk)[1]
        if not (marks := UNDECODED.findall(chunk)):
            return
        if not self.stray:
            at = chunk.index(marks[0])
            self.first_line = line + chunk.count("\n", 0, at)
            start = max(at - _SAMPLE_REACH_CHARS, chunk.rfind("\n", 0, at) + 1)
            self.sample = chunk[start : at + _SAMPLE_REACH_CHARS].partition("\n")[0]
        self.last_line = line + chunk.count("\n", 0, chunk.rindex(marks[-1]))
        self.stray += len(marks)
        self.values.update(ord(mark) - _ESCAPE_BASE for mark in set(marks))

    @property
    def is_damage(self) -> bool:
        """A character cut in two by the file's end, or one line with bytes that are rare in any code page."""
        cut = len(UNDECODED.findall(self.tail)) == self.stray
        return cut or (self.first_line == self.last_line and not self.values.isdisjoint(b"\xfe\xff"))


def _narrow_encoding(source: Source, given: str | None) -> str:
    """Text in a code page is all but never valid UTF-8, so a folder may mix the two."""
    survey, line = _Survey(), 1
    with Document(source, "utf-8").open() as text:
        while chunk := text.read(CHUNK_BYTES):
            survey.take(chunk, line)
            line += chunk.count("\n")
    if given and survey.stray:
        return given
    if survey.sound >= survey.stray:
        return "utf-8"
    if not survey.sound and survey.values <= _PLAINLY_WESTERN:
        return "cp1252"
    if survey.is_damage:
        return "utf-8"
    raw = survey.sample.encode(errors="surrogateescape")
    readings = ", ".join(f"{raw.decode(name, 'replace')!r} in {name}" for name in _OTHER_READINGS)
    raise UnreadableError(
        f"line {survey.first_line} is not UTF-8, and its encoding is ambiguous: it reads {readings}. "
        "Name the encoding (--encoding), or save the file as UTF-8"
    )


def tidy(text: str) -> str:
    """Undoes what differs between two savings of the same words."""
    lines = text.replace("\0", "").replace("\xa0", " ").replace("\r\n", "\n").replace("\r", "\n").split("\n")
    return unicodedata.normalize("NFC", "\n".join(line.rstrip() for line in lines)).strip()
