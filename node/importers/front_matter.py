"""A Markdown page's properties, as YAML and TOML front matter, Logseq, Notion and Joplin write them.

People type these by hand, so each is read by itself. One that is no valid YAML keeps its text, and costs no other.
"""

import json
import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from mnemule.node.base.tags import bare_tag, split_tags
from mnemule.node.importers.cells import SEARCHED_MAX_CHARS, count_words
from mnemule.node.importers.dates import time_in_any_order
from mnemule.node.importers.drafts import UnreadableError
from mnemule.node.importers.passages import Passage
from mnemule.node.importers.text import ends_a_statement, tidy

BLOCKS_MAX_COUNT = 3
BLOCK_MAX_CHARS = 64 * 1024
COPIED_MAX_CHARS = 1000  # Every note of the page holds a copy of a property up to this length.
SENTENCE_MIN_WORDS = 5
_BLOCK = re.compile(
    r"\s*^(?:---[ \t]*\n(?P<yaml>(?:.*\n)*?)(?:---|\.\.\.)|\+\+\+[ \t]*\n(?P<toml>(?:.*\n)*?)\+\+\+)[ \t]*$", re.M
)
_KEY = re.compile(
    r"""(?:"(?P<double>[^"\n]{1,60})"|'(?P<single>[^'\n]{1,60})'|(?P<bare>[\w$@][\w$@./?()-]*(?: [\w./?()-]+){0,3}))"""
    r" ?:(?:\s|$)"
)
# Values as people type them, which YAML would cut short or refuse: #pump, Bay #3, Re: oil, [[Pump 3]], {{date}}.
_TYPED_VALUE = re.compile(r"""(\s*+(?:- +)?)(?!["' ])((?:\[\[|\{\{|[@`%*!&]|.*#|(?![\[{]).*: ).*)""")
_LIST_ITEM = re.compile(r"\s*- +(?![a-z_-]+: )")  # With a key in lower case, the item is a mapping.
_LOGSEQ_PROPERTIES = re.compile(r"\s*(?:[\w-]+:: .*(?:\n|\Z))+|\s*- (?:\s*[\w-]+:: .*(?:\n|\Z))+(?![ \t])")
_NOTION_NAME = re.compile(r" [0-9a-f]{32}$")
_NOTION_PROPERTIES = re.compile(r"\s*# .*\n\n((?:[^\s:#*>-][^:\n]{0,40}: .*(?:\n|\Z))+)(?=\n|\Z)")
_JOPLIN_PROPERTIES = re.compile(r"^id: [0-9a-f]{32}\n(?:\w+:.*\n){1,60}?type_: (\d+)\s*\Z", re.MULTILINE)
_TAG_KEYS = ("tags", "tag", "keywords")
_NAME_OR_PHRASE = re.compile(r'(?:: |\[|, )"(?:[^\W\da-z]|\w+ \w)')
_NAMING_KEYS = ("title", "alias", "aliases", "author", "authors")
# These tell a program how to show the page.
_DISPLAY_KEYS = re.compile(r"cssclass(es)?|layout|permalink|publish|draft|.*-plugin|id|uid|collapsed|public|user_id")


@dataclass
class Page:
    body: str  # With empty lines in place of the properties, so that each line keeps its number.
    title: str
    properties: dict[str, Any] = field(default_factory=dict)
    passages: list[Passage] = field(default_factory=list)  # The properties that are prose.
    alone: list[Passage] = field(default_factory=list)  # What the page says if its body is empty.

    def blank(self, start: int, end: int) -> None:
        self.body = self.body[:start] + "\n" * self.body.count("\n", start, end) + self.body[end:]

    def add(self, line: int, key: str, value: Any) -> None:
        name, shown = key.lower(), _shown(value)
        if name in _TAG_KEYS and isinstance(value, str | list):
            tags = split_tags(value) if isinstance(value, str) else [bare_tag(_shown(each)) for each in value if each]
            self.properties["tags"] = list(dict.fromkeys([*self.properties.get("tags", ()), *tags]))
            return
        if name not in _NAMING_KEYS and _is_prose(value):
            self.passages.append(Passage(line, f"{key}: {shown}"))
        if value != "" and len(shown) <= COPIED_MAX_CHARS:
            self.properties[name] = value


def _is_prose(value: Any) -> bool:
    """Returns whether a property says something of its own, or has words that search would not find in metadata."""
    shown = _shown(value)
    words = count_words(shown[:COPIED_MAX_CHARS])
    if isinstance(value, list) and all(isinstance(each, str) for each in value):
        return any(map(_is_prose, value))
    if not isinstance(value, str):
        return bool(_NAME_OR_PHRASE.search(json.dumps(value, ensure_ascii=False)))  # Search reads no nested value.
    if time_in_any_order(value):
        return False
    is_a_sentence = words >= SENTENCE_MIN_WORDS or (words > 2 and ends_a_statement(shown))
    return is_a_sentence or (len(shown) > SEARCHED_MAX_CHARS and words > 1)


def split_page(text: str, file_stem: str) -> Page:
    page = Page(text, _NOTION_NAME.sub("", file_stem))
    for _ in range(BLOCKS_MAX_COUNT):
        if not _take_block(page):
            break
    if logseq := _LOGSEQ_PROPERTIES.match(page.body):
        _take_lines(page, *logseq.span(), "::")
    elif _NOTION_NAME.search(file_stem) and (notion := _NOTION_PROPERTIES.match(page.body)):
        _take_lines(page, *notion.span(1), ":")
    elif joplin := _JOPLIN_PROPERTIES.search(page.body, max(len(page.body) - BLOCK_MAX_CHARS, 0)):
        _take_joplins(page, joplin)
    if page.properties.get("tags") == []:
        del page.properties["tags"]
    page.alone = _summary(page)
    return page


def _summary(page: Page) -> list[Passage]:
    """Returns the passages of a page that has only properties, such as a contact's card."""
    prose = {passage.text.partition(":")[0].lower() for passage in page.passages}
    said = {
        key: value for key, value in page.properties.items() if not _DISPLAY_KEYS.fullmatch(key) and key not in prose
    }
    if "excalidraw-plugin" in page.properties or not (said or page.passages):
        return []
    title = _shown(said.pop("title", page.title))
    lines = [title, *(f"{key}: {_shown(value)}" for key, value in said.items()), *(each.text for each in page.passages)]
    return [Passage(1, "\n".join(lines))]


def _shown(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key}: {_shown(each)}" for key, each in value.items())
    return ", ".join(map(_shown, value)) if isinstance(value, list) else str(value).strip()


def _take_block(page: Page) -> bool:
    """Takes the block between two rules at the top, if it starts with a property. Prose there is left alone."""
    if not (block := _BLOCK.match(page.body, 0, BLOCK_MAX_CHARS)):
        return False
    first_line = page.body.count("\n", 0, block.start("toml" if block["yaml"] is None else "yaml")) + 1
    if block["yaml"] is None:
        try:
            values = json.loads(json.dumps(tomllib.loads(block["toml"]), default=str))
        except (ValueError, RecursionError):
            return False
        for key, value in values.items():
            page.add(first_line, key, value if isinstance(value, list | dict) else str(value))
    else:
        entries = list(_entries(block["yaml"], first_line))
        # A line with "#" is a comment only among properties. Above an empty line it is more likely a heading.
        if not entries or not _KEY.match(entries[0][1][0]) or re.match(r"\s*#+ .*\n\n", block["yaml"]):
            return False
        for line, lines in entries:
            _take_entry(page, line, lines)
    page.blank(*block.span())
    return True


def _entries(block: str, first_line: int) -> Iterator[tuple[int, list[str]]]:
    """Yields the lines of each property, with the number of the first."""
    start, lines = first_line, list[str]()
    for number, line in enumerate(block.split("\n"), first_line):
        if lines and _KEY.match(line):
            yield start, lines
            lines = []
        if lines or (line.strip() and not line.startswith("# ")):
            start = start if lines else number
            lines.append(line)
    if lines:
        yield start, lines


def _take_entry(page: Page, line: int, lines: list[str]) -> None:
    found = _KEY.match(lines[0])
    assert found
    key = tidy(found["double"] or found["single"] or found["bare"])
    first, rest = lines[0][found.end() :].strip(), [each for each in lines[1:] if not each.startswith("# ")]
    value = _parsed(first, rest)
    if value is None and any(each.strip() and each[0] not in " \t-" for each in rest):
        page.passages.append(Passage(line, tidy("\n".join(lines))))  # Prose that only starts like a property.
        value = first if key.lower() == "user_id" else ""
    page.add(line, key, tidy("\n".join([first, *map(str.strip, rest)])) if value is None else value)


def _parsed(first: str, rest: list[str]) -> Any:
    """Returns a property's value as YAML reads it, or None if it can't. Values stay text: 007 keeps its zeros."""
    import yaml  # Slow to load, and few imports need it.

    if not first.startswith(("|", ">")):
        rest = [_quoted(each) if _LIST_ITEM.match(each) else each for each in rest]
    text = tidy("\n".join([f"value: {_quoted(first)}", *(each.replace("\t", "  ") for each in rest)]))
    try:
        # With aliases, a few lines can stand for a billion values.
        if any(isinstance(token, yaml.AliasToken) for token in yaml.scan(text, yaml.BaseLoader)):
            return None
        values = yaml.load(text, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError):
        return None
    return values["value"] if list(values) == ["value"] else None


def _quoted(value: str) -> str:
    typed = _TYPED_VALUE.fullmatch(value)
    is_typed = typed and not typed[2].startswith(("- ", "[#", '["', "|", ">"))
    return typed[1] + json.dumps(typed[2], ensure_ascii=False) if typed and is_typed else value


def _take_lines(page: Page, start: int, end: int, separator: str) -> None:
    first_line = page.body.count("\n", 0, start) + 1
    for number, line in enumerate(page.body[start:end].split("\n"), first_line):
        key, found, value = line.partition(separator)
        if found:
            page.add(number, tidy(key.lstrip("- \t")), tidy(value))
    page.blank(start, end)


def _take_joplins(page: Page, trailer: re.Match[str]) -> None:
    """Takes the fields at the end of a file of Joplin's own export. Such a file may be a notebook or a tag instead."""
    fields = {key: value.strip() for key, _, value in (line.partition(":") for line in trailer[0].split("\n"))}
    if fields.get("encryption_applied") == "1":
        raise UnreadableError("it is encrypted; export it from Joplin as Markdown")
    is_live = trailer[1] == "1" and fields.get("is_conflict") != "1" and fields.get("deleted_time", "") in ("", "0")
    page.body = f"# {page.body[: trailer.start()]}" if is_live else ""
    if is_live:
        page.add(1, "created", fields.get("user_created_time") or fields.get("created_time", ""))
        page.add(1, "author", fields.get("author", ""))
        page.add(1, "source_url", fields.get("source_url", ""))
