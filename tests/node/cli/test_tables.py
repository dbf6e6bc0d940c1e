"""A table that is laid out without Rich is the one that Rich would print."""

import pytest

from mnemule.node.cli import tables

TABLES = {
    "plain": (["id", "note"], [["1f", "Pump 3 leaks."], ["2e4c", "[bold]Not markup[/] :smile:"]]),
    "no header": (["", ""], [["name", "ridge"], ["notes", "12"]]),
    "no rows": (["id", "note"], []),
    "blank cells": (["a", "", "c"], [["", "", "x"], ["y", "", ""]]),
    "spaces": (["a", "b"], [[" x ", "y  z"], ["xx", " y"]]),
    "other scripts": (["node", "note"], [["東京", "ポンプ"], ["Gent", "cafe\u0301"], ["e\u0301🙂", "שלום"]]),
    "breaks and tabs": (["a", "b"], [["one\ntwo", "x\ty"]]),
}


@pytest.mark.parametrize(("titles", "rows"), TABLES.values(), ids=TABLES)
def test_both_ways_give_the_same_lines(titles, rows):
    assert tables.laid_out(titles, rows, titles[-1:], False) == tables.by_rich(titles, rows, titles[-1:], False)
