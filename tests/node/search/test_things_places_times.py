"""A query that names a thing, a place or a time, and the arguments that narrow and order a search."""

import pytest
from helpers import add, converge, hits

from mnemule import UsageError
from mnemule.node.search.periods import with_iso_dates
from mnemule.palace import index
from mnemule.palace.segments import builder, segment_file

PUMP_3 = ["Pump 3 greased", "greased pump #3", "pump3 greased", "Pump no. 3 greased", "PUMP-03 greased", "P-3 greased"]
OTHERS = ["Pump 13 greased 3 times", "Valve 3 greased", "Pump 31 greased"]


@pytest.mark.parametrize("name", ["pump 3", "pump #3", "pump3", "No. 3 pump", "P-3"])
def test_a_thing_is_found_under_each_spelling_before_any_other(node, name):
    a = node("a")
    for day, text in enumerate([*PUMP_3, *OTHERS], 1):
        add(a, text, timestamp=f"2026-01-{day:02}", infer=False)
    assert set(hits(a, f"{name} greased")[: len(PUMP_3)]) == set(PUMP_3)
    scores = [hit["score"] for hit in a.search(f"{name} greased", user_id="u")["results"]]
    assert scores == sorted(scores, reverse=True)
    assert hits(a, name, order="oldest") == PUMP_3


def test_metadata_is_found_as_words_until_it_changes(node):
    a = node("a")
    metadata = {"tags": ["irrigation"], "ticket": 4711, "priority": 3, "due": "2026-07-09", "file": "farm/Orchard.md"}
    note = add(a, "Fix the leak.", metadata=metadata)
    queries = ("irrigation", "4711", "orchard", "3", "07", "farm")
    assert [query for query in queries if hits(a, query)] == ["irrigation", "4711", "orchard"]
    a.update(note, metadata={"tags": ["drains"]})
    assert (hits(a, "irrigation"), hits(a, "drain")) == ([], ["Fix the leak."])


def test_an_index_from_before_labels_is_made_again(node, monkeypatch):
    with monkeypatch.context() as older:
        older.setattr(segment_file, "_ANALYSIS", segment_file.ANALYSIS_VERSION)
        older.setattr(builder, "label_terms", lambda document: ())
        with node("a") as a:
            add(a, "Fix the leak.", metadata={"site": "delta"})
            a.add([f"Reading {n}" for n in range(index.SEAL_MIN_ENTRIES)], user_id="u", infer=False)
        assert hits(node("a"), "delta") == []
    assert hits(node("a"), "delta") == ["Fix the leak."]


def test_a_named_site_or_node_is_preferred(node, stick):
    ridge, delta = node("north-ridge"), node("delta")
    add(ridge, at_ridge := "The fuel tank is a little under half full today.", metadata={"farm": "Long Acre"})
    add(delta, at_delta := "Fuel tank full.", metadata={"farm": "Home"})
    converge(stick, ridge, delta)
    assert hits(delta, "fuel tank")[0] == at_delta
    assert hits(delta, "fuel tank at North Ridge")[0] == hits(delta, "Long Acre's fuel tank")[0] == at_ridge


@pytest.mark.usefixtures("minilm")
def test_order_keeps_to_the_real_matches_where_a_model_finds_everything(node):
    a = node("a", encoder="minilm")
    told = ["Fridge door seal is torn at the lower corner, taped for now", "Freezer defrosted", "fridge at 4 C", "Rain"]
    for day, text in enumerate(told, 1):
        add(a, text, timestamp=f"2026-01-{day:02}")
    assert told[1] in hits(a, "fridge")
    assert hits(a, "fridge", order="newest") == [told[2], told[0]]
    assert hits(a, "fridge", order="oldest", since="2026-01-02") == [told[2]]
    with pytest.raises(UsageError, match="order can be"):
        hits(a, "fridge", order="best")


def test_a_search_spans_users(node):
    a = node("a")
    add(a, "Ann's pump leaks.", "ann")
    add(a, "Bo's pump hums.", "bo")
    assert {hit["user_id"] for hit in a.search("pump", filters={"user_id": "*"})["results"]} == {"ann", "bo"}


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ("on 18.04.2026?", "on 2026-04-18?"),
        ("5/4/2026", "2026-04-05"),
        ("04/18/2026", "2026-04-18"),
        ("18-04-26.", "2026-04-18."),
        ("5/4/26", "2026-04-05"),
        ("version 1.2.10", "version 1.2.10"),
        ("10.10.10.10", "10.10.10.10"),
        ("31.02.2026", "31.02.2026"),
    ],
)
def test_dates_in_numbers(written, read):
    assert with_iso_dates(written) == read


@pytest.mark.parametrize("question", ["What happened on 18.04.2026?", "18/04/26", "anything from 18 April 2026"])
def test_a_question_that_only_says_when_finds_that_day(node, question):
    a = node("a")
    add(a, "Greased the winch.", timestamp="2026-04-18")
    add(a, "Painted the shed.", timestamp="2026-04-25")
    assert hits(a, question) == hits(a, question, order="oldest") == ["Greased the winch."]
    assert hits(a, "zebra on 18.04.2026") == []


@pytest.mark.parametrize(
    ("typo", "word"),
    [("battrey", "battery"), ("beraing", "bearing"), ("leakng", "leaking"), ("pupm", "pump"), ("avlve", "valve")],
)
def test_a_slip_that_moves_the_end_of_the_stem(node, typo, word):
    a = node("a")
    a.add([f"Look at the {word} after the morning round of the yard", "Lunch is at noon."], user_id="u")
    assert [word in hit for hit in hits(a, typo)] == [True]
