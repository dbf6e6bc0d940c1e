"""What a log says of its own words: "TA means serviced", "Bessie is also called tractor 2", "P-3 is not pump 3"."""

import itertools
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from mnemule.crdt.mentions import told_apart
from mnemule.crdt.names import numbered
from mnemule.node.answers.language.clauses import Clause
from mnemule.node.answers.language.event_rules import read_clauses
from mnemule.node.answers.language.events import EVENT_CLASSES, Event
from mnemule.node.answers.language.texts import Text, read_text
from mnemule.node.answers.language.words import Word
from mnemule.node.answers.log.entries import ENTRY_MAX_CHARS

# A note that defines something has one of these words.
DEFINING_WORDS = "means aka stands short called known mixed different distinct separate confused"
ALIAS_MAX_WORDS = 4

_MAY_DEFINE = re.compile(
    r"means|stands for|short for|\baka\b|called|known as|\bcall\b|differ|distinct|separate|confuse|mix|=", re.I
)
_CLASS_OF = {
    Event.FAULT: "fault",
    Event.STILL_DOWN: "still_down",
    Event.MENDED: "mended",
    Event.WORKING: "working",
    Event.SERVICE: "service",
    Event.PART: "part",
}


class Glossary(NamedTuple):
    shorthand: dict[str, frozenset[str]]  # The class of each word that stands for an event.
    aliases: list[tuple[str, str]]  # Pairs of names for one thing, as they are written.
    apart: set[frozenset[str]]  # Pairs of kinds, such as "p" and "pump", of which one is not short for the other.


def read_glossary(notes: Iterable[str]) -> Glossary:
    """Returns what these notes define."""
    glossary = Glossary({}, [], set())
    for note in notes:
        if len(note) > ENTRY_MAX_CHARS or not _MAY_DEFINE.search(note):
            continue
        for pair in told_apart(note):
            glossary.apart.add(frozenset(parts.words[-1] for parts in map(numbered, pair) if parts))
        text = read_text(note)
        glossary.apart.update(kinds_told_apart(text))
        for clause in read_clauses(text):
            _read_definition(text, clause, glossary)
    return glossary


def kinds_told_apart(text: Text) -> Iterator[frozenset[str]]:
    """Yields the pairs of kinds, as they are written, that have one number in a text which says that things differ."""
    if not any(word.is_a("differs") for word in text.words):
        return
    for one, other in itertools.combinations(text.names, 2):
        between = text.words[one.stop : other.first]
        are_equated = any(word.is_a("means") for word in between) or [word.key for word in between] in (["("], ["/"])
        kinds = frozenset((text.written_kind(one), text.written_kind(other)))
        if one.number == other.number and len(kinds) > 1 and not are_equated:
            yield kinds


def _read_definition(text: Text, clause: Clause, glossary: Glossary) -> None:
    place = next((at for at, word in enumerate(clause.words) if word.is_a("means")), None)
    if place is None or clause.is_question:
        return
    defined = _telling(clause.words[:place])
    meaning = _telling([word for word in clause.words[place + 1 :] if not word.is_a("continues") or word.is_in_name])
    if not 0 < len(defined) <= ALIAS_MAX_WORDS or not 0 < len(meaning) <= ALIAS_MAX_WORDS + 2:
        return
    events = [_CLASS_OF[event] for event in clause.events if event in _CLASS_OF]
    if events and len(defined) == 1 and defined[0].is_content and not clause.names:
        glossary.shorthand[defined[0].key] = frozenset(events[:1])
    elif not any(word.is_a(*EVENT_CLASSES) for word in (*defined, *meaning)) and len(meaning) <= ALIAS_MAX_WORDS:
        one, other = (text.written[words[0].start : words[-1].end] for words in (defined, meaning))
        glossary.aliases.append((one, other))


def _telling(words: list[Word]) -> list[Word]:
    return [word for word in words if word.stem or word.is_in_name]
