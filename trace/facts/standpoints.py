"""Whose facts are read, and as of which point in the log."""

from functools import lru_cache
from typing import NamedTuple

from mnemule.crdt import hlc
from mnemule.crdt.edits import Origin
from mnemule.crdt.notes import Note
from mnemule.crdt.ops import Kind, Op
from mnemule.trace.views.note_views import Views

_VERDICTS = (Kind.QUARANTINE, Kind.RELEASE, Kind.PROMOTE)


class Owner(NamedTuple):
    """Whose facts: the user's or, for notes without one, the agent's or else the run's. Each project has its own."""

    user_id: str | None = None
    agent_id: str | None = None
    run_id: str | None = None
    project: str | None = None

    @staticmethod
    @lru_cache(maxsize=64)
    def of(origin: Origin) -> "Owner":
        if origin.user_id:
            return Owner(origin.user_id, None, None, origin.project)
        return Owner(None, origin.agent_id or None, None if origin.agent_id else origin.run_id, origin.project)

    @property
    def name(self) -> str:
        return self.user_id or self.agent_id or self.run_id or ""


class Horizon(NamedTuple):
    """A point in the past: by the times that authors gave their ops, or by a position in this node's log."""

    known_ms: int | None = None
    end: int | None = None

    def admits(self, position: int, op: Op) -> bool:
        in_time = self.known_ms is None or hlc.milliseconds(op.claims.stamp) <= self.known_ms
        return in_time and (self.end is None or position < self.end)

    def note(self, views: Views, note_id: bytes) -> Note | None:
        """Returns a note as it was at the horizon, but under today's verdicts, so that a quarantine still holds."""
        is_long = self.known_ms is None and views.naming_if_few(note_id) is None
        admits_all = is_long and (self.end is None or views.last_naming(note_id) < self.end)
        if admits_all and (note := views.abridged(note_id)):
            return note
        ops = [(position, op) for position in views.naming(note_id) if (op := views.log.op(position)).note == note_id]
        return views.merged(op for position, op in ops if self.admits(position, op) or op.claims.kind in _VERDICTS)


NOW = Horizon()
