"""Listing notes within a period, and in order of time."""

import pytest
from helpers import add, cli

from mnemule import UsageError

# In the order in which they are written, which is not that of their times.
SAID = {"March": "2026-03-31T23:30:00", "January": "2026-01-05", "May": "2026-05-01", "April": "2026-04-01T00:30+02:00"}


@pytest.fixture
def log(node):
    memory = node("a")
    for text, time in SAID.items():
        add(memory, text, timestamp=time)
    return memory


def listed(memory, **options):
    return [note["memory"] for note in memory.get_all(user_id="u", **options)["results"]]


@pytest.mark.parametrize(
    ("options", "wanted"),
    [
        ({}, ["April", "May", "January", "March"]),
        ({"order": "oldest"}, ["January", "April", "March", "May"]),
        ({"order": "newest", "limit": 2}, ["May", "March"]),
        ({"order": "oldest", "since": "2026-01-05", "until": "2026-03-31"}, ["January", "April", "March"]),
        ({"since": "2026-04-01"}, ["May"]),
    ],
)
def test_period_and_order(log, options, wanted):
    assert listed(log, **options) == wanted


def test_an_ordered_list_says_when_there_is_more(log):
    assert log.get_all(user_id="u", order="oldest", limit=3)["has_more"]
    assert "has_more" not in log.get_all(user_id="u", order="oldest", limit=4)


def test_the_messages_of_one_moment_keep_their_order(node):
    a = node("a")
    turns = [f"Turn {number}." for number in range(20)]
    a.add(turns, user_id="u", timestamp="2026-01-01")
    assert listed(a, order="oldest") == turns


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"order": "latest"}, "order can be"),
        ({"since": "last week"}, "since must be"),
        ({"since": "2026-02-01", "until": "2026-01-01"}, "later than until"),
    ],
)
def test_bad_bounds_are_refused(log, options, cause):
    with pytest.raises(UsageError, match=cause):
        listed(log, **options)


def test_the_command_spans_users(log, tmp_path):
    add(log, "Theirs", user_id="vera", timestamp="2026-06-01")
    shown = cli("--store", tmp_path / "a", "list", "--user", "*", "--since", "2026-05-01", "--order", "oldest").stdout
    assert shown.index("May") < shown.index("vera") < shown.index("Theirs")
    assert "March" not in shown
