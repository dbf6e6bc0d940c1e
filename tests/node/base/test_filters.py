import pytest

from mnemule import Memory, UsageError
from mnemule.node.base.filters import select

TIMES = {"before": "2025-03-09T23:59:59", "during": "2025-03-10T12:00:00", "after": "2025-03-11T00:00:00"}


@pytest.mark.parametrize(
    ("operator", "expected"),
    [("gt", ["after"]), ("gte", ["during", "after"]), ("lt", ["before"]), ("lte", ["before", "during"])],
)
def test_a_bare_date_stands_for_its_whole_day(operator, expected):
    selection = select("u", None, None, {"due": {operator: "2025-03-10"}})
    assert [name for name, time in TIMES.items() if selection.test({"due": time})] == expected


NOTES = {
    "Pump 3 leaks.": {"site": {"name": "Ridge", "bay": 2}, "parts": [{"name": "seal"}, {"name": "shaft"}]},
    "The gate is open.": {"site": {"name": "Delta", "bay": 7}, "v1.2": True, "role": "guard"},
    "Rain is due.": {"node": "mast", "data": "forecast", "version": "2.1"},
}


@pytest.fixture(scope="module")
def ridge(tmp_path_factory):
    with Memory(tmp_path_factory.mktemp("filters"), name="ridge", encoder="hologram") as memory:
        for text, metadata in NOTES.items():
            memory.add(text, user_id="u", metadata=metadata)
        yield memory


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({"$or": [{"site.name": "Ridge"}, {"site.bay": {"gt": 5}}]}, "Pump The"),
        ({"$and": [{"site.name": "*"}, {"site.bay": {"lt": 5}}]}, "Pump"),
        ({"$not": [{"site.name": "Ridge"}]}, "Rain The"),
        ({"NOT": {"site.name": "Ridge"}}, "Rain The"),
        ({"data": "Pump 3 leaks."}, "Pump"),
        ({"data": {"icontains": "GATE"}}, "The"),
        ({"parts.name": "shaft"}, "Pump"),
        ({"parts[].name": ["seal", "belt"]}, "Pump"),
        ({"parts[0].name": "shaft"}, ""),
        ({"parts[1].name": "shaft"}, "Pump"),
        ({"parts.name": {"ne": "seal"}}, ""),
        ({"site.name.first": "*"}, ""),
        ({"v1.2": True}, "The"),
        ({'metadata."v1.2"': True}, "The"),
        ({"metadata.role": "guard"}, "The"),
        ({"metadata": {"role": "guard"}}, "The"),
        ({"node": "ridge"}, "Pump The"),
        ({"node": "delta"}, ""),
        ({"node": "mast", "data": "forecast"}, "Rain"),
        ({"version": "2.1"}, "Rain"),
        ({"role": "guard"}, ""),
        ({"provenance.node": "ridge"}, "Pump Rain The"),
    ],
)
def test_groups_paths_and_aliases(ridge, filters, expected):
    found = ridge.get_all(user_id="u", filters=filters)["results"]
    assert sorted(note["memory"].split()[0] for note in found) == expected.split()


def test_a_scope_inside_a_dollar_and_binds():
    assert select(None, None, None, {"$and": [{"user_id": "u"}, {"kind": "task"}]}).scope.user == "u"


@pytest.mark.parametrize(
    ("filters", "message"),
    [({"$nor": [{"a": 1}]}, "unknown filter group"), ({"$or": {"a": 1}}, "takes a list"), ({3: "a"}, "must be text")],
)
def test_a_filter_that_could_only_match_nothing_is_refused(filters, message):
    with pytest.raises(UsageError, match=message):
        select("u", None, None, filters)


def test_a_choice_is_a_scope_only_if_each_branch_names_one(ridge):
    either = {"OR": [{"user_id": "u"}, {"AND": [{"agent_id": "*"}]}]}
    assert len(ridge.get_all(filters=either)["results"]) == len(NOTES)
    for open_ended in ({"OR": [{"user_id": "u"}, {"kind": "task"}]}, {"OR": []}, {"NOT": [{"user_id": "u"}]}):
        with pytest.raises(UsageError, match="say whose notes"):
            select(None, None, None, open_ended)
        assert not any(select(None, None, None, open_ended, needs_scope=False).scope)


@pytest.mark.parametrize(("condition", "expected"), [("#Urgent", True), ({"nin": ["URGENT"]}, False), ("urge", False)])
def test_a_tag_matches_however_it_is_typed(condition, expected):
    assert select("u", None, None, {"tags": condition}).test({"tags": ["urgent", 3]}) is expected
