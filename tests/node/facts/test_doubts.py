"""Facts on which a later note casts doubt. They are asserted, and the later notes are not read for facts."""

import pytest
from helpers import add, converge


def doubt_after(memory, fact, later, **options):
    memory.assert_fact(*fact.split("|"), user_id="u", site="ridge")
    note = add(memory, later, infer=False, **options)
    (found,) = (each for each in memory.facts(user_id="u") if each["source"] == "asserted")
    assert found.get("doubted_by") == (note if found["doubted"] else None)
    return found["doubted"]


@pytest.mark.parametrize(
    ("fact", "later"),
    [
        ("u|works_at|Calder Freight", "Calder and I have parted company."),
        ("u|works_at|Calder Freight", "first week in the new job done"),
        ("u|lives_in|Ghent", "Finally unpacked the last box."),
        ("Tam|lives_in|Leeds", "Tam is so done with Leeds."),
        ("u|has_pet|hamster", "Took the hamster to the vet. He didn't make it."),
        ("u|diet|vegan", "eating cheese again, don't judge"),
        ("pump 3|status|broken", "P-3 sorted, new impeller"),
        ("pump 3|status|running", "PUMP #3 PACKED UP AT NOON"),
        ("pump 3|located_in|bay 2", "Jo borrowed pump no. 3"),
        ("boiler 2|setpoint|70 C", "knocked boiler 2 down to 65 C"),
    ],
)
def test_a_sign_of_change_on_the_same_matter_casts_doubt(node, fact, later):
    assert doubt_after(node("a"), fact, later)


@pytest.mark.parametrize(
    ("fact", "later"),
    [
        ("u|works_at|Calder", "Long day at Calder."),
        ("u|works_at|Calder", "I haven't left Calder."),
        ("u|works_at|Calder", "I almost quit Calder."),
        ("u|works_at|Calder", "My last day at Calder is next month."),
        ("u|works_at|Calder", "My sister has a new job."),
        ("u|lives_in|Ghent", "Should I look for a new flat?"),
        ("u|from|Cork", "I left Cork long ago."),
        ("pump 3|status|broken", "Pump 13 fixed, 3 hours"),
        ("pump 3|status|broken", "pump 3 still not fixed"),
        ("pump 3|located_in|bay 2", "Pump 3 greased. Fan 1 moved."),
        ("boiler 2|setpoint|70 C", "boiler 2 filter changed"),
    ],
)
def test_other_later_notes_cast_none(node, fact, later):
    assert not doubt_after(node("a"), fact, later)


@pytest.mark.parametrize("options", [{"timestamp": "2020-05-01"}, {"metadata": {"site": "delta"}}, {"user_id": "v"}])
def test_an_earlier_note_or_another_sites_or_users_casts_none(node, options):
    assert not doubt_after(node("a"), "pump 3|status|broken", "pump 3 sorted", **options)


def test_a_doubt_is_the_same_on_every_node_and_goes_with_its_note_or_a_repeat(node, stick):
    a, b = node("a"), node("b")
    add(a, "I work at Larkfield.", timestamp="2026-01-05")
    later = add(b, "Larkfield is history.", timestamp="2026-06-05", infer=False)
    converge(stick, a, b)
    assert [fact["doubted_by"] for each in (a, b) for fact in each.facts(user_id="u")] == [later, later]
    assert not a.facts(user_id="u", as_of="2026-03-01")[0]["doubted"]
    a.quarantine(later, "by hand")
    assert not a.facts(user_id="u")[0]["doubted"]
    add(b, "I still work at Larkfield.", timestamp="2026-07-01")
    assert not b.facts(user_id="u")[0]["doubted"]


@pytest.mark.parametrize(
    ("first", "following"),
    [
        ("I play rugby.", "The doctor has banned me from rugby."),
        ("I drive a Fiesta.", "The car is a write-off."),
        ("I live in Osaka.", "Landlord sold up so we've ended up in Portobello."),
        ("I work at Calder.", "I left Calder last year."),
    ],
)
def test_the_very_next_note_needs_less_of_a_sign(node, first, following):
    a = node("a")
    add(a, first, timestamp="2026-01-05")
    note = add(a, following, timestamp="2026-02-05")
    assert [fact["doubted_by"] for fact in a.facts(user_id="u") if not fact["negated"]] == [note]


def test_a_slight_sign_in_a_long_note_casts_none(node):
    a = node("a")
    a.add(["I love pottery.", "Lunch is at noon.", "Hello! I do pottery twice a week now. Come along."], user_id="u")
    assert [fact["doubted"] for fact in a.facts(user_id="u")] == [False]
