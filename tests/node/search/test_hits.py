import zlib

import numpy as np
import pytest
from helpers import add, hits

from mnemule import Memory


def test_the_current_value_leads_however_many_retired_ones_match_better(node):
    a = node("a")
    a.add([f"Pump 3 is in bay {n}." for n in range(200)], user_id="u")
    add(a, current := "After much heaving and a broken trolley wheel on the ramp. Pump 3 is in the shed.")
    found = a.search("pump 3 bay", user_id="u", limit=300)["results"]
    assert (found[0]["memory"], len({hit["id"] for hit in found}), len(found)) == (current, 201, 201)
    assert [hit["superseded"] for hit in found] == [False] + [True] * 200


def test_a_retired_note_that_matches_for_another_reason_brings_no_other_along(node):
    a = node("a")
    add(a, old := "I live in Ghent. What a noisy kettle!")
    add(a, "I live in Porto.")
    assert hits(a, "noisy kettle") == [old]


@pytest.mark.parametrize(
    ("notes", "query", "answer"),
    [
        (["My sister lives in Leeds."], "Where does my sister live?", 0),
        (
            ["Marta manages Dario.", "Marta lives in Graz.", "My boss lives in Bern."],
            "Where does Dario's boss live?",
            1,
        ),
        (["The firmware of logger 4 is 2.1.", "Logger 4 is in the hut."], "What firmware version has logger 4?", 0),
        (["Ines works at Corvane.", "Tam works at Bexmoor."], "Who works at Corvane?", 0),
    ],
)
def test_the_facts_back_the_note_that_answers(node, notes, query, answer):
    a = node("a")
    for note in notes:
        add(a, note, "sam")
    found = a.search(query, user_id="sam", explain=True)["results"]
    backing = {hit["memory"]: hit["score_details"]["entity_boost"] for hit in found}
    assert [note for note in notes if backing.get(note, 0) == pytest.approx(0.5)] == [notes[answer]]
    assert found[0]["memory"] == notes[answer]


def test_a_list_of_facts_does_not_outrank_the_kind_that_is_asked_for(tmp_path):
    def vector(text):
        is_about_pay = "salaries" in text or "Payroll" in text
        return [1.2 * is_about_pay, "use" in text, *np.eye(256)[zlib.crc32(text.encode()) % 256]]

    with Memory(tmp_path, encoder=lambda texts: list(map(vector, texts))) as memory:
        memory.add(["We use Terraform.", "We use Postgres.", "Payroll goes through Gusto."], user_id="u")
        memory.reindex(pending_only=True)
        asked = memory.search("What do we use for salaries?", user_id="u")["results"]
        assert [hit["memory"] for hit in asked][:1] == ["Payroll goes through Gusto."]
        assert len(asked) == 3
        listed = memory.search("What do we use?", user_id="u", explain=True)["results"]
        assert [hit["score_details"]["entity_boost"] > 0.1 for hit in listed] == [True, True]
