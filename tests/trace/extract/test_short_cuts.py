"""The extractor's short cuts change nothing that it finds."""

import random
import re
from datetime import UTC, datetime

from mnemule.trace.extract import frame_fit, pasted
from mnemule.trace.extract.extractor import Extractor
from mnemule.trace.extract.memo import Memo
from mnemule.trace.extract.sentences import has_digit
from mnemule.trace.extract.statements import Setting

SETTING = Setting("sam", "user", datetime(2026, 3, 12, tzinfo=UTC), "Jo")
SUBJECT_WORDS = """my our the her its all both next best old little sister Tam Tam's Dr de van user pump 3 of on in
crash cart oil pressure dog it she you runs took to is very from""".split()  # noqa: SIM905
ENDINGS = ["lives in Leeds.", "is in bay 2.", "is 40 psi.", "is a nurse.", "is broken", "has a dog."]
INTRODUCTIONS = ["", "Tom wrote: ", "I got a letter, ", "Here is a letter. ", "Letter from Tom\n", "Well, "]


class EveryWord:
    def isdisjoint(self, tags):
        return False


def statements_of(texts):
    return [Extractor().statements(text, SETTING) for text in texts]


def test_no_subject_lies_beyond_the_words_that_are_tried(monkeypatch):
    chance = random.Random(1)
    subjects = [" ".join(chance.choices(SUBJECT_WORDS, k=chance.randint(1, 4))) for _ in range(1500)]
    texts = [f"{subject[0].upper()}{subject[1:]} {chance.choice(ENDINGS)}" for subject in subjects]
    quick = statements_of(texts)
    monkeypatch.setattr(frame_fit, "_SUBJECT_PARTS", EveryWord())
    assert quick == statements_of(texts)
    assert sum(map(bool, quick)) > 100


def test_no_introduction_is_missed_for_how_it_ends(monkeypatch):
    texts = [f"{introduction}I live in Leeds, and I have a dog" for introduction in INTRODUCTIONS]
    quick = statements_of(texts)
    monkeypatch.setattr(pasted, "_INTRODUCTION_END", re.compile(""))
    assert quick == statements_of(texts)
    assert set(map(bool, quick)) == {True, False}


def test_digits_are_those_of_the_patterns():
    for text in [*map(chr, range(256)), "pump ٣", "pump ²", ""]:
        assert has_digit(text) == bool(re.search(r"\d", text))


def test_a_full_memo_keeps_its_oldest_entries_and_stays_within_its_bound():
    memo = Memo(str, 10)
    assert [memo[number] for number in range(100)] == list(map(str, range(100)))
    assert len(memo) <= 10
    assert list(memo)[:5] == [0, 1, 2, 3, 4]
