"""Projects, and the marks by which notes are filtered and ranked."""

import json

import pytest
from helpers import add, converge, hits, invoke, texts

from mnemule import NotFoundError, UsageError


def places(memory):
    return sorted(fact["value"] for fact in memory.facts(user_id="u", relation="located_in"))


def test_projects_keep_their_notes_and_facts_apart_on_every_node(node, stick):
    a, b = node("a"), node("b")
    north = add(a.in_project("north"), "Pump 3 is in bay 2.")
    add(a.in_project("south"), "Pump 3 is in bay 7.")
    add(a, "Pump 3 is in bay 9.")
    converge(stick, a, b)
    south = node("b", project="south")
    assert texts(south) == hits(south, "Where is pump 3?") == ["Pump 3 is in bay 7."]
    assert (places(south), "bay 2" in south.context("Where is pump 3?", user_id="u")) == (["bay 7"], False)
    assert places(b) == ["bay 2", "bay 7", "bay 9"]
    assert not any(hit["superseded"] for hit in b.search("pump 3", user_id="u")["results"])
    assert (b.get(north)["project"], south.get(north), south.history(north)) == ("north", None, [])
    with pytest.raises(NotFoundError):
        south.delete(north)
    south.delete_all(user_id="u")
    assert texts(b) == ["Pump 3 is in bay 2.", "Pump 3 is in bay 9."]


def test_a_repeat_and_a_retraction_stay_in_their_project(node):
    a = node("a")
    with a.in_project("north") as north:
        first = add(north, "Pump 3 is in bay 2.")
        assert add(north, "Pump 3 is in bay 2.") == first != add(a, "Pump 3 is in bay 2.")
        a.retract_fact(north.facts(user_id="u")[0]["id"])
        assert [fact["negated"] for fact in north.facts(user_id="u")] == [True]
    assert sorted(fact["negated"] for fact in a.facts(user_id="u")) == [False, True]


def test_marks_filter_and_importance_ranks(node):
    a = node("a")
    add(a, "Flush the intake weekly.", kind="task", tags=["pumps", "weekly"], source="manual", importance=5)
    add(a, "Flush the outlet weekly.", tags="pumps", importance=1)
    add(a, "Flush the filter weekly.")
    assert [text.split()[2] for text in hits(a, "flush weekly")] == ["intake", "filter", "outlet"]
    for filters in ({"kind": "task"}, {"tags": "weekly"}, {"source": "manual"}, {"importance": {"gte": 4}}):
        assert hits(a, "flush", filters=filters) == ["Flush the intake weekly."]


@pytest.mark.parametrize("mark", [{"importance": 6}, {"importance": True}, {"tags": 3}, {"kind": ""}, {"pinned": 1}])
def test_a_wrong_mark_is_named(node, mark):
    with pytest.raises(UsageError, match=next(iter(mark))):
        add(node("a"), "A note.", **mark)


def test_the_commands_take_projects_and_marks(tmp_path):
    def found(*args):
        return [n["memory"] for n in json.loads(invoke("--store", tmp_path / "a", *args, "--json").stdout)["results"]]

    found("--project", "north", "add", "Oil it.", "--kind", "task", "--tag", "a", "--tag", "b", "--importance", 4)
    found("add", "Oil is low.", "--tag", "a", "--source", "gauge")
    assert found("--project", "north", "list") == found("list", "--tag", "a", "--tag", "b") == ["Oil it."]
    assert found("search", "oil", "--kind", "task", "--min-importance", 4) == ["Oil it."]
    assert found("list", "--source", "gauge") == ["Oil is low."]


def test_erasure_and_export_stay_in_their_project(node, tmp_path):
    a = node("a")
    north, south = a.in_project("north"), a.in_project("south")
    note = add(south, "Of the south.")
    with pytest.raises(NotFoundError):
        north.erase(note)
    with pytest.raises(UsageError, match="all their projects"):
        north.erase(user_id="u")
    north.export(tmp_path / "export")
    assert ("south" in (tmp_path / "export").read_text(), texts(a)) == (False, ["Of the south."])


def test_an_import_that_loses_to_another_projects_hides_no_facts(node, tmp_path):
    a, b = node("a"), node("b")
    (tmp_path / "in.jsonl").write_text(json.dumps({"text": "Hello.", "user_id": "u"}))
    for memory, name, bay in ((a, "north", 5), (b, "south", 6)):
        add(memory.in_project(name), f"Pump 3 is in bay {bay}.")
        memory.in_project(name).import_from(tmp_path / "in.jsonl")
    a.sync(b)
    assert places(a) == places(b) == ["bay 5", "bay 6"]
