"""The notes that name a topic, whatever they say of it."""

from collections.abc import Iterator

from mnemule.node.answers.log.logbook import Logbook
from mnemule.node.answers.log.subjects import subjects_of
from mnemule.node.answers.log.topics import Topic
from mnemule.node.results import Item


def mentions(logbook: Logbook, topic: Topic) -> Iterator[Item]:
    """Yields the notes that name a topic, the newest first."""
    rows = logbook.newest_first(topic.rows(logbook))
    if not topic.things:
        # The index knows the words of a note to its end, where an entry is read only so far.
        items = logbook.items(rows)
        return (item for item in items if not topic.places or topic.is_place_of(logbook.entry_of(item)))
    subjects = subjects_of(logbook, topic, rows, in_passing=True)
    entries = {match.entry for subject in subjects for match in subject.matches}
    return (entry.item for entry in sorted(entries, key=lambda entry: entry.place_in_time, reverse=True))
