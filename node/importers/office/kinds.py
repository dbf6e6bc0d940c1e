"""Telling Excel, Word and PDF files by their content, and saying why one can't be read."""

import zipfile
import zlib

from mnemule.node.importers.drafts import UnreadableError
from mnemule.node.importers.files import OFFICE_INDEX, ZIP_MAGIC, Source

EXCEL, WORD, PDF = "excel", "word", "pdf"
_HEAD_BYTES = 1024
_FOLDERS = {"xl": EXCEL, "word": WORD}
# The container of Office's old formats, and of the new ones once they have a password.
_OLD_OFFICE_MAGIC = bytes.fromhex("d0cf11e0a1b11ae1")
_ENCRYPTED_MARK = "EncryptedPackage".encode("utf-16-le")
_SCAN_BYTES = 1024 * 1024
_READ_SUFFIXES = {".xlsx": "workbook", ".xlsm": "workbook", ".docx": "Word document", ".pdf": "PDF"}
_SAVE_AS = {
    ".xlsx or CSV": (".xls", ".xlsb", ".ods", ".numbers"),
    ".docx": (".doc", ".odt", ".rtf", ".pages"),
    "PDF": (".ppt", ".pptx", ".odp", ".epub"),
}


def kind_of(source: Source) -> str | None:
    """Returns which of the three a file is, or None. Raises UnreadableError for any other office file."""
    head = source.head(_HEAD_BYTES)
    if head.startswith(b"%PDF-") or (source.suffix == ".pdf" and b"%PDF-" in head):
        return PDF
    if head.startswith(_OLD_OFFICE_MAGIC):
        if _is_encrypted(source):
            raise UnreadableError("it is encrypted; save a copy without its password")
        raise UnreadableError(_advice(source) or "it is in an old format of Office; save it as .xlsx or .docx")
    if not head.startswith(ZIP_MAGIC):
        return None
    try:
        with source.on_disk() as file, zipfile.ZipFile(file) as archive:
            entries = archive.infolist()
    except (zipfile.BadZipFile, zlib.error, NotImplementedError, ValueError):
        raise UnreadableError("it is damaged or cut short") from None
    if any(entry.flag_bits & 1 for entry in entries):
        raise UnreadableError("it is encrypted; save a copy without its password")
    tops = {entry.filename.partition("/")[0] for entry in entries}
    kind = next((kind for folder, kind in _FOLDERS.items() if folder in tops), None)
    if not kind or OFFICE_INDEX not in tops or source.suffix == ".xlsb":
        raise UnreadableError(why_unreadable(source) or "it is an office file of a kind that is not read")
    return kind


def why_unreadable(source: Source) -> str | None:
    """Returns the reason for refusing a file that has an office file's suffix and no content that is read."""
    if source.suffix in _READ_SUFFIXES:
        return f"it is damaged, or is no {_READ_SUFFIXES[source.suffix]}"
    return _advice(source)


def _advice(source: Source) -> str | None:
    better = next((better for better, suffixes in _SAVE_AS.items() if source.suffix in suffixes), None)
    return better and f"{source.suffix} files are not read; save it as {better}"


def _is_encrypted(source: Source) -> bool:
    if source.suffix in _READ_SUFFIXES:
        return True
    with source.open() as file:
        # The container's directory lies in whole sectors, so no name in it straddles two pieces.
        return any(_ENCRYPTED_MARK in piece for piece in iter(lambda: file.read(_SCAN_BYTES), b""))
