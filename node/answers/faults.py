"""Every thing that has ever been down, with its history: for "What is broken now?" and for the report of faults."""

from collections import Counter
from collections.abc import Iterator
from datetime import date
from typing import NamedTuple

from mnemule.crdt.hlc import to_ms
from mnemule.node.answers.entries import Entry
from mnemule.node.answers.events import Clause, Event
from mnemule.node.answers.histories import History, history_of
from mnemule.node.answers.logbook import Logbook, intersection, union
from mnemule.node.answers.matches import Subject, is_at_its_places, subjects_of
from mnemule.node.answers.topics import Topic, read_topic
from mnemule.node.answers.vocabulary import LANGUAGES, vocabulary_of
from mnemule.node.answers.words import Word, read_text
from mnemule.node.answers.zones import month_of
from mnemule.node.base.windows import Window
from mnemule.node.results.answers import FaultReport, MonthsFailures, OpenFault
from mnemule.palace.kernels.arrays import Rows
from mnemule.palace.text.analysis import terms

THING_MAX_WORDS = 4
DOWN = frozenset({Event.FAULT, Event.STILL_DOWN})
# An entry that tells of a fault has a phrase of one of these classes.
FAULT_CLASSES = ("fault", "still_down", "working", "function", "refusal")


class Found(NamedTuple):
    """A thing that some entry tells an event of."""

    thing: str
    subject: Subject


def things_with(logbook: Logbook, topic: Topic, classes: tuple[str, ...], events: frozenset[Event]) -> list[Found]:
    """Returns the things within a topic to which any of these events has happened, each with all its entries."""
    rows = topic.rows(logbook)
    rows = intersection([rows, _rows_with(logbook, classes)])
    seeds = [entry for entry in logbook.entries(rows) if entry.is_brief and is_at_its_places(entry, topic)]
    named = [(thing, entry) for entry in seeds for thing in _things_of(entry, events)]
    # The commonest spelling names the thing, and its entries then speak for the others.
    frequency = Counter(thing for thing, _ in named)
    named.sort(key=lambda pair: (-frequency[pair[0]], -len(pair[0]), pair[0]))
    found: list[Found] = []
    explored: dict[str, list[Subject]] = {}
    claimed: set[tuple[str, str]] = set()
    for thing, entry in named:
        number = "".join(filter(str.isdigit, thing))
        if (entry.item["id"], number) in claimed:
            continue
        if thing not in explored:
            explored[thing] = _subjects(logbook, thing, topic)
        for subject in explored[thing]:
            if any(match.entry is entry for match in subject.matches):
                fresh = [
                    match
                    for match in subject.matches
                    if (match.entry.item["id"], number) not in claimed or events.isdisjoint(match.events)
                ]
                claimed.update((match.entry.item["id"], number) for match in subject.matches)
                found.append(Found(thing, subject._replace(matches=fresh)))
    return found


def _subjects(logbook: Logbook, thing: str, within: Topic) -> list[Subject]:
    text = read_text(thing)
    topical = [place for place, word in enumerate(text.words) if word.stem and not word.is_in_name]
    topic = read_topic(logbook, text, topical, taken=set(range(len(text.words))))._replace(places=within.places)
    subjects = subjects_of(logbook, topic, topic.rows(logbook))
    return subjects if text.names else [subject for subject in subjects if subject.name is None]


def _rows_with(logbook: Logbook, classes: tuple[str, ...]) -> Rows:
    """Returns the notes that may have a phrase of these classes, or a slip for one of its words."""
    found = []
    for vocabulary in map(vocabulary_of, LANGUAGES):
        phrases = {phrase for name in classes for phrase in vocabulary.of_entries.with_label(name)}
        spellings = {tuple(terms(" ".join(phrase))) for phrase in phrases}
        found.append(logbook.rows_with_any(each[0] for each in spellings if len(each) == 1))
        found += (logbook.rows_with_all(each) for each in spellings if len(each) > 1)
    return union(found)


def _things_of(entry: Entry, events: frozenset[Event]) -> Iterator[str]:
    """Yields the names of the things to which an entry says that one of these events happened."""
    clauses = [clause for clause in entry.clauses if not events.isdisjoint(clause.events)]
    if not clauses or any(clause.has("means") for clause in entry.clauses):
        return
    if entry.text.names:
        yield from dict.fromkeys(name.key for name in entry.text.names)
    elif words := _subject_of(clauses[0], entry):
        yield " ".join(word.key for word in words[-THING_MAX_WORDS:])


def _subject_of(clause: Clause, entry: Entry) -> list[Word]:
    """Returns the words that name what a clause's event happened to: those before it, after it, or in a heading."""
    words = clause.words
    before = words[: clause.event_at]
    if any(word.is_a("person") and not word.is_a("possessive") for word in before) and not clause.subject:
        before = []
    heading = entry.clauses[0].words if entry.clauses[0] is not clause and not entry.clauses[0].events else []
    after = (
        words[(clause.event_at or 0) + 1 :] if not any(word.is_a("person") for word in words[: clause.event_at]) else []
    )
    for stretch in (heading, before, after):
        if run := _first_noun(stretch):
            return run
    return []


def _first_noun(words: list[Word]) -> list[Word]:
    run: list[Word] = []
    for word in words:
        is_noun = word.is_content or (word.is_a("defect") and word.key.startswith("alarm"))
        if (is_noun and not word.is_number and not word.key.endswith("ed") and not word.is_a("function")) or word.is_a(
            "component"
        ):
            run.append(word)
        elif run:
            break
    return run


def histories(logbook: Logbook, topic: Topic, until: date = date.max) -> list[tuple[Found, History]]:
    """Returns the history, up to a day, of each thing within a topic that has ever been down."""
    things = things_with(logbook, topic, FAULT_CLASSES, DOWN)
    return [
        (each, history_of([match for match in each.subject.matches if match.entry.day <= until])) for each in things
    ]


def report(logbook: Logbook, window: Window) -> FaultReport:
    """Returns the faults that were open at the end of the logbook, and the failures in a window by site and month."""
    faults = []
    failures: Counter[tuple[str | None, str]] = Counter()
    sites: dict[str, str | None] = {}
    for found, history in histories(logbook, Topic([], [], [], vocabulary_of(LANGUAGES[0]))):
        place = found.subject.place
        site = sites.setdefault(place.key[0], place.site)
        if outage := history.open_outage:
            thing = f"{place.machine} {found.thing}" if place.machine else found.thing
            faults.append(
                OpenFault(site=site, thing=thing, since=str(outage.start.entry.day), note=outage.latest.entry.item)
            )
        for entry in (outage.start.entry for outage in history.outages):
            if window.holds(to_ms(entry.happened_at)):
                failures[site, month_of(entry.day)] += 1
    faults.sort(key=lambda fault: (fault["site"] or "", fault["since"], fault["thing"]))
    months = sorted(failures, key=lambda key: (key[0] or "", key[1]))
    return FaultReport(
        open=faults,
        failures=[MonthsFailures(site=site, month=month, failures=failures[site, month]) for site, month in months],
    )
