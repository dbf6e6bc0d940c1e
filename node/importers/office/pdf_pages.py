"""Putting the lines of a PDF's pages together as paragraphs and headings. A PDF only says where its letters stand."""

import itertools
import re
import statistics
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from mnemule.node.importers.passages import Outline, Passage
from mnemule.node.importers.text import ends_a_sentence, tidy
from mnemule.node.importers.written_dates import starts_with_a_date

HEADING_MIN_RATIO = 1.15  # Of its letters' size to that of the body.
HEADING_MAX_CHARS = 120
# A gap of so many times the usual one between lines ends a paragraph.
GAP_MIN_RATIO = 1.25
# Without gaps to go by, a paragraph ends with the first sentence that ends a line beyond this length.
PARAGRAPH_MAX_CHARS = 1200
MARGIN_SHARE = 0.1
_MARGIN_MAX_LINES = 2
_LEADING_MAX_RATIO = 2.5  # Double spacing.
_USUAL_LEADING = 1.2
_SAME_LINE_MAX_STEP = 0.6  # A raised number or a cell beside another.
_FULL_LINE_SHARE = 0.85
_STUB_LINE_SHARE = 0.6
_BULLET = re.compile(r"(?:[•◦▪■●‣·\uf000-\uf0ff]\s*|[-–*]\s+)")
_NUMBERED = re.compile(r"\(?(?:\d{1,3}|[a-z])[.)]\s")
_PAGE_NUMBER = re.compile(
    r"(?:\b(?:page|seite|página|pagina|p\.) ?\d+|^[-– ]*\d{1,4}(?=[-– ]*$|\s?/|\sof)|^(?-i:[ivx]{1,5})$)"
    r"(?: ?(?:of|von|de|sur|/) ?\d+)?",
    re.IGNORECASE,
)
_LEADS_TO_A_DATE = re.compile(r"\b(?:on|by|of|to|from|until|since|before|after|and|the|dated)$")
_CONTENTS_ENTRY = re.compile(r"(?:\. ?){5} *\d+$")
_LIGATURE = re.compile("[\ufb00-\ufb06]")
_UNSPACED = re.compile("[\u0e00-\u0eff\u3000-\u9fff\uff00-\uffef]")
_BREAK_HYPHENS = ("\ufffe", "\x02", "\xad")  # As the library gives a hyphen that breaks a word at a line's end.


class Line(NamedTuple):
    text: str
    left: float
    right: float
    baseline: float
    size: float

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def is_finished(self) -> bool:
        return ends_a_sentence(self.text) or self.text.endswith(":")


class Page(NamedTuple):
    number: int
    height: float
    has_a_picture: bool
    lines: list[Line]
    remarks: list[str]


def passages(pages: Callable[[], Iterable[Page]]) -> Iterator[Passage]:
    """Yields the paragraphs, each with its page's number. A running header or footer is kept the first time only."""
    sizes: Counter[float] = Counter()
    for page in pages():
        for line in page.lines:
            sizes[line.size] += len(line.text)
    body_size = max(sizes, key=lambda size: (sizes[size], -size), default=0)
    outline = Outline()
    running: set[str] = set()
    for page in pages():
        for lines in _paragraphs(list(_without_furniture(page, running))):
            text = _joined(lines)
            is_large = lines[0].size >= HEADING_MIN_RATIO * body_size > 0
            if is_large and len(text) <= HEADING_MAX_CHARS and not text.endswith("."):
                # Larger letters make an outer heading. No PDF has a thousand points to a line.
                yield from outline.heading(None, max(1000 - round(lines[0].size), 1), text, page=page.number)
            else:
                yield from outline.text(None, text, page=page.number)
        for remark in page.remarks:
            yield from outline.text(None, tidy(remark), page=page.number)
    yield from outline.close()


def _without_furniture(page: Page, running: set[str]) -> Iterator[Line]:
    """Yields a page's lines without its number, and without what stood in the margin of an earlier page too."""
    heights = sorted(line.baseline for line in page.lines)
    outermost = {*heights[:_MARGIN_MAX_LINES], *heights[-_MARGIN_MAX_LINES:]} if len(heights) > 1 else set()
    # On a page with a few lines at its very top, those are its text.
    has_a_body = page.has_a_picture or not all(_is_in_margin(line, page) for line in page.lines)
    # A table of contents only repeats the headings.
    for line in (line for line in page.lines if not _CONTENTS_ENTRY.search(line.text[-20:])):
        if not (_is_in_margin(line, page) and line.baseline in outermost) or starts_with_a_date(line.text):
            yield line
            continue
        words = _PAGE_NUMBER.sub("", line.text).strip(" -–|·")
        mark = f"{line.baseline:.0f} {words}"
        if words and not (has_a_body and mark in running):
            yield line
        running.add(mark)


def _is_in_margin(line: Line, page: Page) -> bool:
    return not MARGIN_SHARE * page.height < line.baseline < (1 - MARGIN_SHARE) * page.height


def _paragraphs(lines: list[Line]) -> Iterator[list[Line]]:
    widths = sorted(line.width for line in lines)
    full_width = widths[len(widths) * 4 // 5] if widths else 0
    # Only a full line that stops in mid-sentence shows how far apart the lines of one paragraph are.
    pairs = itertools.pairwise(lines)
    steps = [
        _step(above, line)
        for above, line in pairs
        if above.width >= _FULL_LINE_SHARE * full_width and not above.is_finished
    ]
    leading = statistics.median_low([step for step in steps if 0 < step <= _LEADING_MAX_RATIO] or [_USUAL_LEADING])
    paragraph: list[Line] = []
    chars = 0
    for line in lines:
        if paragraph and _ends(paragraph[-1], line, leading, full_width, chars):
            yield paragraph
            paragraph, chars = [], 0
        paragraph.append(line)
        chars += len(line.text)
    if paragraph:
        yield paragraph


def _step(above: Line, line: Line) -> float:
    """Returns how far a line stands below another, in heights of a line."""
    return (above.baseline - line.baseline) / max(above.size, line.size, 1)


def _ends(above: Line, line: Line, leading: float, full_width: float, chars: int) -> bool:
    """Returns whether a paragraph of so many characters ends between two lines."""
    step = _step(above, line)
    if above.text.endswith(_BREAK_HYPHENS) or abs(step) < _SAME_LINE_MAX_STEP:
        return False
    if _BULLET.match(line.text) or max(above.size, line.size) >= HEADING_MIN_RATIO * min(above.size, line.size) > 0:
        return True
    is_finished = above.is_finished
    is_short = above.width < _FULL_LINE_SHARE * full_width
    if (is_finished or is_short) and _NUMBERED.match(line.text):
        return True
    # The rows of a log, a table or a list without bullets.
    if starts_with_a_date(line.text) and not _LEADS_TO_A_DATE.search(above.text[-8:]):
        return True
    if above.width < _STUB_LINE_SHARE * full_width and line.text[0].isupper():
        return True
    if step < 0:  # The next column.
        return is_finished
    return step > GAP_MIN_RATIO * leading or (is_finished and (is_short or chars > PARAGRAPH_MAX_CHARS))


def _joined(lines: list[Line]) -> str:
    pieces = [lines[0].text]
    for above, line in itertools.pairwise(lines):
        if above.text.endswith(_BREAK_HYPHENS):
            pieces[-1] = pieces[-1][:-1] + ("" if line.text[0].islower() else "-")
        elif not (_UNSPACED.match(above.text[-1]) and _UNSPACED.match(line.text)):
            pieces.append(" ")
        pieces.append(line.text)
    text = _LIGATURE.sub(lambda letters: unicodedata.normalize("NFKC", letters[0]), "".join(pieces))
    text = text[bullet.end() :] if (bullet := _BULLET.match(text)) else text
    return tidy(re.sub("[\ufffe\x02]", "-", text))
