"""Telling which messages of a conversation are stored already. Many programs send all of it with each new turn.

Nothing marks a call as a resend, and "Yes." may well be said twice. So a message counts as stored only as part of a
run that matches the scope's recent notes in order. When in doubt it is stored again: a copy harms less than a loss.
"""

import bisect
import itertools
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence

from mnemule.crdt.edits import TEXT, Edit
from mnemule.crdt.notes import Note
from mnemule.node.core.node import Node
from mnemule.trace.views.note_views import Views

EXCHANGE_MESSAGES = 2  # A question and its answer.
# How many other notes may have been written in the scope since the conversation's last turn.
BETWEEN_MAX_NOTES = 200
OVERLAP_MAX_MESSAGES = 200
# Outside a run's history, the same words after this long may be another occasion, such as a daily check.
OCCASION_MAX_MS = 60 * 60 * 1000


def is_conversation(messages: object) -> bool:
    """Whether these are turns with roles. A list of plain texts is a batch of notes, and each of them is stored."""
    return isinstance(messages, list | tuple) and not all(isinstance(message, str) for message in messages)


def already_stored(node: Node, edits: Sequence[Edit]) -> dict[int, Note]:
    """Returns, by their places among a conversation's screened messages, the notes of those that were sent before.

    A note that has since been edited or deleted still counts, so that a resend doesn't undo that.
    """
    if len(edits) < EXCHANGE_MESSAGES:
        return {}
    with node.store.read() as views:
        recent = _recent_notes(views, edits)
    said, stored = list(map(_key, edits)), [_key(note.writes[0].edit) for note in recent]
    places = _matches(said, stored)
    found = {place: recent[at] for place, at in places.items()}
    # Once all of it has been deleted, a conversation starts anew.
    if not any(note.live for note in found.values()):
        return {}
    is_latest = not any(note.live for note in recent[max(places.values()) + 1 :])
    return found if _is_resend(edits, found, is_latest, node.store.now_ms()) else {}


def _key(edit: Edit) -> Hashable:
    """Returns what two sendings of one message have in common. Their metadata may differ."""
    return edit.origin, edit.registers[TEXT]


def _recent_notes(views: Views, edits: Sequence[Edit]) -> list[Note]:
    """Returns the notes that these messages may repeat, and those that came between, oldest first."""
    origin = edits[0].origin
    tags = views.user_tags(origin.user_id)

    def with_text(edit: Edit) -> Iterator[Note]:
        return itertools.chain.from_iterable(views.notes_with_text(tag, edit.registers[TEXT]) for tag in tags)

    # Most calls end here. The second message counts too, since the first may have been edited or erased.
    if not any(next(with_text(edit), None) for edit in edits[:EXCHANGE_MESSAGES]):
        return []
    count = len(edits) + (BETWEEN_MAX_NOTES if len(edits) > EXCHANGE_MESSAGES else 0)
    newest = itertools.islice(views.newest_notes(*origin[:3], origin.project), count)
    notes = [note for note in newest if note.origin[:3] == origin[:3] and note.origin.project == origin.project]
    if len(edits) > EXCHANGE_MESSAGES:
        live = {_key(note.writes[0].edit) for note in notes}
        missing = {key: edit for edit in edits if (key := _key(edit)) not in live}
        for key, edit in missing.items():
            notes += (note for note in with_text(edit) if not note.live and _key(note.writes[0].edit) == key)
    return sorted(notes, key=lambda note: note.add.claims.stamp)


def _matches(said: list[Hashable], stored: list[Hashable]) -> dict[int, int]:
    """Returns the place in `stored` of each message that has one."""
    in_order = _in_order(said, stored)
    sizes = range(min(len(said), len(stored), OVERLAP_MAX_MESSAGES), 0, -1)
    overlap = next((size for size in sizes if said[:size] == stored[-size:]), 0)
    # A call that starts with the last notes goes on from them, even if its new turn has been said before.
    if overlap and len(in_order) - overlap <= EXCHANGE_MESSAGES:
        return {place: len(stored) - overlap + place for place in range(overlap)}
    return in_order


def _in_order(said: list[Hashable], stored: list[Hashable]) -> dict[int, int]:
    """Matches each message with the next note like it, for as long as the two follow each other."""
    unused = defaultdict[Hashable, list[int]](list)
    for at, key in enumerate(stored):
        unused[key].append(at)
    matches: dict[int, int] = {}
    last_place = last_at = start = -1
    for place, key in enumerate(said):
        if place - last_place > EXCHANGE_MESSAGES + 1:
            break
        alike = unused[key]
        # A message that was erased and then sent again has its note out of order, so an earlier one will do too.
        index = min(bisect.bisect_right(alike, last_at), len(alike) - 1)
        if not alike or alike[index] < start:
            continue
        # After a gap, or for the last message, which is most likely new, only the very next note will do.
        # Erasing leaves no note in the gap. If there is one, the conversation has taken another course.
        is_doubtful = place > last_place + 1 or place == len(said) - 1
        if matches and is_doubtful and alike[index] != last_at + 1:
            break
        last_place, last_at = place, alike.pop(index)
        matches[last_place] = last_at
        # The note of the very first message may be the one that is out of order, so two settle where the run starts.
        if len(matches) == 2:
            start = min(matches.values())
    return matches


def _is_resend(edits: Sequence[Edit], found: dict[int, Note], is_latest: bool, now_ms: int) -> bool:
    """Whether the messages that were found are the same messages, and not the same words on another occasion."""
    last_place = max(found)
    last, origin = found[last_place], edits[0].origin
    goes_on = last_place < len(edits) - 1
    if len(found) == 1 and last_place > 0:
        return False  # A stock reply to new words.
    if not goes_on and last.writes[0].edit.registers != edits[last_place].registers:
        return False  # The same messages with other metadata, or another expiry.
    is_one_exchange = len(edits) == EXCHANGE_MESSAGES
    is_old = origin.said_at is None and now_ms - last.said_ms > OCCASION_MAX_MS
    if is_old and (origin.run_id is None or is_one_exchange):
        return goes_on and (is_latest or len(found) >= 2 * EXCHANGE_MESSAGES)
    return is_latest or (not is_one_exchange and len(found) >= EXCHANGE_MESSAGES)
