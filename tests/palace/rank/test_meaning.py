"""Ranking with the default model."""

import pytest
from helpers import add, hits

pytestmark = pytest.mark.usefixtures("minilm")

NOTES = [
    "Is vegetarian",
    "The parking restrictions end at six.",
    "Tore my meniscus in college, so running and jumping are out for me.",
    "The old shelves went to the shed.",
    "My sister plays the cello.",
    "The spare inverter has the serial NV-88213 and sits in the loft behind the winter tyres.",
    "The inverter's serial number is on a plate.",
]


@pytest.mark.parametrize("run_id", [None, "one conversation"])
def test_meaning_beats_an_accidental_word_and_a_code_beats_meaning(node, run_id):
    a = node("a", encoder="minilm")
    a.add(NOTES, user_id="u", run_id=run_id, infer=False)
    assert hits(a, "Any dietary restrictions for the caterer's dinner menu?")[0] == NOTES[0]
    assert hits(a, "Any old injuries that a personal trainer should know about?")[0] == NOTES[2]
    assert hits(a, "nv88213")[0] == NOTES[5]


def test_the_names_of_speakers_and_places_are_kept_from_the_model(node):
    seen = []

    def encoder(texts):
        seen.extend(texts)
        return [[len(text), 1.0] for text in texts]

    a = node("a", encoder=encoder)
    add(a, [{"role": "user", "name": "Ann", "content": "I paint."}], metadata={"site": "Ridge", "kind": "hobby"})
    a.reindex()
    for query, given in [("What is Ann's hobby at Ridge these days?", "What is hobby these days?"), ("Ann", "Ann")]:
        hits(a, query)
        assert seen[-1] == given
