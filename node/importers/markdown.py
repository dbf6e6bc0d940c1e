"""Cutting Markdown into passages, without what editors keep in a page for their own use."""

import re
import textwrap
from collections.abc import Iterator, Sequence

from markdown_it import MarkdownIt
from markdown_it.token import Token

from mnemule.node.importers.html_text import text_of_html
from mnemule.node.importers.packed_data import description, is_packed_block
from mnemule.node.importers.passages import Outline, Passage, dated_place
from mnemule.node.importers.shapes import filled
from mnemule.node.importers.text import tidy
from mnemule.node.importers.written_dates import lone_date

OUTLINE_MAX_DEPTH = 6
BULLET = re.compile(r"\s*(?:[-*+•]|\d{1,3}[.)])\s+")
# Without the rule for references, a footnote or a line like "[Ilse]: yes" is a paragraph and is not lost.
_PARSER = MarkdownIt("commonmark").enable("table").disable(["inline", "reference"])
_TEXT_BLOCKS = ("paragraph_open", "fence", "code_block", "blockquote_open", "table_open", "html_block")
_HEADING_MAX_CHARS = 100
# Code blocks of these languages hold a drawing, or a query that an editor runs.
_MACHINE_LANGUAGES = ("compressed-json", "excalidraw", "drawio", "tldraw", "dataview", "dataviewjs", "query", "tasks")
_MACHINE_SECTIONS = ("drawing", "embedded files", "element links")
_MACHINE_TEXT = re.compile(
    r"^[ \t]*(?:(?:id|collapsed|heading|background-color|logseq\.[\w.-]+|ls-type|hl-\w+):: .*|%%(?: kanban:settings)?"
    r"|(?:- )?\{\{(?:query|renderer) .*\}\}"
    r"|:LOGBOOK:|CLOCK: \[.*|:END:|==⚠.*|\[[^\[\]^\n]{1,100}\]: *<?(?:[a-z]+:|[#./])\S*)[ \t]*(?:\n|\Z)"
    r"| \^[\w-]{6,12}$",
    re.MULTILINE,
)
_COMMENT = re.compile(r"<!--(?:(?!-->|<!--).)*+-->", re.DOTALL)
_OWN_COMMENT = re.compile(r"%% ?([^%]+?) ?%%")  # Obsidian hides these, but they are the writer's words.
_DRAWN = re.compile(r"<(svg|mxfile|script|style)\b(?:(?!</?\1\b).)*+</\1>", re.DOTALL | re.IGNORECASE)
_IMAGE = re.compile(
    r"!\[\[[^\[\]]{1,300}\]\]|!\[(?P<words>[^\[\]]{0,1000})\](?:\([^()]{0,1000}\)|\[[^\[\]]{0,100}\])|<img\b[^<>]{0,2000}>"
)
_LINK = re.compile(
    r"""\[\[([^\[\]|]{1,300})[^\[\]]{0,300}\]\]|\]\(<([^<>]{1,300})>\)|\]\(([^()"]{1,300}?)(?: "[^"]{0,300}")?\)"""
    r"""|<img\b[^<>]{0,300}?src=["']([^"']{1,300})"""
)
_CODE = re.compile(r"```.*?(?:```|\Z)|`[^`\n]*`", re.DOTALL)
_TAG = re.compile(r"(?<!\S)#(?:\[\[([^\[\]]{1,60})\]\]|(?![0-9a-fA-F]{6}\b|fff\b)([^\W\d][\w/-]{0,60}))")


def blocks(text: str, is_a_drawing: bool = False) -> Iterator[Passage]:
    """Yields each paragraph, outermost list item, quotation, table, code block and heading with nothing below."""
    outline = Outline()
    for passage in (*_blocks(text, 0, outline, OUTLINE_MAX_DEPTH), *outline.close()):
        if not is_a_drawing:
            yield passage
        elif not any(name.lower() in _MACHINE_SECTIONS for name in (*passage.headings, passage.text)):
            own = tuple(name for name in passage.headings if name not in ("Excalidraw Data", "Text Elements"))
            if passage.text != "Text Elements":
                yield passage._replace(headings=own)


def linked_files(text: str) -> Iterator[str]:
    return (next(filter(None, link.groups())) for link in _LINK.finditer(_CODE.sub("", text)))


def without_bullet(text: str) -> str:
    return text[bullet.end() :] if (bullet := BULLET.match(text)) and not text[0].isdigit() else text


def _blocks(text: str, lines_above: int, outline: Outline, depth: int) -> Iterator[Passage]:
    lines = text.split("\n")
    tokens = _PARSER.parse(text)
    for place, token in enumerate(tokens):
        is_item = token.type == "list_item_open" and token.level == 1
        if not (is_item or (token.level == 0 and token.type in ("heading_open", *_TEXT_BLOCKS))):
            continue
        start, end = token.map or (0, 0)
        line, own = lines_above + start + 1, lines[start:end]
        if token.type == "heading_open" and not _is_above_a_rule(token, lines):
            yield from outline.heading(line, int(token.tag[1]), _cleaned(tokens[place + 1].content))
        elif token.type == "heading_open":
            yield from _text(line, own[:-1], outline)
        elif is_item and depth and (tokens[place + 1].type == "heading_open" or _is_a_day_with_entries(own)):
            yield from _section(own, line, outline, depth)
        elif token.type == "code_block" and depth and BULLET.match(own[0]):
            # An outliner indents the items under a page's first heading, which makes them code to Markdown.
            yield from _blocks(textwrap.dedent("\n".join(own)), line - 1, outline, depth - 1)
        elif token.type == "table_open" and dated_place(rows := _table_rows(tokens, place)) is not None:
            yield from outline.table(line + 2, rows)
        elif token.type not in ("fence", "code_block"):
            yield from _text(line, own, outline)
        elif not _is_for_a_machine(token):
            yield from outline.text(line, tidy("\n".join(own)))


def _is_for_a_machine(code: Token) -> bool:
    is_settings = '"kanban-plugin"' in code.content or "TLDRAW_DATA" in code.info
    return (
        code.info.strip() in _MACHINE_LANGUAGES
        or is_settings
        or is_packed_block(code.content)
        or not code.content.strip()
    )


def _is_above_a_rule(heading: Token, lines: list[str]) -> bool:
    """Returns whether what Markdown takes for an underlined heading is prose with a rule right below it."""
    if heading.markup != "-" or not heading.map:
        return False
    start, end = heading.map
    above = next((lines[place] for place in range(start - 1, -1, -1) if lines[place].strip()), "")
    is_after_a_rule = bool(re.fullmatch(r"-{3,}", above.strip())) and not lines[start - 1].strip("- ")
    is_underlined = abs(len(lines[end - 1].strip()) - len(lines[start].strip())) <= 2
    text = lines[start].rstrip()
    is_prose = end - start > 2 or len(text) > _HEADING_MAX_CHARS or text.endswith((".", "!", "。"))
    return is_prose or (is_after_a_rule and bool(lines[start - 1].strip()) and not is_underlined)


def _is_a_day_with_entries(item: list[str]) -> bool:
    return bool(lone_date(without_bullet(item[0])) and "".join(item[1:]).strip())


def _section(item: list[str], line: int, outline: Outline, depth: int) -> Iterator[Passage]:
    """Yields the passages of a list item that is a heading or a date, as outliners write them."""
    first = item[0][bullet.end() :] if (bullet := BULLET.match(item[0])) else item[0]
    level = len(first) - len(first.lstrip("#")) or OUTLINE_MAX_DEPTH + 1
    below = textwrap.dedent(_MACHINE_TEXT.sub("\n", "\n".join(item[1:])).expandtabs(4))
    yield from outline.heading(line, level, lone_date(first) or _cleaned(first.lstrip("#")))
    if below.strip():
        yield from _blocks(below, line, outline, depth - 1)
        yield from outline.close(level)


def _table_rows(tokens: Sequence[Token], start: int) -> list[list[str]]:
    rows: list[list[str]] = []
    for place in range(start, len(tokens)):
        if tokens[place].type == "table_close":
            break
        if tokens[place].type == "tr_open":
            rows.append([])
        elif tokens[place].type == "inline":
            rows[-1].append(tidy(tokens[place].content))
    return rows


def _text(line: int, lines: list[str], outline: Outline) -> Iterator[Passage]:
    text = without_bullet(_cleaned("\n".join(lines)))
    words = _IMAGE.sub(lambda image: description(image["words"] or ""), _COMMENT.sub("", text))
    if not is_packed_block(text) and (
        text_of_html(words) if words.startswith("<") and "://" not in words else words
    ).strip(" -*\n"):
        tags = [next(filter(None, tag.groups())) for tag in _TAG.finditer(_CODE.sub("", text))]
        yield from outline.text(line, text, **filled(tags=list(dict.fromkeys(tags))))


def _cleaned(text: str) -> str:
    text = _MACHINE_TEXT.sub("", text)
    if "`" not in text:
        text = _DRAWN.sub(lambda drawn: text_of_html(drawn[0].replace("</text>", "</text> ")), text)
        text = _OWN_COMMENT.sub(r"\1", text)
    return tidy(text)
