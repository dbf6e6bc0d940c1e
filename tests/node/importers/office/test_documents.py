import zlib

import docx
import fpdf
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from importing_support import counts, notes, said, saved
from PIL import Image

from mnemule import UsageError

LONG = (
    "Prime the pump with two litres of clean water before each start, and then wait until the gauge has settled. " * 2
)


def test_word_gives_paragraphs_and_rows_under_their_headings(node, tmp_path):
    document = docx.Document()
    document.sections[0].header.paragraphs[0].text = "Ridge clinic"
    document.sections[0].footer.paragraphs[0].text = "Page 1 of 2"
    document.add_heading("Generator", 1)
    document.add_heading("Oil", 2)
    paragraph = document.add_paragraph("Change it every ")
    for change in (
        "<w:del {}><w:r><w:delText>500</w:delText></w:r></w:del>",
        "<w:ins {}><w:r><w:t>250</w:t></w:r></w:ins>",
    ):
        paragraph._p.append(parse_xml(change.format(nsdecls("w"))))
    document.add_comment(paragraph.add_run(" hours."), "Sooner in dust.")
    control = f"<w:sdt {nsdecls('w')}><w:sdtContent><w:p><w:r><w:t>Use SAE 30.</w:t></w:r></w:p></w:sdtContent></w:sdt>"
    paragraph._p.addnext(parse_xml(control))
    document.add_heading("Log", 1)
    table = document.add_table(3, 3)
    rows = [("Date", "Who", "Job"), ("13/02/2026", "Ilse", "Oiled"), ("", "Omar", "Cleaned")]
    for row, texts in zip(table.rows, rows, strict=True):
        for cell, text in zip(row.cells, texts, strict=True):
            cell.text = text
    table.cell(1, 0).merge(table.cell(2, 0))
    document.part.relate_to("wiring.png", docx.opc.constants.RELATIONSHIP_TYPE.IMAGE, is_external=True)
    document.save(tmp_path / "manual.docx")
    memory = node("a")
    (skip,) = memory.import_from(tmp_path / "manual.docx", "u")["skipped"]
    assert said(memory) == [
        "Ridge clinic",
        "Oil\nChange it every 250 hours.\nSooner in dust.",
        "Oil\nUse SAE 30.",
        "Log\nDate: 13/02/2026; Who: Ilse; Job: Oiled",
        "Log\nDate: 13/02/2026; Who: Omar; Job: Cleaned",
    ]
    assert notes(memory)[1]["metadata"] == {"file": "manual.docx", "heading": "Generator > Oil"}
    assert notes(memory)[4]["created_at"].startswith("2026-02-13")
    assert "wiring.png" in skip["reason"]


class Manual(fpdf.FPDF):
    def header(self):
        self.set_font("helvetica", size=10)
        self.cell(text="Ridge clinic")
        self.ln(30)

    def footer(self):
        self.set_y(-15)
        self.set_font("helvetica", size=10)
        self.cell(text=f"Page {self.page_no()} of 3")

    def paragraph(self, text, size=11):
        self.set_font("helvetica", size=size)
        self.multi_cell(0, text=text, align="L")
        self.ln(4)


def manual(dose="Stir it well."):
    pdf = Manual()
    pdf.add_page()
    pdf.paragraph("Starting", 18)
    pdf.paragraph(LONG)
    pdf.paragraph(dose)
    pdf.add_page()
    pdf.paragraph("Never run it dry.")
    pdf.text_annotation(10, 10, "Ask Ilse")
    pdf.add_page()
    pdf.image(Image.new("L", (9, 9)), w=100)
    return pdf


def test_a_pdf_gives_paragraphs_with_their_pages_and_names_its_scans(node, tmp_path):
    memory, path = node("a"), saved(tmp_path / "manual.pdf", bytes(manual().output()))
    (skip,) = memory.import_from(path, "u")["skipped"]
    assert [(note["memory"], note["metadata"]["page"]) for note in notes(memory)] == [
        ("Ridge clinic", 1),
        (f"Starting\n{LONG.strip()}", 1),
        ("Starting\nStir it well.", 1),
        ("Starting\nNever run it dry.", 2),
        ("Starting\nAsk Ilse", 2),
    ]
    assert skip["reason"].startswith("page 3 has a picture")
    report = memory.import_from(saved(path, bytes(manual("Stir it very well.").output())), "u")
    assert (counts(report), report["corrected"]) == ((0, 4, 1), 1)


def locked():
    pdf = manual()
    pdf.set_encryption("owner", "user")
    return bytes(pdf.output())


def blank():
    pdf = fpdf.FPDF()
    pdf.add_page()
    return bytes(pdf.output())


def expanding():
    """Returns a PDF of under a megabyte, whose one page has 600 MiB of blanks before its text."""
    packer = zlib.compressobj()
    first = packer.compress(b" " * 2**20) + packer.flush(zlib.Z_FULL_FLUSH)
    further = packer.compress(b" " * 2**20) + packer.flush(zlib.Z_FULL_FLUSH)
    stream = first + further * 600 + packer.compress(b"BT /F1 9 Tf (Late) Tj ET") + packer.flush()
    objects = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        b"<</Type/Pages/Kids[3 0 R]/Count 1>>",
        b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 99 99]/Contents 4 0 R>>",
        b"<</Filter/FlateDecode/Length %d>>stream\n%s\nendstream" % (len(stream), stream),
    ]
    body = b"".join(b"%d 0 obj\n%s\nendobj\n" % each for each in enumerate(objects, 1))
    return b"%PDF-1.4\n" + body + b"trailer<</Root 1 0 R>>\n%%EOF\n"


REFUSED = {
    "locked.pdf": (locked, "encrypted"),
    "scan.pdf": (blank, "no text; a scan"),
    "cut.pdf": (lambda: bytes(manual().output())[:1500], "cut short"),
    "noise.pdf": (lambda: b"%PDF-1.4\nnoise\n%%EOF", "damaged"),
    "expanding.pdf": (expanding, "MiB of memory"),
    "cut.docx": (lambda: b"PK\x03\x04" + bytes(99), "damaged"),
    "old.doc": (lambda: bytes.fromhex("d0cf11e0a1b11ae1") + bytes(600), "save it as .docx"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_bad_document_is_refused_by_name(node, tmp_path, name):
    content, message = REFUSED[name]
    with pytest.raises(UsageError, match=f"{name}: .*{message}"):
        node("a").import_from(saved(tmp_path / name, content()), "u")
