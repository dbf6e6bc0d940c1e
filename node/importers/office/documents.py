"""Word documents and PDFs, which come in as pages do: a note for each paragraph, under its heading."""

from collections.abc import Iterator

from mnemule.node.importers import links
from mnemule.node.importers.drafts import Found, Skip, UnreadableError
from mnemule.node.importers.files import Source
from mnemule.node.importers.job import Job
from mnemule.node.importers.office import pdf_pages
from mnemule.node.importers.office.conversion import Parts, converted
from mnemule.node.importers.office.kinds import PDF
from mnemule.node.importers.office.pdf_pages import Line, Page
from mnemule.node.importers.packed_data import without_packed_data
from mnemule.node.importers.passages import Outline, Passage, notes_of
from mnemule.node.importers.text import tidy

# A scanner's stamp or a page's number is no text to speak of.
_SCAN_MAX_CHARS = 40
_NEEDS_OCR = "a scan needs text recognition (OCR) first"


def read(source: Source, kind: str, job: Job) -> Iterator[Found]:
    with converted(source, kind) as parts:

        def passages() -> Iterator[Passage]:
            return pdf_pages.passages(lambda: _pages(parts)) if kind == PDF else _word_passages(parts)

        if next(passages(), None) is None:
            raise UnreadableError(f"it has no text; {_NEEDS_OCR}")
        yield from notes_of(source, passages, job)
        if scanned := [str(page.number) for page in _pages(parts) if _is_a_scan(page)]:
            listed = links.first_few(scanned)
            pages = f"page {listed} has" if len(scanned) == 1 else f"pages {listed} have"
            yield Skip(f"{pages} a picture and next to no text; {_NEEDS_OCR}", is_a_gap=False)
        yield from links.left_out((part[1] for _, part in parts.read() if part[0] == "link"), job.file_names)


def _pages(parts: Parts) -> Iterator[Page]:
    for _, (kind, *fields) in parts.read():
        if kind == "page":
            page = Page(*fields)
            yield page._replace(lines=[Line(*line) for line in page.lines])


def _is_a_scan(page: Page) -> bool:
    return page.has_a_picture and sum(len(line.text) for line in page.lines) < _SCAN_MAX_CHARS


def _word_passages(parts: Parts) -> Iterator[Passage]:
    outline = Outline()
    for _, part in parts.read():
        match part:
            case ["heading", level, text]:
                yield from outline.heading(None, level, tidy(text))
            case ["text", text]:
                yield from outline.text(None, tidy(without_packed_data(text)))
            case ["table", rows]:
                yield from outline.table(None, [list(map(tidy, cells)) for cells in rows])
    yield from outline.close()
