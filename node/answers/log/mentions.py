"""The notes that name a topic, whatever they say of it."""

from collections.abc import Iterator

import numpy as np

from mnemule.node.answers.log.batches import Batch, Grouping, batches
from mnemule.node.answers.log.logbook import Logbook, union
from mnemule.node.answers.log.marks import PLACE_KEYS
from mnemule.node.answers.log.subjects import subjects_of
from mnemule.node.answers.log.topics import Topic
from mnemule.palace.kernels.arrays import Rows


def mentions(logbook: Logbook, topic: Topic, grouping: Grouping) -> Iterator[Batch]:
    """Yields the notes that name a topic."""
    rows = topic.rows(logbook)
    if topic.things:
        # The index has a note's words and numbers, but not which number is whose.
        subjects = subjects_of(logbook, topic, rows, in_passing=True)
        rows = union([np.array([match.entry.row for subject in subjects for match in subject.matches], np.intp)])
    elif topic.places:
        rows = union(_at_its_places(logbook, topic, rows))
    return batches(logbook, rows, grouping)


def _at_its_places(logbook: Logbook, topic: Topic, rows: Rows) -> Iterator[Rows]:
    """Yields those of the rows that are at the topic's places. It reads the ones that only their text may put there."""
    fields = {place.field for place in topic.places}
    for batch in batches(logbook, rows, Grouping(PLACE_KEYS)):
        entry = logbook.entry_of(batch.item)
        unsettled = fields - {place.field for place in topic.places if place.holds_by_its_labels(entry)}
        if not unsettled:
            yield batch.rows
        elif "circle" not in unsettled:
            items = ((row, logbook.unfiltered_item(row)) for row in batch.rows.tolist())
            yield np.array([row for row, item in items if item and topic.is_place_of(logbook.entry_of(item))], np.intp)
