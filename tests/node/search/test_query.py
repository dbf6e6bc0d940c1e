"""The one parse of a query, and above all the period that it names."""

from datetime import date

import pytest
from palace_support import run_python

from mnemule import Memory
from mnemule.node.search import hits
from mnemule.node.search.query import parse
from mnemule.palace.source import Scope

SUNDAY = "2025-06-15T15:00:00+00:00"


@pytest.fixture(scope="module")
def memory(tmp_path_factory):
    with Memory(tmp_path_factory.mktemp("store")) as memory:
        memory.add("I live in Ghent", user_id="with facts")
        yield memory


@pytest.mark.parametrize("user", ["with facts", "without facts"])
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("in March 2024", "2024-03-01 2024-03-31"),
        ("on the 7th of May, 2023", "2023-05-07 2023-05-07"),
        ("May 7, 2023", "2023-05-07 2023-05-07"),
        ("since 2024-02", "2024-02-01 2024-02-29"),
        ("in October", "2024-10-01 2024-10-31"),
        ("during 1969", "1969-01-01 1969-12-31"),
        ("a couple of days ago", "2025-06-12 2025-06-13"),
        ("a few weeks ago", "2025-05-08 2025-06-04"),
        ("a week ago", "2025-06-05 2025-06-11"),
        ("two weeks ago", "2025-05-29 2025-06-04"),
        ("last Friday", "2025-06-13 2025-06-13"),
        ("last Sunday", "2025-06-08 2025-06-08"),
        ("last week", "2025-06-02 2025-06-15"),
        ("yesterday", "2025-06-14 2025-06-14"),
        ("you may march", ""),
        ("31 February 2024", ""),
        ("May 7,2023", "2023-05-07 2023-05-07"),
        ("in mid-August 2023", "2023-08-01 2023-08-31"),
        ("the summer of 2021", "2021-01-01 2021-12-31"),
        ("log-2024-02-03.txt", "2024-02-03 2024-02-03"),
        ("who spoke at last week's meeting", "2025-06-02 2025-06-15"),
        ("several days ago", "2025-06-08 2025-06-12"),
        ("two years ago", "2022-12-16 2023-12-15"),
        ("last Friday, as of 7 May 2023", "2023-05-07 2023-05-07"),
        ("yesterday's notes on 3 March", "2025-03-03 2025-03-03"),
        ("from 2 February to 9 February 2025", "2025-02-02 2025-02-02"),
        ("1 March 1850", "1850-03-01 1850-03-01"),
        ("pump 2024", ""),
        ("999999999 years ago", ""),
    ],
)
def test_periods(memory, user, text, expected):
    query = hits.query_of(memory._node, text, Scope(user), reference_date=SUNDAY)
    with hits.search(memory._node, query) as search:
        period = parse(query, search.knowledge).inquiry.period
    assert list(period or []) == [(date.fromisoformat(day) - date(1970, 1, 1)).days for day in expected.split()]


def test_a_named_date_decides_between_equal_notes(memory):
    for day in ("2025-03-10", "2025-06-14"):
        memory.add([{"role": "user", "content": "oboe tuned", "timestamp": day}], user_id="u", run_id=day)
    for text, day in (("oboe in March", "2025-03-10"), ("oboe yesterday", "2025-06-14")):
        assert memory.search(text, user_id="u", reference_date=SUNDAY)["results"][0]["run_id"] == day


def test_a_search_with_no_facts_and_no_date_loads_no_language_pack(tmp_path):
    with Memory(tmp_path) as memory:
        memory.add("pump check 3", user_id="u", infer=False)
    code = """
        import sys
        from mnemule import Memory
        with Memory(sys.argv[1]) as memory:
            print(memory.search("pump 3", user_id="u")["results"][0]["memory"])
        print("mnemule.trace.extract.extractor" in sys.modules)
    """
    assert run_python(code, tmp_path).stdout == "pump check 3\nFalse\n"
