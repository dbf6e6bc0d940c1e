"""A PDF's lines of text with their places, by pypdfium2. `worker.py` runs this script.

The parts are ["page", number, height, has a picture, lines, remarks] and ["link", name of an attached file]. A line is
[text, left, right, baseline, size of its letters], and the remarks are the page's comments and filled-in fields.
"""

import ctypes
import math
import re
import statistics
import sys
from collections.abc import Iterator
from typing import IO, Any

import pypdfium2  # type: ignore[import-untyped]
from pypdfium2 import raw

PDF_MAX_PAGES = 10_000
_TAIL_BYTES = 4096
_LINE = re.compile(r"\S(?:[^\r\n\ufffe\x02]*[^\s])?")
_ENCRYPTION_ERRORS = (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY)


def parts(file: IO[bytes]) -> Iterator[list[Any]]:
    # The library would make do with what is left of a file that is cut short, and say nothing.
    file.seek(max(file.seek(0, 2) - _TAIL_BYTES, 0))
    if b"%%EOF" not in file.read():
        sys.exit("it is damaged or cut short")
    try:
        document = pypdfium2.PdfDocument(file)
    except pypdfium2.PdfiumError as error:
        is_encrypted = error.err_code in _ENCRYPTION_ERRORS
        sys.exit("it is encrypted; save a copy without its password" if is_encrypted else "it is damaged")
    if len(document) > PDF_MAX_PAGES:
        sys.exit(f"it has {len(document):,} pages, over the limit of {PDF_MAX_PAGES:,}; split it")
    for number, page in enumerate(document, 1):
        lines = list(_lines(page.get_textpage()))
        has_a_picture = any(True for _ in page.get_objects(filter=[raw.FPDF_PAGEOBJ_IMAGE]))
        yield ["page", number, page.get_height(), has_a_picture, lines, list(_remarks(page))]
        page.close()
    for place in range(document.count_attachments()):
        yield ["link", document.get_attachment(place).get_name()]


def _lines(page: Any) -> Iterator[list[Any]]:
    text = page.get_text_range(errors="replace")
    index = end = 0  # The library counts in units of UTF-16.
    for line in _LINE.finditer(text):
        index += _units(text[end : line.start()])
        # A bullet or a footnote's number may stand apart from the words, so three letters vote.
        middle = len(line[0]) - len(line[0][len(line[0]) // 2 :].lstrip())
        offsets = (0, _units(line[0][:middle]), _units(line[0][:-1]))
        lefts, baselines, sizes = zip(*(_letter(page, index + offset) for offset in offsets), strict=True)
        yield [line[0], min(lefts), max(lefts), statistics.median(baselines), statistics.median(sizes)]
        index += _units(line[0])
        end = line.end()


def _letter(page: Any, text_index: int) -> tuple[float, float, float]:
    """Returns where a letter starts, its baseline and its size, in points. They are 0 if the library can't tell."""
    index = raw.FPDFText_GetCharIndexFromTextIndex(page, text_index)
    left, baseline, matrix = ctypes.c_double(), ctypes.c_double(), raw.FS_MATRIX()
    raw.FPDFText_GetCharOrigin(page, index, left, baseline)
    raw.FPDFText_GetMatrix(page, index, matrix)
    size = abs(raw.FPDFText_GetFontSize(page, index)) * math.hypot(matrix.c, matrix.d)
    if not math.isfinite(left.value + baseline.value + size):
        return 0, 0, 0
    return round(left.value, 1), round(baseline.value, 1), round(size, 1)


def _units(text: str) -> int:
    return len(text.encode("utf-16-le", "replace")) // 2


def _remarks(page: Any) -> Iterator[str]:
    for place in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, place)
        kind = raw.FPDFAnnot_GetSubtype(annotation)
        if kind == raw.FPDF_ANNOT_WIDGET:
            name, value = _entry(annotation, b"TU") or _entry(annotation, b"T"), _entry(annotation, b"V")
            if value not in ("", "Off"):
                yield f"{name}: {value}" if name else value
        elif kind not in (raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_POPUP) and (comment := _entry(annotation, b"Contents")):
            yield comment
        raw.FPDFPage_CloseAnnot(annotation)


def _entry(annotation: Any, key: bytes) -> str:
    size = raw.FPDFAnnot_GetStringValue(annotation, key, None, 0)
    buffer = ctypes.create_string_buffer(size)
    raw.FPDFAnnot_GetStringValue(annotation, key, ctypes.cast(buffer, ctypes.POINTER(raw.FPDF_WCHAR)), size)
    return buffer.raw.decode("utf-16-le", "replace").rstrip("\0").strip()
