import pytest

from mnemule.node.base.filters import select

TIMES = {"before": "2025-03-09T23:59:59", "during": "2025-03-10T12:00:00", "after": "2025-03-11T00:00:00"}


@pytest.mark.parametrize(
    ("operator", "expected"),
    [("gt", ["after"]), ("gte", ["during", "after"]), ("lt", ["before"]), ("lte", ["before", "during"])],
)
def test_a_bare_date_stands_for_its_whole_day(operator, expected):
    selection = select("u", None, None, {"due": {operator: "2025-03-10"}})
    assert [name for name, time in TIMES.items() if selection.test({"due": time})] == expected
