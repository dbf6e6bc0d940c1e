"""What holds now comes first."""

import pytest
from helpers import add, hits

from mnemule.node.base.filters import select
from mnemule.node.search import changes
from mnemule.node.search import hits as searches

FILLER = ["Lunch is at noon.", "The office plant needs water.", "Retro was long.", "Parking is free after six."]


@pytest.fixture(params=["hologram", "minilm"])
def memory(request, node):
    if request.param == "minilm":
        request.getfixturevalue("minilm")
    return node("a", encoder=request.param)


def tell(memory, *texts, user="u", **options):
    """Adds notes a month apart, with no facts, among some that have nothing to do with them."""
    memory.add(FILLER, user_id=user, timestamp="2026-01-01", infer=False)
    days = (f"2026-{month:02}-01" for month in range(2, 13))
    return [add(memory, text, user, timestamp=next(days), infer=False, **options) for text in texts]


CHANGES = [
    ("What runs our CI?", "CI runs on CircleCI.", "We replaced CircleCI with GitHub Actions."),
    ("When is standup?", "Standup is at 9:30.", "Standup moved to 10:15."),
    ("Who is my accountant?", "My accountant is Declan Furey.", "Declan retired, Siobhan does the books."),
    ("What is the API timeout?", "The API timeout is 10 seconds.", "The API timeout is 30 seconds."),
    ("Is the vaccine fridge working?", "The vaccine fridge is broken.", "fridge repaired, compressor relay swapped"),
    ("Where is the key?", "The key is in the shed.", "The key moved to the barn.", "The key moved to the porch."),
]
NO_CHANGES = [
    ("What is Joris allergic to?", "Joris is allergic to bee stings.", "Joris left his coat on the bus."),
    ("Which port does Redis use?", "Redis runs on port 6380.", "Upgraded Redis to 7.2 without trouble."),
    ("Which pump is in bay 2?", "Pump 3 is in bay 2.", "Pump 13 moved to bay 7."),
    ("Who was my accountant before?", "My accountant is Declan Furey.", "Declan retired, Siobhan does the books."),
    ("NV-88213", "Inverter NV-88213 is in the hut.", "The inverter moved out of the hut."),
    ("Ghent", "I live in Ghent.", "I live in Porto now."),
]


def test_a_change_comes_first_and_the_old_note_stays(memory):
    for user, (question, *told) in enumerate(CHANGES):
        tell(memory, *told, user=f"u{user}")
        found = hits(memory, question, f"u{user}")
        assert (found[0], told[0] in found[1:]) == (told[-1], True)


def test_a_later_note_that_changes_nothing_asked_stays_behind(memory):
    for user, (question, old, new) in enumerate(NO_CHANGES):
        tell(memory, old, new, user=f"u{user}")
        assert hits(memory, question, f"u{user}")[0] == old


@pytest.mark.usefixtures("minilm")
def test_with_a_model_a_reading_in_other_words_comes_first(node):
    a = node("a", encoder="minilm")
    tell(a, "I weigh 81 kg", "weight 78.5 kg this morning")
    assert hits(a, "What do I weigh?")[0] == "weight 78.5 kg this morning"


@pytest.mark.usefixtures("minilm")
def test_with_a_model_a_change_may_replace_a_note_that_has_none_of_its_words(node):
    a = node("a", encoder="minilm")
    old, new = tell(a, "We deploy to Heroku.", "Hosting has moved to Fly.io.")
    assert [note["id"] for note in changes.may_replace(a._node, new)] == [old]


def test_a_change_that_the_reader_may_not_have_is_not_followed(node):
    a = node("a")
    question, old, new = CHANGES[0]
    _, new_id = tell(a, old, new)
    for narrowed in ({"as_of": "2026-02-15"}, {"until": "2026-02-15"}, {"filters": {"memory": old}}):
        assert hits(a, question, **narrowed) == [old]
    a.delete(new_id)
    add(a, new, "other")
    assert hits(a, question) == [old]


def test_one_sites_change_is_none_at_another(node):
    a = node("a")
    add(a, "Standup is at 9:30.", metadata={"site": "ridge"})
    add(a, "Standup for the crew and all of the visitors moved to 10:15.", metadata={"site": "delta"})
    assert hits(a, "When is standup?")[0] == "Standup is at 9:30."


def test_a_replaced_note_follows_its_replacement_whatever_that_says(node):
    a = node("a")
    [old] = tell(a, "The gate code is zebra.")
    add(a, "Use the fob.", replaces=add(a, "Ring the bell.", replaces=old))
    found = a.search("gate code", user_id="u")["results"]
    assert [(hit["memory"], hit["superseded"]) for hit in found] == [
        ("Use the fob.", False),
        ("The gate code is zebra.", True),
    ]
    assert hits(a, "gate code", as_of="2026-03-01") == ["The gate code is zebra."]


def test_a_new_note_is_told_what_it_may_replace_and_an_old_one_what_holds(memory):
    _, old, new = CHANGES[0]
    old_id, kept_id, new_id = tell(memory, old, "Joris is allergic to bee stings.", new)
    add(memory, "Joris left his coat on the bus.")
    assert [note["id"] for note in changes.may_replace(memory._node, new_id)] == [old_id]
    found = changes.successors(memory._node, "u", [old_id, kept_id, new_id])
    assert {key: note["id"] for key, note in found.items()} == {old_id: new_id}


def test_only_a_note_that_bears_on_a_prompt_clears_the_bar(memory):
    question, old, new = CHANGES[2]
    tell(memory, old, new, "Please water the tomatoes.")

    def bearing_on(prompt):
        selection = select("u", None, None, None)
        with searches.search(memory._node, searches.query_of(memory._node, prompt, selection.scope)) as search:
            return [item["memory"] for item in search.items(selection) if search.bears_on(item)]

    assert bearing_on(question) == [new, old]
    assert bearing_on("Rename this variable, please.") == []
