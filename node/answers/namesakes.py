"""Whether a name in an entry, such as "P-3" or "handpump no. 3", stands for the thing that a question names."""

from collections import defaultdict

from mnemule.crdt.names import full_names
from mnemule.node.answers.entries import Entry, Place
from mnemule.node.answers.logbook import Logbook, intersection
from mnemule.node.answers.spellings import is_same_kind, may_abbreviate, rows_of_name, rows_of_number
from mnemule.node.answers.topics import Thing, Topic
from mnemule.node.answers.words import Name
from mnemule.palace.kernels.arrays import Rows

# A kind of thing that so many notes have is there. Fewer may be a misreading, as in "paid 3".
KIND_MIN_NOTES = 2
INITIALS_MAX_WORDS = 3
# "Tag 31" is cow 31, and not pump 31, if its notes share this many times more words with the cow's.
LIKENESS_MIN_LEAD = 1.5


class Namesakes:
    """Judges the names in entries against the things of one topic. It remembers what it finds out for each place."""

    def __init__(self, logbook: Logbook, topic: Topic) -> None:
        self._logbook = logbook
        self._topic = topic
        self._verdicts: dict[tuple[str, str, str, tuple[str, ...]], bool] = {}

    def stands_for(self, thing: Thing, name: Name, entry: Entry) -> bool:
        if name.number != thing.number:
            return False
        pairs = [(asked, kind) for asked in thing.kinds for kind in name.kinds]
        if any(is_same_kind(asked, kind, self._topic.vocabulary) for asked, kind in pairs):
            return True
        if _are_initials(thing, name, entry):
            return True
        if len(pairs) > 1:
            return False
        key = (*pairs[0], thing.number, entry.place.key)
        if key not in self._verdicts:
            self._verdicts[key] = self._is_one_thing(*pairs[0], thing.number, entry.place)
        return self._verdicts[key]

    def _is_one_thing(self, asked: str, kind: str, number: str, place: Place) -> bool:
        if frozenset((asked, kind)) in self._logbook.glossary.apart:
            return False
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
        at_its_places = self._topic._replace(things=[], nouns=[]).rows(self._logbook)
        entries: defaultdict[str, list[Entry]] = defaultdict(list)
        for entry in self._logbook.entries(intersection([rows, at_its_places])):
            for name in entry.text.names if entry.place.key == place.key else ():
                if name.number == number:
                    entries[name.kinds[-1]].append(entry)
        return {
            kind: {word.stem for entry in found for word in entry.text.words if word.is_content and not word.is_number}
            for kind, found in entries.items()
            if len(found) >= KIND_MIN_NOTES or kind in self._topic.vocabulary.generic_kinds
        }


def _are_initials(thing: Thing, name: Name, entry: Entry) -> bool:
    """Whether one of the two names is the other's initials, as "AE2" is of "auxiliary engine 2"."""
    if len(thing.initials) > 1 and name.kinds == (thing.initials,):
        return True
    before = entry.text.words[max(name.first - INITIALS_MAX_WORDS, 0) : name.first]
    initials = "".join(
        (*(word.key[0] if word.is_content else " " for word in before), *(each[0] for each in name.kinds))
    )
    return len(thing.kinds[0]) > 1 and initials.endswith(thing.kinds[0])
