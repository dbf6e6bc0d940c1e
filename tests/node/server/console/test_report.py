"""The report of open faults and failures."""

import csv
import io

from console_support import downloaded, press
from helpers import add
from playwright.sync_api import expect

FORMULA = '=HYPERLINK("x", "Ørsted")'
LOG = (
    ("2026-01-05", "ridge", "Pump 3 has failed."),
    ("2026-01-07", "ridge", "Pump 3 is working again."),
    ("2026-03-02", "ridge", "Pump 3 has failed."),
    ("2026-03-04", "ridge", "Pump 3 is working again."),
    ("2026-03-09", FORMULA, "The fridge has failed."),
)


def table(data):
    assert data.startswith(b"\xef\xbb\xbf")
    return list(csv.reader(io.StringIO(data.decode("utf-8-sig"))))[1:]


def test_open_faults_and_counts_by_site_and_month_as_a_chart_and_as_csv(visit, memory):
    for day, site, text in LOG:
        add(memory, text, "mechanic", timestamp=day, metadata={"site": site})
    page = visit("report?user=mechanic", "read")
    expect(page.get_by_role("list", name="Open faults").locator(".text")).to_have_text(["The fridge has failed."])
    expect(page.locator(".column .total")).to_have_text(["1", "", "2"])
    january, _, march = (blocks.bounding_box()["height"] for blocks in page.locator(".blocks").all())
    assert round(march / january) == 2
    expect(page.get_by_role("row")).to_have_text([f"Monthridge{FORMULA}All", "Mar 2026112", "Jan 2026101", "Total213"])
    assert sorted(table(downloaded(page, "Download failures.csv"))) == [
        [f"'{FORMULA}", "2026-03", "1"],
        ["ridge", "2026-01", "1"],
        ["ridge", "2026-03", "1"],
    ]
    ((site, _, since, note),) = table(downloaded(page, "Download open-faults.csv"))
    assert (site, since, note) == (f"'{FORMULA}", "2026-03-09", "The fridge has failed.")
    page.get_by_label("To", exact=True).fill("2026-01-06")
    press(page, "Apply")
    expect(page.get_by_role("list", name="Open faults").locator(".text")).to_have_text(["Pump 3 has failed."])
    expect(page.locator(".column .total")).to_have_text(["1"])
