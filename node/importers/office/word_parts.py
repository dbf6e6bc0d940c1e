"""A Word document's headings, paragraphs and tables, by python-docx. `worker.py` runs this script.

The parts are ["heading", level, text], ["text", text], ["table", rows] and ["link", target]. python-docx's own `text`
misses tracked insertions, content controls, text boxes and footnotes, so this walks the elements that it has parsed.
"""

import re
from collections.abc import Iterator
from typing import IO, Any

import docx
from docx.oxml import parse_xml
from docx.oxml.ns import qn

_P, _TABLE, _ROW, _CELL, _TEXT_BOX = map(qn, ("w:p", "w:tbl", "w:tr", "w:tc", "w:txbxContent"))
_VALUE = qn("w:val")
_TEXTS = {qn("w:t"), qn("m:t")}
_CHARACTERS = {qn("w:tab"): "\t", qn("w:br"): "\n", qn("w:cr"): "\n", qn("w:noBreakHyphen"): "-"}
_NOTES = {
    qn("w:footnoteReference"): "footnotes",
    qn("w:endnoteReference"): "endnotes",
    qn("w:commentReference"): "comments",
}
# Text that was deleted or moved away, properties, and the second copy of a drawing that is kept for old programs.
_UNREAD = {*map(qn, ("w:del", "w:moveFrom", "w:pPr", "w:rPr", "w:sdtPr"))}
_UNREAD.add("{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback")
_PLACEHOLDER = f"{qn('w:sdtPr')}/{qn('w:showingPlcHdr')}"
_LINKED = ("hyperlink", "image", "oleObject", "package", "subDocument", "aFChunk")
_BODY_LEVEL = 9  # The outline level that means "no heading".
_STYLE_MAX_DEPTH = 10


def parts(file: IO[bytes]) -> Iterator[list[Any]]:
    document = docx.Document(file)
    reader = _Reader(document)
    related = [(relation.reltype.rpartition("/")[2], relation) for relation in document.part.rels.values()]
    margins = [parse_xml(relation.target_part.blob) for kind, relation in related if kind in ("header", "footer")]
    # A page's number is all that many footers have.
    texts = (reader.text(paragraph) for margin in margins for paragraph in margin.iter(_P))
    yield from (["text", text] for text in dict.fromkeys(texts) if re.sub(r"(?i)page|\bof\b|[\W\d]", "", text))
    yield from reader.blocks(document.element.body)
    for kind, relation in related:
        if kind in _LINKED and (relation.is_external or kind != "image"):
            yield ["link", relation.target_ref]


class _Reader:
    def __init__(self, document: Any) -> None:
        self._styles = {style.style_id: style for style in document.styles}
        self._notes: dict[tuple[str, str], Any] = {}
        for relation in document.part.rels.values():
            if (kind := relation.reltype.rpartition("/")[2]) in _NOTES.values():
                self._notes |= {(kind, note.get(qn("w:id"))): note for note in parse_xml(relation.target_part.blob)}

    def blocks(self, parent: Any) -> Iterator[list[Any]]:
        for block in _found(parent, (_P, _TABLE)):
            if block.tag == _TABLE:
                yield ["table", self._rows(block)]
                continue
            names = [style.name.lower() for style in self._styles_of(block) if style.name]
            if any(name.startswith("toc ") for name in names):
                continue  # A table of contents only repeats the headings.
            if text := self.text(block):
                level = self._level(block, names)
                yield ["text", text] if level is None else ["heading", level, text]
            for box in _found(block, (_TEXT_BOX,)):
                yield from self.blocks(box)

    def text(self, paragraph: Any) -> str:
        """Returns a paragraph's words, and then those of its footnotes and comments."""
        pieces, notes = [], []
        for element in _found(paragraph, (*_TEXTS, *_CHARACTERS, *_NOTES, _TEXT_BOX)):
            if element.tag in _TEXTS:
                pieces.append(element.text or "")
            elif element.tag in _CHARACTERS:
                pieces.append(_CHARACTERS[element.tag])
            elif (note := self._notes.pop((_NOTES.get(element.tag, ""), element.get(qn("w:id"))), None)) is not None:
                notes.append(" ".join(map(self.text, _found(note, (_P,)))).strip())
        return "\n".join(filter(None, ["".join(pieces).strip(), *notes]))

    def _rows(self, table: Any) -> list[list[str]]:
        rows: list[list[str]] = []
        for row in _found(table, (_ROW,)):
            cells: list[str] = []
            for cell in _found(row, (_CELL,)):
                is_merged_down = cell.vMerge == "continue" and rows and len(cells) < len(rows[-1])
                cells.append(rows[-1][len(cells)] if is_merged_down else self._cell_text(cell))
                cells += [""] * (cell.grid_span - 1)
            rows.append(cells)
        return [cells for cells in rows if any(cells)]

    def _cell_text(self, cell: Any) -> str:
        lines = []
        for kind, *_, content in self.blocks(cell):
            lines += ["; ".join(filter(None, cells)) for cells in content] if kind == "table" else [content]
        return "\n".join(lines)

    def _styles_of(self, paragraph: Any) -> Iterator[Any]:
        """Yields a paragraph's style, and then those that it is based on."""
        style = self._styles.get(paragraph.style)
        for _ in range(_STYLE_MAX_DEPTH):
            if style is None:
                return
            yield style
            style = getattr(style, "base_style", None)

    def _level(self, paragraph: Any, style_names: list[str]) -> int | None:
        """Returns a heading's level, with 0 for the title. Word stores these styles' names in English everywhere."""
        for name in style_names[:1]:
            if name == "title" or re.fullmatch(r"heading \d", name):
                return 0 if name == "title" else int(name[-1])
        for element in (paragraph, *(style.element for style in self._styles_of(paragraph))):
            if (outline := element.find(f"{qn('w:pPr')}/{qn('w:outlineLvl')}")) is not None:
                level = int(outline.get(_VALUE))
                return None if level == _BODY_LEVEL else level + 1
        return None


def _found(parent: Any, tags: tuple[str, ...]) -> Iterator[Any]:
    """Yields the outermost elements with these tags, through whatever wraps them."""
    for child in parent:
        if child.tag in tags:
            yield child
        elif child.tag not in _UNREAD and len(child) and child.find(_PLACEHOLDER) is None:
            yield from _found(child, tags)
