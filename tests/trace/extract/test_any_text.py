"""Whatever the text, the extractor answers, and within its limits."""

import random
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from itertools import chain

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from mnemule.trace.extract.extractor import Extractor
from mnemule.trace.extract.message_reader import MESSAGE_MAX_STATEMENTS
from mnemule.trace.extract.pack_files import BUILT_IN, Pack, load
from mnemule.trace.extract.statements import Setting, Statement

NOW = datetime(2026, 3, 31, tzinfo=UTC)
ODDITIES = [
    "Tam",
    "Leeds",
    "3",
    "31",
    "2024",
    "0",
    "9999999999",
    "²",
    "½",
    "٣",
    "5kg",
    "v1.2",
    "P-1",
    "31/02/2024",
    ",",
    ",",
    ".",
    "?",
    ":",
    "(",
    ")",
    "'s",
    "'",
    '"',
    "=",
    "-",
    "İ",
    "🙂",
    "\n",
]


def checked(text: str, earlier: list[Statement], now: datetime = NOW) -> list[Statement]:
    Extractor().read_query(text, "sam", now)
    found = Extractor().statements(text, Setting("sam", "user", now, "kit", earlier))
    for statement in found:
        assert 0 <= statement.span[0] < statement.span[1] <= len(text), text
        assert 0 < len(statement.subject) <= 200, text
        assert len(statement.value) <= 200, text
        assert statement.relation, text
        assert statement.value or statement.negated, text
        assert statement.single <= Extractor().is_single(statement.relation), text
    return found


def jumble(pack: Pack, chance: random.Random) -> str:
    """A frame of the pack, filled and disturbed with its words, so that the text gets deep into the grammar."""
    lists = [forms for table in ("words", "nouns", "links", "units") for forms in pack.tables[table].values()]
    lists += [list(pack.days), list(pack.numbers), " ".join(chain(*pack.tables["calendar"].values())).split()] * 4
    lists += [ODDITIES] * 40
    parts = []
    for part in chance.choice(chance.choice(list(pack.frames.values()))).text.split():
        if part.startswith("WHO") and chance.random() < 0.7:
            parts.append(pack.tables["words"]["my" if part == "WHOSE" else "speaker"][0])
        elif part[0].islower():
            parts.append(chance.choice(part.rstrip("?").split("|")).replace("_", " "))
        else:
            parts.append(chance.choice(chance.choice(lists)))
        while chance.random() < 0.25:
            parts.append(chance.choice(chance.choice(lists)))
    return " ".join(parts)


@seed(4)
@settings(max_examples=300, deadline=None, database=None)
@given(st.text())
def test_arbitrary_text(text):
    checked(text, [])


@pytest.mark.parametrize("language", ["en", "de", "es", "fr", "tr"])
def test_jumbled_clauses(language):
    pack, chance = load(BUILT_IN).packs[language], random.Random(4)
    earlier: list[Statement] = []
    for _ in range(1500):
        text = chance.choice([" ", ", ", ". "]).join(jumble(pack, chance) for _ in range(chance.randint(1, 3)))
        earlier = checked(text, earlier) or earlier


@pytest.mark.parametrize("year", [1, 9999])
def test_dates_at_the_ends_of_the_calendar(year):
    assert checked("I moved to Ghent last year. I'm moving to Oslo next year.", [], NOW.replace(year=year))


@pytest.mark.parametrize("unit", ["a", "a ", "a-", ".", "'a ", "“", "[", " ", "1,", "I love "])
def test_a_huge_note_without_sentences(unit):
    assert checked(unit * (500_000 // len(unit)), []) == []


def test_statements_are_capped():
    found = checked(" ".join(f"Pump {number} is in bay 2." for number in range(1200)), [])
    assert len(found) == MESSAGE_MAX_STATEMENTS
    assert checked("I work at " + "X" * 300, []) == []


def test_threads_share_an_extractor():
    extractor, setting = Extractor(), Setting("sam", "user", NOW)
    with ThreadPoolExecutor(4) as pool:
        found = pool.map(lambda number: extractor.statements(f"Fan {number} is in bay 2.", setting), range(200))
    assert [statement.subject for [statement] in found] == [f"fan {number}" for number in range(200)]
