"""The lines of an error's output that say what the fault is, without the stack, the source and the log around it."""

import re
from collections.abc import Iterator
from typing import NamedTuple

SHORT_MAX_LINES = 8
MESSAGE_MAX_LINES = 4

_PYTHON_FRAME = re.compile(r'\s*File "(?P<file>[^"]*)", line \d+(?:, in (?P<function>.+))?')
_AT_FRAME = re.compile(
    r"\s+at (?:async |new )?(?:(?P<function>[^\s(]+) ?(?:\[as \w+\] )?\()?(?P<file>.*[\d)])(?: \{)?$"
)
_GROUP_MARGIN = re.compile(r"\s*[|+] (?=\s*\S)")
_RUNTIME = re.compile(r"^(?:<frozen|node:|internal/|java\.|jdk\.|<anonymous>|index \d)|/lib(?:64)?/python\d|\\Lib\\")
_PACKAGE = re.compile(r"(?:site|dist)-packages|node_modules")
_THROWN = re.compile(r"(?:Uncaught |Caused by: |Exception in thread \".*?\" )?(?P<said>[\w.$]*(?:Error|Exception)\b.*)")
_SUGGESTION = re.compile(r"\.? Did you (?:mean|forget)\b.*|; did you mean .*| \(first use in this function\)")
_LOGGED = re.compile(r"\[?\d{2,4}[-:/]\d\d|\[?(?:DEBUG|INFO|WARN|ERROR|CRITICAL)|Traceback |Require stack:|\+-")

_DIAGNOSTIC = re.compile(r"(?:\S.*?(?:[:)] |: fatal | - ))?error(?:\[\w+\]| [A-Z]+\d+)?: |.*: undefined reference to ")
_FUNCTION = re.compile(r".*: [Ii]n (?:member )?(function .*):$")
_SUMMARY = re.compile(r"error: (?:aborting due to|could not compile)|collect2: |\S*make\S*: ")
_DETAIL = re.compile(r"\s+(?:(?P<named>(?:symbol|location|required|found): .*)|\|[\s|-]*\^+[\s-]*(?P<label>[a-z].*))")
_COMPILED = re.compile(r"\s+--> \S+:\d|\S.*?(?:\.\w+(?::\d+|\(\d+,\d+\)|:\(\.text))+.*(?:error|undefined reference)")
_PANIC = re.compile(r"thread '.*panicked at ")
_ALARM = re.compile(r"(?i:error|fail|fatal|panic|exception|denied|refused|cannot|unable|timed? ?out|not found)|^E  ")
_TALLY = re.compile(r"=* ?\d+ (?:failed|passed|errors?)\b")


class _Frame(NamedTuple):
    file: str
    function: str
    source: str = ""


def telling_lines(lines: list[str]) -> list[str]:
    for reader in (_python, _panics, _thrown, _diagnostics):
        if found := list(reader(lines)):
            return [_SUGGESTION.sub("", line) for line in found]
    filled = [line for line in lines if line.strip()]
    return filled if len(filled) <= SHORT_MAX_LINES else list(_alarms(filled)) or filled


def _python(lines: list[str]) -> Iterator[str]:
    if any("Exception Group Traceback" in line for line in lines):
        lines = [line[margin.end() :] if (margin := _GROUP_MARGIN.match(line)) else line for line in lines]
    frames: list[_Frame] = []
    depth = 0
    for place, line in enumerate(lines):
        indent = len(line) - len(line.lstrip())
        if frame := _PYTHON_FRAME.match(line):
            frames.append(_Frame(frame["file"], frame["function"] or ""))
            depth = indent
        elif frames and line.strip() and indent < max(depth, 1):
            blamed = _blamed(frames[::-1])
            yield from _message(lines[place : place + MESSAGE_MAX_LINES])
            # With no message, as from a bare `assert`, only the source says what went wrong.
            yield f"in {blamed.function}" if ":" in line else f"in {blamed.function}: {blamed.source}"
            frames = []
        elif frames and not frames[-1].source:
            frames[-1] = frames[-1]._replace(source=line.strip())


def _thrown(lines: list[str]) -> Iterator[str]:
    """Yields the telling lines of a JavaScript or JVM trace, which gives the message and then the innermost frame."""
    said: list[str] = []
    frames: list[_Frame] = []
    for place, line in enumerate([*lines, ""]):
        if frame := _AT_FRAME.match(line):
            if not said and not frames and place:
                said = [lines[place - 1]]
            function = frame["function"] or ""
            frames.append(_Frame(function if function.startswith(("java.", "jdk.")) else frame["file"], function))
            continue
        if frames and said:
            yield from said
            yield f"in {_blamed(frames).function}"
            said = []
        frames = []
        if thrown := _THROWN.match(line.strip()):
            said = [thrown["said"], *_message(lines[place : place + MESSAGE_MAX_LINES])[1:]]


def _message(lines: list[str]) -> list[str]:
    ends = (at for at, line in enumerate(lines) if at and (not line or _LOGGED.match(line) or _AT_FRAME.match(line)))
    return lines[: next(ends, len(lines))]


def _blamed(innermost_first: list[_Frame]) -> _Frame:
    """Returns the program's own innermost frame, if it has one. Other frames change with a package's version."""

    def distance(frame: _Frame) -> int:
        if _PACKAGE.search(frame.file):
            return 1
        return 2 if _RUNTIME.search(frame.file) else 0

    return min(innermost_first, key=distance)


def _diagnostics(lines: list[str]) -> Iterator[str]:
    """Yields a compiler's errors, without its warnings and notes."""
    if not any(map(_COMPILED.match, lines)):
        return
    function, in_error = "", False
    for line in lines:
        if named := _FUNCTION.match(line):
            function = f" in {named[1]}"
        elif line.endswith("At top level:"):
            function = ""
        elif _DIAGNOSTIC.match(line) and not _SUMMARY.match(line):
            in_error = True
            # As in a traceback, the function says where. Its file may be a temporary one.
            yield _SUGGESTION.sub("", line.partition(": ")[2] if function else line) + function
        elif line.startswith(("warning", "note", "help")) or ": warning: " in line or ": note: " in line:
            in_error = False
        elif in_error and (detail := _DETAIL.match(line)):
            yield detail["named"] or detail["label"]


def _panics(lines: list[str]) -> Iterator[str]:
    for place, line in enumerate(lines):
        if panic := _PANIC.match(line):
            yield " ".join([f"panicked at {line[panic.end() :]}", *lines[place + 1 : place + 2]])


def _alarms(lines: list[str]) -> Iterator[str]:
    for place, line in enumerate(lines):
        if _ALARM.search(line) and not _TALLY.match(line):
            yield from lines[place : place + (2 if line.endswith(":") else 1)]
