"""Finds out which things a log has, for a question that names none: "What is broken now?"."""

from collections import defaultdict
from collections.abc import Iterator

from mnemule.node.answers.language.clauses import Clause
from mnemule.node.answers.language.events import Event
from mnemule.node.answers.language.periods import ALL_DAYS, Period
from mnemule.node.answers.language.texts import may_have, read_text
from mnemule.node.answers.language.words import Name, Word
from mnemule.node.answers.log import marks
from mnemule.node.answers.log.entries import READ_MAX_CHARS, Entry
from mnemule.node.answers.log.logbook import Logbook, union
from mnemule.node.answers.log.runs import Skimming
from mnemule.node.answers.log.subjects import Subject, subjects_of, telling_rows
from mnemule.node.answers.log.topics import Topic, read_topic
from mnemule.palace.kernels.arrays import Rows

THING_MAX_WORDS = 4
SAMPLED_MIN_NOTES = 4
DOWN = frozenset({Event.FAULT, Event.STILL_DOWN})

# An entry that tells of an event has a phrase of one of these classes. A fault may be a denial: "not working".
_CLASSES_OF = {
    Event.FAULT: ("fault", "ailment", "not", "no_longer", "refusal"),
    Event.STILL_DOWN: ("still_down", "still"),
    Event.MENDED: ("mended", "back", "again"),
    Event.WORKING: ("working", "fine"),
    Event.SERVICE: ("service", "upkeep"),
    Event.PART: ("part", "new"),
}


def things_with(
    logbook: Logbook, topic: Topic, events: frozenset[Event], skimming: Skimming, period: Period = ALL_DAYS
) -> Iterator[Subject]:
    """Yields the things within a topic to which any of these events happened in a period, with their entries.

    It holds the entries of one thing at a time, and leaves out the routine ones that `skimming` has no need of.
    """
    classes = frozenset(name for event in events for name in _CLASSES_OF[event])
    seeds: defaultdict[str, set[str]] = defaultdict(set)
    rows = _that_may_have(logbook, logbook.written_around(topic.rows(logbook), period), classes)
    for entry in logbook.entries(rows):
        if entry.is_brief and may_have(entry.item["memory"], classes) and topic.is_place_of(entry):
            for thing in _things_in(entry, events, topic):
                seeds[thing].add(entry.item["id"])
    # The notes that have been taken for a thing, by that thing's number.
    claimed: defaultdict[str, set[str]] = defaultdict(set)
    # A thing goes by its commonest spelling, and "bucket cylinder" takes its entries before "cylinder" can.
    for thing in sorted(seeds, key=lambda thing: (-len(thing.split()), -len(seeds[thing]), -len(thing), thing)):
        taken = claimed["".join(filter(str.isdigit, thing))]
        unclaimed = seeds[thing] - taken
        for subject in _subjects(logbook, thing, topic, skimming) if unclaimed else ():
            ids = [match.entry.item["id"] for match in subject.story]
            if not unclaimed.isdisjoint(ids):
                pairs = zip(subject.story, ids, strict=True)
                own = [match for match, note_id in pairs if note_id not in taken or events.isdisjoint(match.events)]
                taken.update(ids)
                yield Subject(thing, subject.place, own, own)


def _that_may_have(logbook: Logbook, rows: Rows, classes: frozenset[str]) -> Rows:
    """Leaves out the notes whose shape has no phrase of these classes. It reads one note of each shape that repeats."""
    kept = []
    for alike in marks.grouped_by(rows, logbook.corpus.at("shape", rows)) if len(rows) else ():
        sample = logbook.sample_entry(alike) if len(alike) >= SAMPLED_MIN_NOTES else None
        if sample is None or may_have(sample.item["memory"][:READ_MAX_CHARS], classes):
            kept.append(alike)
    return union(kept)


def _subjects(logbook: Logbook, thing: str, within: Topic, skimming: Skimming) -> list[Subject]:
    text = read_text(thing)
    topical = [place for place, word in enumerate(text.words) if word.stem and not word.is_in_name]
    topic = read_topic(logbook, text, topical, taken=set(range(len(text.words))))._replace(places=within.places)
    subjects = subjects_of(logbook, topic, telling_rows(logbook, topic, topic.rows(logbook), skimming))
    return subjects if text.names else [subject for subject in subjects if subject.name is None]


def _things_in(entry: Entry, events: frozenset[Event], topic: Topic) -> Iterator[str]:
    """Yields the names of the things to which an entry may say that one of these events happened."""
    clauses = [clause for clause in entry.clauses if not events.isdisjoint(clause.events)]
    if not clauses or entry.is_definition:
        return
    if names := entry.text.names or entry.label_names:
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
