"""Edits to a JSON file that leave every other byte as it was: comments, trailing commas, spacing and order."""

import json
import re
from dataclasses import dataclass, field
from typing import Any, NoReturn

from mnemule import UsageError

Step = str | int

NESTING_MAX_LEVELS = 200
_SPACE = re.compile(r"(?:[ \t\r\n\ufeff]+|//[^\r\n]*|/\*.*?\*/)*+", re.DOTALL)
_SCALAR = re.compile(r'"(?:[^"\\]++|\\.)*+"|[\w.+-]+')
_COMMENTS_ON_LINE = re.compile(r"(?:[ \t]*(?://[^\r\n]*|/\*.*?\*/))*", re.DOTALL)
_INDENT = re.compile(r"[ \t]*")
_FIRST_INDENT = re.compile(r'^([ \t]+)"', re.MULTILINE)
_CLOSERS = {"{": "}", "[": "]"}


@dataclass
class _Span:
    value: Any
    start: int
    end: int
    children: dict[Step, "_Span"] = field(default_factory=dict)
    last_end: int | None = None  # Where the last child's value ends.


def load(text: str) -> Any:
    """Returns the file's value. A file with nothing in it but comments counts as an empty object."""
    return _parse(_filled(text)).value


def put(text: str, path: tuple[Step, ...], value: Any) -> str:
    """Sets the value at `path`, and makes what is missing on the way. A new index appends to its list."""
    text = _filled(text)
    span = _parse(text)
    for depth, step in enumerate(path):
        if not isinstance(span.value, dict if isinstance(step, str) else list):
            where = ".".join(map(str, path[:depth])) or "the top level"
            raise UsageError(f"{where} is not {'an object' if isinstance(step, str) else 'a list'}")
        if step not in span.children:
            for inner in reversed(path[depth + 1 :]):
                value = {inner: value} if isinstance(inner, str) else [value]
            return _append(text, span, step, value)
        span = span.children[step]
    if span.value == value:
        return text
    return text[: span.start] + _render(text, value, _indent_at(text, span.start)) + text[span.end :]


def _filled(text: str) -> str:
    if _skip(text, 0) < len(text):
        return text
    separator = _newline(text) if text.strip("\ufeff") and not text.endswith("\n") else ""
    return f"{text}{separator}{{}}{_newline(text)}"


def _append(text: str, parent: _Span, step: Step, value: Any) -> str:
    outer = _indent_at(text, parent.start)
    indent = outer + _indent_unit(text)
    entry = (f"{json.dumps(step)}: " if isinstance(step, str) else "") + _render(text, value, indent)
    if parent.last_end is None:
        head, at = text[: parent.start + 1], parent.start + 1
    elif text[after := _skip(text, parent.last_end)] == ",":
        head, at, entry = text[: after + 1], after + 1, f"{entry},"
    else:
        head, at = f"{text[: parent.last_end]},", parent.last_end
    # A comment at the end of a line stays beside what it is about.
    comments = _match(_COMMENTS_ON_LINE, text, at)
    rest = text[at + len(comments) :]
    closing = "" if "\n" in text[at + len(comments) : parent.end] else _newline(text) + outer
    return f"{head}{comments}{_newline(text)}{indent}{entry}{closing}{rest}"


def _render(text: str, value: Any, indent: str) -> str:
    return json.dumps(value, indent=_indent_unit(text)).replace("\n", _newline(text) + indent)


def _newline(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def _indent_unit(text: str) -> str:
    return match[1] if (match := _FIRST_INDENT.search(text)) else "  "


def _indent_at(text: str, at: int) -> str:
    return _match(_INDENT, text, text.rfind("\n", 0, at) + 1)


def _match(pattern: re.Pattern[str], text: str, at: int) -> str:
    return match[0] if (match := pattern.match(text, at)) else ""


def _skip(text: str, at: int) -> int:
    return at + len(_match(_SPACE, text, at))


def _parse(text: str) -> _Span:
    root = _value(text, _skip(text, 0), NESTING_MAX_LEVELS)
    if (end := _skip(text, root.end)) < len(text):
        _refuse(text, end, "the end of the file")
    return root


def _value(text: str, at: int, levels: int) -> _Span:
    if text[at : at + 1] in _CLOSERS:
        if not levels:
            _refuse(text, at, f"at most {NESTING_MAX_LEVELS} levels of nesting")
        return _container(text, at, levels - 1)
    token = _match(_SCALAR, text, at)
    try:
        return _Span(json.loads(token), at, at + len(token))
    except ValueError:
        _refuse(text, at, "a value")


def _container(text: str, start: int, levels: int) -> _Span:
    closer, children, last_end = _CLOSERS[text[start]], dict[Step, _Span](), None
    at = _skip(text, start + 1)
    while not text.startswith(closer, at):
        step, at = _name(text, at) if closer == "}" else (len(children), at)
        # Of two members with one name the last counts, as it does for the clients.
        children[step] = _value(text, at, levels)
        last_end = children[step].end
        at = _skip(text, last_end)
        if text.startswith(",", at):
            at = _skip(text, at + 1)
        elif not text.startswith(closer, at):
            _refuse(text, at, f"`,` or `{closer}`")
    values = {step: child.value for step, child in children.items()}
    return _Span(values if closer == "}" else list(values.values()), start, at + 1, children, last_end)


def _name(text: str, at: int) -> tuple[Step, int]:
    """Returns a member's name, and where its value starts."""
    if not text.startswith('"', at):
        _refuse(text, at, "a name in double quotes")
    name = _value(text, at, 0)
    if not text.startswith(":", colon := _skip(text, name.end)):
        _refuse(text, colon, "`:`")
    return name.value, _skip(text, colon + 1)


def _refuse(text: str, at: int, expected: str) -> NoReturn:
    line, column = text.count("\n", 0, at) + 1, at - text.rfind("\n", 0, at)
    raise UsageError(f"it is not JSON: expected {expected} at line {line}, column {column}")
