"""The quarantined texts with which a user's later notes are compared.

They are kept by user, or else one user could silence all the others.
"""

import threading
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

from mnemule.crdt.edits import WHOLE
from mnemule.crdt.erasure import CROSSED_AN_ERASURE
from mnemule.crdt.notes import Note
from mnemule.crdt.ops import Kind
from mnemule.node.detect.passages import flagged_words
from mnemule.trace.views.note_views import Views

if TYPE_CHECKING:
    from mnemule.node.detect.echoes import Echoes

# At least half this many of the newest are compared. The window moves in steps, so that it is seldom rebuilt.
SOURCES_MAX_PER_USER = 1000
CACHED_MAX_USERS = 16


class _Known(NamedTuple):
    epoch: Hashable
    positions: list[int]
    echoes: "Echoes"


def new_echoes() -> "Echoes":
    from mnemule.node.detect.echoes import Echoes  # Most stores never hold poison.

    return Echoes()


def _suspect(note: Note, words: str) -> str:
    if not note.origin.topics:
        return words
    from mnemule.node.core.suspects import suspect_words  # Slow to load, and as seldom needed.

    return suspect_words(note, words)


class Contagion:
    """Caches the quarantined texts of the users who wrote last."""

    def __init__(self) -> None:
        self._known: dict[str | None, _Known] = {}  # The least recently used comes first.
        self._lock = threading.Lock()

    @contextmanager
    def sources(self, views: Views, user_id: str | None) -> Iterator["Echoes | None"]:
        """Gives a user's quarantined texts by note id, or None if the user has none."""
        positions = views.flagged_of(user_id)
        if not positions:
            yield None
            return
        step = SOURCES_MAX_PER_USER // 2
        start = max((len(positions) - 1) // step - 1, 0) * step
        with self._lock:
            yield self._caught_up(views, user_id, positions[start:])

    def _caught_up(self, views: Views, user_id: str | None, positions: list[int]) -> "Echoes":
        """Returns the user's texts at these positions. Those that are cached are not read again."""
        epoch = views.local.identity().node, views.count(Kind.RELEASE)
        known = self._known.pop(user_id, None)
        if known is None or known.epoch != epoch or known.positions != positions[: len(known.positions)]:
            known = _Known(epoch, [], new_echoes())
        for position in positions[len(known.positions) :]:
            note = views.note_of(position)
            op_id = views.log.stored_id(position)
            for flag in note.flags if note else ():
                if note and flag.write.op.id == op_id and not flag.reason.startswith(CROSSED_AN_ERASURE):
                    known.echoes.add(note.id, _suspect(note, flagged_words(note, flag)), flag.register != WHOLE)
        self._known[user_id] = known._replace(positions=positions)
        if len(self._known) > CACHED_MAX_USERS:
            del self._known[next(iter(self._known))]
        return known.echoes
