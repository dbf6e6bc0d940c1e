"""Markdown and plain text, cut into passages that keep their ids while the file around them changes."""

import itertools
import json
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from markdown_it import MarkdownIt

from mnemule.node.importers.dates import settle_order, time_if_any
from mnemule.node.importers.drafts import NO_ID, Draft, UnreadableError
from mnemule.node.importers.job import Job
from mnemule.node.importers.shapes import filled
from mnemule.node.importers.text import Document, tidy
from mnemule.node.notes.records import Record, derived_id

MARKDOWN_SUFFIXES = (".md", ".markdown")
TEXT_SUFFIXES = (".txt", ".text")
MARKDOWN_MAX_BYTES = 16 * 1024 * 1024
# Prose that is wrapped by hand has lines of about this length.
_WRAPPED_CHARS = range(55, 121)
_BULLET = re.compile(r"\s*(?:[-*+•]|\d{1,3}[.)])\s+")
_SENTENCE_END = re.compile(r"[.!?…。！？][\"'”’)\]]*$")
_DAY = r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/]\d\d?[-/]\d{4}|\d\d?\.\d\d?\.\d{4}"
_LEADING_DATE = re.compile(rf"\[?((?:{_DAY})(?:[T ]\d\d?:\d\d(?::\d\d)?(?:Z|[+-]\d\d:\d\d| ?[AaPp][Mm]\b)?)?)(?!\d)")
_DATE_IN_NAME = re.compile(r"(?<!\d)(\d{4})[-_.](\d\d)[-_.](\d\d)(?!\d)")
_FRONT_MATTER = re.compile(r"---[ \t]*\n(\w[\w -]*:.*\n(?:.*\n){0,200}?)(?:---|\.\.\.)[ \t]*(?:\n|\Z)")
# Values as people type them, which YAML would cut short or refuse: #pump, Bay #3, Re: oil, [[Pump 3]], {{date}}.
_TYPED_VALUE = re.compile(
    r"""^(\w[\w -]*: +| *- +)(?!["' ])((?:\[\[|\{\{|[@`%*!]|.*#|(?![\[{]).*: ).*)""", re.MULTILINE
)
_DATE_PROPERTIES = ("created_at", "created", "date")
_TEXT_BLOCKS = ("paragraph_open", "fence", "code_block", "blockquote_open", "table_open", "html_block")


class Passage(NamedTuple):
    line: int
    text: str
    headings: tuple[str, ...] = ()  # Those that it stands under, outermost first.


def read(document: Document, job: Job) -> Iterator[Draft]:
    source = document.source
    properties, listed = _markdown(document) if source.suffix in MARKDOWN_SUFFIXES else ({}, None)
    named = properties.pop("user_id", None)
    owner = named if isinstance(named, str) else job.owner()
    written = next((properties.pop(key) for key in _DATE_PROPERTIES if properties.get(key)), None)

    def passages() -> Iterable[Passage]:
        return _plain_text(document) if listed is None else listed

    dates = ((passage.line, date) for passage in passages() for date in _dates_of(passage))
    order = job.date_order or settle_order(itertools.chain([(1, written)], dates))
    in_name = _DATE_IN_NAME.search(source.base_name)
    file_date = time_if_any(written, order) or (time_if_any("-".join(in_name.groups())) if in_name else None)
    if written and not time_if_any(written, order):
        properties["date"] = written
    for passage in passages():
        at = next(filter(None, (time_if_any(date, order) for date in _dates_of(passage))), file_date)
        title = next((name for name in reversed(passage.headings) if not _is_date(name, order)), None)
        # Search reads only the text, and "Needs oil" means little without the "Pump 3" above it.
        text = f"{title}\n{passage.text}" if title else passage.text
        metadata = properties | filled(file=source.name, heading=" > ".join(passage.headings))
        key = ("passage", text, at and at.timestamp())
        record = Record(NO_ID, text, owner, created_at=at or source.modified, metadata=metadata)
        record = record._replace(changed_at=None if at else source.modified)
        yield Draft(record, (*key, job.passages.before(derived_id(*key))), passage.line, known_by="page")


def is_entry(text: str, heading: object) -> bool:
    """Whether a passage has a date of its own, at its start or in a heading above it, as the entry of a log has."""
    headings = tuple(heading.split(" > ")) if isinstance(heading, str) else ()
    # The first line may be the heading.
    passages = (Passage(0, start, headings) for start in (text, text.partition("\n")[2]))
    dates = (date for passage in passages for date in _dates_of(passage))
    return any(time_if_any(date, order) for date in dates for order in ("dmy", "mdy"))


def _dates_of(passage: Passage) -> Iterator[str]:
    """Yields the texts that may date a passage, the nearest first."""
    if leading := _LEADING_DATE.match(passage.text):
        yield leading[1]
    for heading in reversed(passage.headings):
        if leading := _LEADING_DATE.match(heading):
            yield leading[1]
        elif not heading.isdigit():
            yield heading


def _is_date(text: str, order: str | None) -> bool:
    return not text.isdigit() and time_if_any(text, order) is not None


def _plain_text(document: Document) -> Iterator[Passage]:
    """Yields a passage for each line that doesn't carry on the one before. A lone date heads the lines below."""
    start, lines, day = 0, list[str](), tuple[str, ...]()
    with document.open() as text:
        for number, raw in enumerate(text, 1):
            line = tidy(raw)
            if lines and not (line and _carries_on(lines[-1], raw)):
                yield Passage(start, "\n".join(lines), day)
                lines = []
            if _LEADING_DATE.fullmatch(line.rstrip(":]")):
                day = (line.strip("[]:"),)
            elif lines:
                lines.append(line)
            elif _says_something(line):
                start, lines = number, [_without_bullet(line)]
    if lines:
        yield Passage(start, "\n".join(lines), day)


def _carries_on(before: str, raw: str) -> bool:
    if _BULLET.match(raw) or _LEADING_DATE.match(raw.lstrip()) or _SENTENCE_END.search(before):
        return False
    return before.endswith((",", ":")) or len(before) in _WRAPPED_CHARS


def _says_something(text: str) -> bool:
    return bool(text.strip("-=_*#~`+. \n"))


def _without_bullet(text: str) -> str:
    return text[bullet.end() :] if (bullet := _BULLET.match(text)) and not text[0].isdigit() else text


def _markdown(document: Document) -> tuple[dict[str, Any], list[Passage]]:
    if document.source.size > MARKDOWN_MAX_BYTES:
        raise UnreadableError(f"it is over the limit of {MARKDOWN_MAX_BYTES:,} bytes for Markdown; split it")
    with document.open() as file:
        text = file.read()
    if not (front := _FRONT_MATTER.match(text)):
        return {}, list(_blocks(text))
    return _properties("\n" + tidy(front[1])), list(_blocks("\n" * front[0].count("\n") + text[front.end() :]))


def _properties(front_matter: str) -> dict[str, Any]:
    """Returns the properties that are filled in. Every value stays text, so `007` keeps its zeros."""
    import yaml  # Slow to load, and few imports need it.

    front_matter = _TYPED_VALUE.sub(lambda line: line[1] + json.dumps(line[2], ensure_ascii=False), front_matter)
    try:
        # With aliases, a few lines can stand for a billion values.
        if any(isinstance(token, yaml.AliasToken) for token in yaml.scan(front_matter, yaml.BaseLoader)):
            raise UnreadableError("its front matter has a YAML alias; quote the value that starts with *")
        return {key.lower(): value for key, value in yaml.load(front_matter, yaml.BaseLoader).items() if value != ""}
    except (yaml.YAMLError, RecursionError, AttributeError) as error:  # The last, if it is no mapping.
        # The file is refused, since without the `user_id` that may stand here its notes would go to another user.
        mark = getattr(error, "problem_mark", None)
        place = f" (line {mark.line + 1})" if mark else ""
        raise UnreadableError(f"its front matter is not valid YAML{place}; put the value in quotes") from None


def _blocks(text: str) -> Iterator[Passage]:
    """Yields each paragraph, outermost list item, quotation, table, code block and heading with nothing below."""
    lines = text.split("\n")
    tokens = MarkdownIt("commonmark").enable("table").disable("inline").parse(text)
    headings: dict[int, str] = {}
    bare: Passage | None = None
    for place, token in enumerate(tokens):
        start, end = token.map or (0, 0)
        if token.type == "heading_open" and token.level == 0:
            depth = int(token.tag[1])
            if bare and depth <= max(headings):
                yield bare
            headings = {level: name for level, name in headings.items() if level < depth}
            name = tidy(tokens[place + 1].content)
            bare = Passage(start + 1, name, tuple(headings.values())) if name and not time_if_any(name) else None
            headings[depth] = name
        elif (token.type in _TEXT_BLOCKS and token.level == 0) or (token.type == "list_item_open" and token.level == 1):
            block = tidy("\n".join(lines[start:end]))
            if _says_something(block) and not re.fullmatch(r"<!--((?!-->).)*-->", block, re.DOTALL):
                bare = None
                yield Passage(start + 1, _without_bullet(block), tuple(filter(None, headings.values())))
    if bare:
        yield bare
