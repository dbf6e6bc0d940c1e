"""Finds out which things a log has, for a question that names none: "What is broken now?"."""

from collections import Counter
from collections.abc import Iterator

from mnemule.node.answers.clauses import Clause
from mnemule.node.answers.entries import Entry
from mnemule.node.answers.events import Event
from mnemule.node.answers.logbook import Logbook, intersection, union
from mnemule.node.answers.subjects import Subject, subjects_of
from mnemule.node.answers.texts import read_text
from mnemule.node.answers.topics import Topic, read_topic
from mnemule.node.answers.vocabulary import LANGUAGES, vocabulary_of
from mnemule.node.answers.words import Name, Word
from mnemule.palace.kernels.arrays import Rows
from mnemule.palace.text.analysis import terms

THING_MAX_WORDS = 4
DOWN = frozenset({Event.FAULT, Event.STILL_DOWN})

# An entry that tells of an event has a phrase of one of these classes. A fault may be a denial: "not working".
_CLASSES_OF = {
    Event.FAULT: ("fault", "ailment", "working", "function", "refusal"),
    Event.STILL_DOWN: ("still_down",),
    Event.MENDED: ("mended", "back"),
    Event.WORKING: ("working", "fine"),
    Event.SERVICE: ("service", "upkeep"),
    Event.PART: ("part", "new"),
}


def things_with(logbook: Logbook, topic: Topic, events: frozenset[Event]) -> list[Subject]:
    """Returns the things within a topic to which any of these events has happened, each with all its entries."""
    rows = intersection([topic.rows(logbook), _rows_with(logbook, events)])
    seeds = (entry for entry in logbook.entries(rows) if entry.is_brief and topic.is_place_of(entry))
    named = [(thing, entry) for entry in seeds for thing in _things_in(entry, events, topic)]
    # A thing goes by its commonest spelling, and "bucket cylinder" takes its entries before "cylinder" can.
    frequency = Counter(thing for thing, _ in named)
    named.sort(key=lambda pair: (-len(pair[0].split()), -frequency[pair[0]], -len(pair[0]), pair[0]))
    found: list[Subject] = []
    subjects_by_entry: dict[str, dict[Entry, Subject]] = {}
    claimed: set[tuple[Entry, str]] = set()
    for thing, entry in named:
        number = "".join(filter(str.isdigit, thing))
        if (entry, number) in claimed:
            continue
        if thing not in subjects_by_entry:
            subjects = _subjects(logbook, thing, topic)
            subjects_by_entry[thing] = {match.entry: subject for subject in subjects for match in subject.story}
        if subject := subjects_by_entry[thing].get(entry):
            own = [
                each for each in subject.story if (each.entry, number) not in claimed or events.isdisjoint(each.events)
            ]
            claimed.update((match.entry, number) for match in subject.story)
            found.append(Subject(thing, subject.place, own, own))
    return found


def _subjects(logbook: Logbook, thing: str, within: Topic) -> list[Subject]:
    text = read_text(thing)
    topical = [place for place, word in enumerate(text.words) if word.stem and not word.is_in_name]
    topic = read_topic(logbook, text, topical, taken=set(range(len(text.words))))._replace(places=within.places)
    subjects = subjects_of(logbook, topic, topic.rows(logbook))
    return subjects if text.names else [subject for subject in subjects if subject.name is None]


def _rows_with(logbook: Logbook, events: frozenset[Event]) -> Rows:
    """Returns the notes that may tell of any of these events."""
    classes = {name for event in events for name in _CLASSES_OF[event]}
    found = []
    for vocabulary in map(vocabulary_of, LANGUAGES):
        phrases = {phrase for name in classes for phrase in vocabulary.of_entries.with_label(name)}
        words = {word for phrase in phrases for word in phrase}
        found.append(logbook.rows_with_any(vocabulary.terms_of_other_spellings(words)))
        spellings = {tuple(terms(" ".join(phrase))) for phrase in phrases}
        found.append(logbook.rows_with_any(each[0] for each in spellings if len(each) == 1))
        found += (logbook.rows_with_all(each) for each in spellings if len(each) > 1)
    return union(found)


def _things_in(entry: Entry, events: frozenset[Event], topic: Topic) -> Iterator[str]:
    """Yields the names of the things to which an entry may say that one of these events happened."""
    clauses = [clause for clause in entry.clauses if not events.isdisjoint(clause.events)]
    if not clauses or entry.is_definition:
        return
    if names := entry.text.names or [
        name for label in entry.label_texts for name in label.names if not entry.place.machine
    ]:
        # "Which pumps are down?" is not about a fridge in the pump house.
        wanted = [name for name in names if _is_of_a_kind(name, topic)]
        yield from dict.fromkeys(_whole_name(name, entry) for name in wanted or names)
    elif words := _subject_of(clauses[0], entry):
        yield " ".join(word.key for word in words[-THING_MAX_WORDS:])


def _is_of_a_kind(name: Name, topic: Topic) -> bool:
    return any(topic.vocabulary.stem_of(name.kind) in noun.head for noun in topic.nouns)


def _whole_name(name: Name, entry: Entry) -> str:
    """Returns a name's key, with the word that tells it from a namesake: "emergency generator 1"."""
    before = entry.text.words[max(name.kind_at - 1, 0) : name.kind_at] if name in entry.text.names else []
    is_a_list = sum(other.kind_at == name.kind_at for other in entry.text.names) > 1
    singular = name.kind.removesuffix("s") if is_a_list else name.kind
    is_shorthand = bool(before) and before[0].start == entry.text.words[name.kind_at].start
    kind = " ".join((*(word.key for word in before if is_shorthand or word.is_a("side", "reserve")), singular))
    return f"{kind}{'-' if len(kind) == 1 else ' '}{name.number}"


def _subject_of(clause: Clause, entry: Entry) -> list[Word]:
    """Returns the words that name what a clause's event happened to: in a heading, before the event, or after it."""
    first = entry.clauses[0]
    heading = first.words if first is not clause and not first.events else []
    before, after = clause.words[: clause.event_at], clause.words[(clause.event_at or 0) + 1 :]
    is_of_a_person = any(word.is_a("person") and not word.is_a("possessive") for word in before)
    return _first_noun(heading) or ([] if is_of_a_person else _first_noun(before) or _first_noun(after))


def _first_noun(words: list[Word]) -> list[Word]:
    run: list[Word] = []
    for word in words:
        is_a_verb = word.is_past or (word.is_a("function") and not word.is_a("component"))
        if word.is_content and not word.is_number and not is_a_verb:
            run.append(word)
        elif run:
            break
    return run
