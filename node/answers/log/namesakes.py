"""Whether a name in an entry, such as "P-3" or "handpump no. 3", stands for the thing that a question names."""

from collections import Counter, defaultdict

from mnemule.crdt.names import full_names
from mnemule.node.answers.language.words import Name
from mnemule.node.answers.log.entries import Entry, Place
from mnemule.node.answers.log.glossary import kinds_told_apart
from mnemule.node.answers.log.logbook import Logbook, intersection, union
from mnemule.node.answers.log.runs import few_of_each_run
from mnemule.node.answers.log.spellings import is_same_kind, may_abbreviate, rows_of_name, rows_of_number
from mnemule.node.answers.log.topics import Thing, Topic
from mnemule.palace.kernels.arrays import Rows
from mnemule.palace.text.analysis import terms

# A kind of thing that so many notes have is there. Fewer may be a misreading, as in "paid 3".
KIND_MIN_NOTES = 2
INITIALS_MAX_WORDS = 3
BOTH_MAX_NOTES = 50
# "Tag 31" is cow 31, and not pump 31, if its notes share this many times more words with the cow's.
LIKENESS_MIN_LEAD = 1.5


class Namesakes:
    """Judges the names in entries against the things of one topic. It remembers what it finds out for each place."""

    def __init__(self, logbook: Logbook, topic: Topic) -> None:
        self._logbook = logbook
        self._topic = topic
        self._apart: dict[frozenset[str], bool] = {}
        self._verdicts: dict[tuple[str, str, str, tuple[str, ...]], bool] = {}
        self._kinds_by_place: dict[tuple[bytes, str], dict[tuple[str, ...], dict[str, set[str]]]] = {}

    def stands_for(self, thing: Thing, name: Name, entry: Entry) -> bool:
        if name.number != thing.number:
            return False
        if name not in entry.text.names:  # It is in the metadata.
            return self._is_same(thing.kind, name.kind)
        if self._are_told_apart(thing, entry.text.written_kind(name)):
            return False
        if self._is_same(thing.kind, name.kind) or _are_initials(thing, name, entry):
            return True
        key = (thing.kind, name.kind, thing.number, entry.place.key)
        if key not in self._verdicts:
            self._verdicts[key] = self._is_one_thing(thing.kind, name.kind, thing.number, entry.place)
        return self._verdicts[key]

    def _are_told_apart(self, thing: Thing, written_kind: str) -> bool:
        """Whether the log says that two spellings are two things, in its glossary or in any note that has both."""
        pair = frozenset((thing.written_kind, written_kind))
        if len(pair) == 1:
            return False
        if pair not in self._apart:
            logbook = self._logbook
            spellings = [(logbook.rows_with_all(terms(f"{kind} {thing.number}")), kind + thing.number) for kind in pair]
            both = intersection([union([rows, logbook.rows_with_any([code])]) for rows, code in spellings])
            told = (each for entry in logbook.entries(both[:BOTH_MAX_NOTES]) for each in kinds_told_apart(entry.text))
            self._apart[pair] = pair in logbook.glossary.apart or pair in told
        return self._apart[pair]

    def _is_one_thing(self, asked: str, kind: str, number: str, place: Place) -> bool:
        if kind in self._topic.vocabulary.generic_kinds:
            return self._is_the_likeliest(asked, kind, number, place)
        if not may_abbreviate(asked, kind):
            return False
        # "P-3" is not taken for pump 3 where there is also a panel 3.
        short, full = sorted((asked, kind), key=len)
        rows = rows_of_name(self._logbook, short, number, short, self._topic.vocabulary)
        others = (each for each in self._kinds(rows, number, place) if not self._is_same(each, full))
        fullest = full_names(f"{each} {number}" for each in (short, full, *others))
        return fullest[f"{short} {number}"] == fullest[f"{full} {number}"]

    def _is_the_likeliest(self, asked: str, generic: str, number: str, place: Place) -> bool:
        """Whether "unit 4" is the asked thing: no other has its number, or has notes so like its own."""
        kinds = self._kinds(rows_of_number(self._logbook, number), number, place)
        own = kinds.pop(generic, set())
        likeness = {kind: len(own & stems) / len(own | stems or {""}) for kind, stems in kinds.items()}
        asked_for = [value for kind, value in likeness.items() if self._is_same(kind, asked)]
        others = [value for kind, value in likeness.items() if not self._is_same(kind, asked)]
        return bool(asked_for) and (not others or max(asked_for) > LIKENESS_MIN_LEAD * max(others))

    def _is_same(self, one: str, other: str) -> bool:
        return is_same_kind(one, other, self._topic.vocabulary)

    def _kinds(self, rows: Rows, number: str, place: Place) -> dict[str, set[str]]:
        """Returns the kinds of things with a number that these notes have at a place, each with its notes' words."""
        key = (rows.tobytes(), number)
        if key not in self._kinds_by_place:
            self._kinds_by_place[key] = self._read_kinds(rows, number)
        return dict(self._kinds_by_place[key].get(place.key, {}))

    def _read_kinds(self, rows: Rows, number: str) -> dict[tuple[str, ...], dict[str, set[str]]]:
        logbook = self._logbook
        at_its_places = self._topic._replace(things=[], nouns=[]).rows(logbook)
        counts: Counter[tuple[tuple[str, ...], str]] = Counter()
        stems: defaultdict[tuple[tuple[str, ...], str], set[str]] = defaultdict(set)
        for entry in logbook.entries(few_of_each_run(logbook, intersection([rows, at_its_places]))):
            for name in (name for name in entry.text.names if name.number == number):
                counts[entry.place.key, name.kind] += 1
                words = (word for word in entry.text.words if word.is_content and not word.is_number)
                stems[entry.place.key, name.kind].update(word.stem for word in words)
        found: defaultdict[tuple[str, ...], dict[str, set[str]]] = defaultdict(dict)
        for (place_key, kind), count in counts.items():
            if count >= KIND_MIN_NOTES or kind in self._topic.vocabulary.generic_kinds:
                found[place_key][kind] = stems[place_key, kind]
        return found


def _are_initials(thing: Thing, name: Name, entry: Entry) -> bool:
    """Whether one of the two names is the other's initials, as "AE2" is of "auxiliary engine 2"."""
    if len(thing.initials) > 1 and name.kind == thing.initials:
        return True
    words = entry.text.words[max(name.kind_at - INITIALS_MAX_WORDS, 0) : name.kind_at + 1]
    initials = "".join(word.key[0] if word.is_content else " " for word in words)
    return len(thing.kind) > 1 and initials.endswith(thing.kind)
