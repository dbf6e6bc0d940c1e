"""Pages of Markdown and of plain text."""

from collections.abc import Iterator

from mnemule.node.importers import links
from mnemule.node.importers.drafts import Found, UnreadableError
from mnemule.node.importers.front_matter import split_page
from mnemule.node.importers.job import Job
from mnemule.node.importers.markdown import BULLET, blocks, linked_files, without_bullet
from mnemule.node.importers.packed_data import is_packed_block, without_packed_data
from mnemule.node.importers.passages import Passage, notes_of, says_something
from mnemule.node.importers.text import Document, ends_a_sentence, tidy
from mnemule.node.importers.written_dates import lone_date, starts_with_a_date

MARKDOWN_SUFFIXES = (".md", ".markdown")
TEXT_SUFFIXES = (".txt", ".text")
MARKDOWN_MAX_BYTES = 16 * 1024 * 1024
# Prose that is wrapped by hand has lines of about this length.
_WRAPPED_CHARS = range(55, 121)


def read(document: Document, job: Job) -> Iterator[Found]:
    if document.source.suffix in MARKDOWN_SUFFIXES:
        return _markdown(document, job)
    return notes_of(
        document.source, lambda: (each for each in _plain_text(document) if not is_packed_block(each.text)), job
    )


def _markdown(document: Document, job: Job) -> Iterator[Found]:
    source = document.source
    if source.size > MARKDOWN_MAX_BYTES:
        raise UnreadableError(f"it is over the limit of {MARKDOWN_MAX_BYTES:,} bytes for Markdown; split it")
    with document.open() as file:
        page = split_page(without_packed_data(file.read()), source.stem)
    passages = list(
        blocks(page.body, is_a_drawing="excalidraw-plugin" in page.properties or ".excalidraw" in source.name)
    )
    passages = [*page.passages, *passages] if passages else page.alone
    yield from notes_of(source, lambda: passages, job, page.properties)
    yield from links.left_out(linked_files(page.body), job.file_names)


def _plain_text(document: Document) -> Iterator[Passage]:
    """Yields a passage for each line that doesn't carry on the one before. A lone date heads the lines below."""
    start, lines, day = 0, list[str](), tuple[str, ...]()
    with document.open() as text:
        for number, raw in enumerate(text, 1):
            line = tidy(without_packed_data(raw))
            if lines and not (line and _carries_on(lines[-1], raw)):
                yield Passage(start, "\n".join(lines), day)
                lines = []
            if not lines and (date := lone_date(line)):
                day = (date,)
            elif lines:
                lines.append(line)
            elif says_something(line):
                start, lines = number, [without_bullet(line)]
    if lines:
        yield Passage(start, "\n".join(lines), day)


def _carries_on(before: str, raw: str) -> bool:
    if before.endswith(":") and lone_date(raw.strip()) and not raw.rstrip().endswith(":"):
        return True  # As in "Next service:", whose date is a fact and heads nothing.
    if BULLET.match(raw) or starts_with_a_date(raw.lstrip()) or ends_a_sentence(before):
        return False
    return before.endswith((",", ":")) or len(before) in _WRAPPED_CHARS
