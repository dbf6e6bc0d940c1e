"""The records of a JSON or JSON Lines file, one at a time and each with its line.

A streaming parser stops at the first fault and knows no lines. This hands one record at a time to `json`,
and after a broken one goes on at the next line that starts as that one did.
"""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, TextIO

from mnemule.node.base.arguments import SCOPE_FIELDS
from mnemule.node.importers.drafts import Skip
from mnemule.node.importers.shapes import has_text

RECORD_MAX_CHARS = 128 * 1024 * 1024
_LOOKAHEAD_CHARS = 64 * 1024
# A fault this near the end of what has been read may only be a token cut in two.
_TOKEN_MAX_CHARS = 16
# The keys under which an outer object holds the records. FAISS's two are objects, the others lists.
_LISTS = "results|memories|conversations|messages|notes|records|items|data|entities|relations|nodes|edges|episodes"
_HOLDER = rf'"(?:(?:{_LISTS})"\s*:\s*\[\s*[{{\]]|(?:docstore|index_to_id)"\s*:\s*\{{)'
_SIMPLE_MEMBER = r'"\w+"\s*:\s*(?:"[^"]*"|[-+.\w]+|\{[^{}]*\})\s*,\s*'
_AT_HOLDER = re.compile(_HOLDER)
_WRAPPER = re.compile(rf"\[\s*[{{\]]|\{{\s*(?:{_SIMPLE_MEMBER})*{_HOLDER}")
# Between records: commas, even stray ones, and the comments and code fences that come with pasted text.
_GAP = re.compile(r"(?:[\s,\0\ufeff]+|(?://|#|```)[^\n]*)*")
_EXPORT = re.compile(r'\{[^\n]*"type": ?"mnemule-export"')
_PASSED_MAX_DEPTH = 3  # A conflict's losers are in a list, in an object, in a list.
_COLON = re.compile(r"\s*:\s*")
_JSON_START = re.compile(r'(?:\[\s*)*\{\s*["}]|\[\s*(?:\]\s*$|"[^"\n]*"\s*[,\]]\s*(?:"|$))')
_LINE_OF_JSON = re.compile(r'^\{\s*".*\}\s*$', re.MULTILINE)


class Entry(NamedTuple):
    value: Any
    line: int
    key: str | None = None  # Its key in a docstore.
    outer: Mapping[str, Any] = {}  # What the object around its list has before that list, such as a chat's name.


class _BrokenError(Exception):
    """The text at the cursor is not JSON."""


def starts_as_json(head: str) -> bool:
    return bool(_JSON_START.match(head, _gap_end(head, 0)))


def has_json_lines(head: str) -> bool:
    """Returns whether most lines are JSON objects, whatever the first one is."""
    return 2 * len(_LINE_OF_JSON.findall(head)) >= max(head.strip().count("\n"), 1)


def _gap_end(text: str, start: int) -> int:
    gap = _GAP.match(text, start)
    assert gap
    return gap.end()


class _Cursor:
    """A position in a file of JSON, with a window of the text around it."""

    def __init__(self, file: TextIO) -> None:
        self._file = file
        self._decoder = json.JSONDecoder(parse_constant=lambda _: None)  # Data frames write NaN for a missing value.
        self._text, self._at = "", 0
        self.line = 1
        self.indent = ""  # Of the last thing that began a line.

    def _read_more(self) -> bool:
        """Doubles the window, so that a long record is parsed only a few times."""
        more = self._file.read(max(len(self._text) - self._at, 4 * _LOOKAHEAD_CHARS))
        if more:
            self._text, self._at = self._text[self._at :] + more, 0
        return bool(more)

    def _move_to(self, at: int) -> None:
        self.line += self._text.count("\n", self._at, at)
        self._at = at

    def next_char(self) -> str:
        """Moves past any gap and returns the next character, or an empty string at the end of the file."""
        while True:
            end = _gap_end(self._text, self._at)
            near_end = len(self._text) - end < _LOOKAHEAD_CHARS and end - self._at < RECORD_MAX_CHARS
            if not (near_end and self._read_more()):
                break
        if (newline := self._text.rfind("\n", self._at, end)) >= 0:
            self.indent = self._text[newline + 1 : end]
        self._move_to(end)
        return self._text[end : end + 1]

    def step(self) -> None:
        self._at += 1

    def sees(self, pattern: re.Pattern[str]) -> bool:
        return bool(pattern.match(self._text, self._at, self._at + _LOOKAHEAD_CHARS))

    def value(self) -> Any:
        while True:
            try:
                value, end = self._decoder.raw_decode(self._text, self._at)
            except json.JSONDecodeError as error:
                cut = error.msg.startswith("Unterminated") or len(self._text) - error.pos < _TOKEN_MAX_CHARS
                if cut and len(self._text) - self._at > RECORD_MAX_CHARS:
                    raise _BrokenError(f"a record is over the limit of {RECORD_MAX_CHARS:,} characters") from None
                if not (cut and self._read_more()):
                    raise _BrokenError(f"not valid JSON ({self._describe(error)})") from None
            except (ValueError, RecursionError):
                raise _BrokenError("it is nested too deeply, or has a number that is too long") from None
            else:
                self._move_to(end)
                return value

    def peek(self) -> Any:
        """Returns the value here without moving, or None if it is broken or runs past the window."""
        try:
            return self._decoder.raw_decode(self._text, self._at)[0]
        except (ValueError, RecursionError):
            return None

    def _describe(self, error: json.JSONDecodeError) -> str:
        line = self.line + self._text.count("\n", self._at, error.pos)
        return error.msg.removesuffix(" at").removesuffix(" starting") + (f" on line {line}" * (line != self.line))

    def key(self) -> str:
        key = self.value()
        self.next_char()  # The colon may lie beyond the window.
        if not isinstance(key, str) or not (colon := _COLON.match(self._text, self._at)):
            raise _BrokenError("not valid JSON (Expecting a key and a colon)")
        self._move_to(colon.end())
        return key

    def skip_to_line(self, indent: str) -> bool:
        """Moves to the next line that opens an object at this indent. Returns False if there is none."""
        start = f"\n{indent}{{"
        while (found := self._text.find(start, self._at)) < 0:
            self._move_to(max(len(self._text) - len(start), self._at))
            if not self._read_more():
                self._move_to(len(self._text))
                return False
        self._move_to(found + len(start) - 1)
        self.indent = indent
        return True

    def skip_line(self) -> None:
        while (found := self._text.find("\n", self._at)) < 0:
            self._at = len(self._text)
            if not self._read_more():
                return
        self._move_to(found)

    def is_at_a_long_object(self) -> bool:
        """Whether an object starts here whose line goes on for longer than most."""
        return self._text[self._at] == "{" and self._text.find("\n", self._at, self._at + _LOOKAHEAD_CHARS) < 0

    def opens_block(self) -> bool:
        """Whether the record here is laid out over several lines."""
        return self._text.startswith("{\n", self._at)


def entries(file: TextIO) -> Iterator[Entry | Skip]:
    """Yields each record of the file, or a Skip for one that is broken."""
    cursor = _Cursor(file)
    cursor.next_char()
    first_line = cursor.line
    is_export = cursor.sees(_EXPORT)
    while char := cursor.next_char():
        line = cursor.line
        # Among lines of objects, a "[" that opens no list of objects is a bad line, and must not swallow the rest.
        if not (char == "[" and line == first_line) and not _at_wrapper(cursor):
            yield _lone(cursor, is_export)
            continue
        try:
            yield from _elements(cursor, {}) if char == "[" else _members(cursor)
        except _BrokenError as error:
            yield Skip(f"{error}; the rest of what starts on line {line} is not read", cursor.line)
            cursor.skip_to_line("")


def _at_wrapper(cursor: _Cursor) -> bool:
    """Returns whether what starts here holds records. A record with its own text may have such a list too."""
    if not cursor.sees(_WRAPPER):
        return False
    whole = cursor.peek()
    return not (isinstance(whole, dict) and has_text(whole)) or "results" in whole or "memories" in whole


def _lone(cursor: _Cursor, is_export: bool) -> Entry | Skip:
    line = cursor.line
    try:
        return Entry(_long_note(cursor) if is_export and cursor.is_at_a_long_object() else cursor.value(), line)
    except _BrokenError as error:
        if cursor.opens_block():
            cursor.skip_to_line("")
        else:
            cursor.skip_line()
        return Skip(str(error), line)


def _long_note(cursor: _Cursor) -> dict[str, Any]:
    """Reads a note of an export part by part, leaving out its history, which has no bound."""
    fields: dict[str, Any] = {}
    for _ in _inside(cursor, "}"):
        key, opener = cursor.key(), cursor.next_char()
        if key in ("history", "conflicts") and opener == "[":
            _pass_over(cursor)
        elif key == "metadata" and opener == "{":
            fields[key] = {cursor.key(): cursor.value() for _ in _inside(cursor, "}")}
        else:
            fields[key] = cursor.value()
    return fields


def _pass_over(cursor: _Cursor, depth: int = _PASSED_MAX_DEPTH) -> None:
    """Moves past a value, and holds only one of its parts at a time."""
    opener = cursor.next_char()
    if not depth or opener not in ("[", "{"):
        cursor.value()
        return
    for _ in _inside(cursor, "]" if opener == "[" else "}"):
        if opener == "{":
            cursor.key()
        _pass_over(cursor, depth - 1)


def _inside(cursor: _Cursor, closer: str) -> Iterator[int]:
    """Stops at each item of the list or object that opens here, and gives its line."""
    cursor.step()
    while (char := cursor.next_char()) != closer:
        if not char:
            raise _BrokenError("the file is cut short")
        yield cursor.line
    cursor.step()


def _elements(cursor: _Cursor, outer: dict[str, Any]) -> Iterator[Entry | Skip]:
    scope = {key: value for key, value in outer.items() if key in SCOPE_FIELDS}
    for line in _inside(cursor, "]"):
        try:
            value = cursor.value()
        except _BrokenError as error:
            if not cursor.skip_to_line(cursor.indent):
                yield Skip(f"{error}; nothing after it could be read", line)
                return
            yield Skip(str(error), line)
        else:
            yield Entry(scope | value if scope and isinstance(value, dict) else value, line, outer=outer)


def _members(cursor: _Cursor) -> Iterator[Entry | Skip]:
    outer: dict[str, Any] = {}
    began = False
    for line in _inside(cursor, "}"):
        holds_records = cursor.sees(_AT_HOLDER)
        key = cursor.key()
        if key == "docstore" and holds_records:
            for inner_line in _inside(cursor, "}"):
                inner_key = cursor.key()
                yield Entry(cursor.value(), inner_line, inner_key)
        elif holds_records and key != "index_to_id":
            began = True
            yield from _elements(cursor, dict(outer))
        elif isinstance(value := cursor.value(), list) and any(isinstance(item, dict) for item in value):
            yield Skip(f"the list {key!r:.60} is of no known kind", line)
        elif key in SCOPE_FIELDS and began:
            yield Skip(f"{key} comes after the records, so it was not applied to them", line)
        else:
            outer[key] = value
