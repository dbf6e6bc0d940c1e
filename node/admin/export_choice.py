"""Which notes an export takes."""

from dataclasses import dataclass
from typing import NamedTuple

from mnemule.crdt.notes import Note
from mnemule.node.base.filters import Selection, select
from mnemule.node.base.windows import ALL_TIME, Window
from mnemule.node.core import items
from mnemule.trace.log.op_log import Log


class Choice(NamedTuple):
    """A scope with filters, and a period. With neither, it is the whole store."""

    selection: Selection | None = None
    window: Window = ALL_TIME

    @property
    def agent_id(self) -> str | None:
        return self.selection.scope.agent if self.selection else None

    def takes(self, log: Log, note: Note) -> bool:
        if not self.window.holds(note.said_ms):
            return False
        if self.selection is None:
            return True
        scope = zip(self.selection.scope, note.origin[:3], strict=True)
        return all(wanted in (None, own) for wanted, own in scope) and self.selection.admits(items.item(log, note))


EVERYTHING = Choice()


def choice_of(user_id: object, agent_id: object, run_id: object, filters: object, window: Window) -> Choice:
    if all(given is None for given in (user_id, agent_id, run_id, filters)):
        return Choice(None, window)
    return Choice(select(user_id, agent_id, run_id, filters, needs_scope=False), window)


@dataclass
class Tally:
    """Counts the notes of an export as its lines are written."""

    notes: int = 0
