"""What a question is about: its numbered things, its other nouns, and its places."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

from mnemule.node.answers.language.texts import Text
from mnemule.node.answers.language.vocabulary import Vocabulary, vocabulary_of
from mnemule.node.answers.language.words import Name, Word
from mnemule.node.answers.log.entries import Entry, Place
from mnemule.node.answers.log.logbook import Logbook, intersection, union
from mnemule.node.answers.log.places import NamedPlace, named_places
from mnemule.node.answers.log.spellings import rows_of_name, spelled
from mnemule.palace.kernels.arrays import Rows

TOPIC_MAX_WORDS = 24
_BEFORE_A_NOUN = ("article", "possessive", "side", "reserve", "continues")

Stems = frozenset[str]


class Noun(NamedTuple):
    """A word that a note must have, and the words before it that say which kind is meant: the "oil" of "oil filter"."""

    shown: str
    head: Stems
    modifiers: list[Stems]
    rows: Rows
    is_side: bool
    is_needed: bool  # It is a name or a side, which no entry may leave out.
    is_definite: bool  # What stands before it shows it to be a noun, and not some flourish of the question.
    is_owner: bool  # It follows a word such as "on": in "the belt on the fan", the belt is the part.


class Thing(NamedTuple):
    """A thing with a number or a letter."""

    shown: str
    kind: str
    written_kind: str
    number: str
    modifiers: list[Stems]
    initials: str
    rows: Rows
    is_one_of_a_pair: bool  # It has a word such as "port" or "emergency", which no entry may leave out.


class Topic(NamedTuple):
    things: list[Thing]  # An entry has to name one of each kind.
    nouns: list[Noun]
    places: list[NamedPlace]  # An entry has to be about one of each field.
    vocabulary: Vocabulary
    place_words: frozenset[int] = frozenset()  # The places, among the question's words, of those that name a place.

    @property
    def is_empty(self) -> bool:
        """Whether it names nothing but, perhaps, a site or a circle."""
        return not self.things and not self.nouns and all(place.field != "machine" for place in self.places)

    @property
    def kinds_of_things(self) -> list[list[Thing]]:
        """The things, with those of one kind together: a question may be about "pumps 1 and 2"."""
        return [list(things) for _, things in itertools.groupby(self.things, lambda thing: thing.kind.rstrip("s"))]

    def is_place_of(self, entry: Entry) -> bool:
        fields = {place.field for place in self.places}
        return all(any(place.holds(entry) for place in self.places if place.field == field) for field in fields)

    def place_of(self, entry: Entry) -> Place:
        """Returns the place that an entry is about: its own, or the one of the topic's that it names."""
        place = entry.place
        for asked in (asked for asked in self.places if asked.holds(entry) and not asked.is_own_place_of(entry)):
            place = place._replace(**{asked.field: asked.shown})
        return place

    def rows(self, logbook: Logbook) -> Rows:
        """Returns the notes that may be about it."""
        fields = {place.field for place in self.places}
        needed = [union(thing.rows for thing in things) for things in self.kinds_of_things]
        needed += [noun.rows for noun in self.nouns]
        needed += [union(place.rows for place in self.places if place.field == field) for field in fields]
        return intersection(needed) if needed else logbook.every_row()


ANYTHING = Topic([], [], [], vocabulary_of("en"))


def read_topic(logbook: Logbook, text: Text, topical: list[int], taken: set[int], is_exact: bool = False) -> Topic:
    """Builds the topic of a text from its names and its `topical` words. If it `is_exact`, a note needs every word."""
    places = named_places(logbook, text, taken)
    in_places = {at for place in places for at in range(place.first, place.stop)}
    in_places |= {place.stop for place in places if _is_premises(text, place.stop)}
    in_places |= {place.first - 1 for place in places if _is_premises(text, place.first - 1)}
    # In "truck T-104", the metadata has only the code.
    machines = (place.first - 1 for place in places if place.field == "machine" and place.first)
    in_places |= {at for at in machines if text.words[at].is_content and not text.words[at].is_a("component")}
    names = [name for name in text.names if in_places.isdisjoint(range(name.first, name.stop))][:TOPIC_MAX_WORDS]
    wanted = [at for at in topical if at not in in_places]
    runs = list(_runs(text, sorted(wanted)[:TOPIC_MAX_WORDS], is_exact))

    things = []
    for name in names:
        run: list[int] = []
        while before := next((each for each in runs if _modifies(text, each, run[0] if run else name.kind_at)), None):
            runs.remove(before)
            run = before + run
        things.append(_thing(logbook, text, name, run))
    nouns = [_noun(logbook, text, run, is_exact) for run in runs]
    return Topic(things, nouns, places, text.vocabulary, frozenset(in_places))


def _modifies(text: Text, run: list[int], place: int) -> bool:
    """Whether a run of words says which kind of thing is named at a place, as "emergency" does before "generator 1"."""
    return run[-1] + 1 == place and (_may_modify(text, run[-1]) or text.words[run[-1]].is_a("side", "reserve"))


def _is_premises(text: Text, place: int) -> bool:
    return 0 <= place < len(text.words) and text.words[place].is_a("ask:premises")


def _runs(text: Text, places: list[int], is_exact: bool) -> Iterator[list[int]]:
    """Yields each run of words that is one noun with its modifiers."""
    run: list[int] = []
    for place in places:
        word = text.words[place]
        if run and run[-1] + 1 == place and text.words[run[-1]].stem == word.stem:
            run[-1:] = [place]  # "Left hand" is one word.
            continue
        is_joined = bool(run) and run[-1] + 1 == place and _may_modify(text, run[-1]) and not _is_verb(word)
        if run and (is_exact or not is_joined):
            yield run
            run = []
        run.append(place)
    if run:
        yield run


def _may_modify(text: Text, place: int) -> bool:
    """Whether a note may leave this word out. A name, a number or a side is never left out."""
    word = text.words[place]
    is_a_name = text.is_proper(place) and not word.text.isupper()
    return not (is_a_name or word.is_number or word.is_a("side", "reserve") or _is_verb(word))


def _is_verb(word: Word) -> bool:
    return word.is_past or word.is_a("check", "remedy", "upkeep") or (word.is_a("defect") and word.is_ongoing)


def _noun(logbook: Logbook, text: Text, run: list[int], is_exact: bool) -> Noun:
    *modifiers, head = (spelled(logbook, text.words[at], text.vocabulary, is_exact) for at in run)
    before = [word for word in text.words[: run[0]] if not word.is_a(*_BEFORE_A_NOUN)]
    is_owner = bool(before) and before[-1].is_a("place", "of")
    lead = text.words[run[0] - 1] if run[0] else None
    is_led = lead is not None and (lead.is_in_name or lead.is_a("article", "possessive", "place", "of", "with", "link"))
    is_definite = (is_led or text.words[run[-1]].is_a("machine", "component")) and not text.words[run[-1]].is_past
    is_side = text.words[run[-1]].is_a("side", "reserve")
    shown = text.spelled(run[0], run[-1] + 1)
    stems = [modifier.stems for modifier in modifiers]
    return Noun(shown, head.stems, stems, head.rows, is_side, is_side or text.is_proper(run[-1]), is_definite, is_owner)


def _thing(logbook: Logbook, text: Text, name: Name, run: list[int]) -> Thing:
    """Returns the thing for a name and the run of words that modify it."""
    modifiers = [text.words[place] for place in run]
    initials = "".join(key[0] for key in (*(word.key for word in modifiers), name.kind))
    rows = rows_of_name(logbook, name.kind, name.number, initials, text.vocabulary)
    is_in_a_list = not name.first <= name.kind_at < name.stop
    shown = f"{name.kind} {name.number}" if is_in_a_list else text.spelled(min([name.first, *run]), name.stop)
    stems = [spelled(logbook, word, text.vocabulary).stems for word in modifiers]
    is_one_of_a_pair = any(word.is_a("side", "reserve") for word in modifiers)
    return Thing(shown, name.kind, text.written_kind(name), name.number, stems, initials, rows, is_one_of_a_pair)
