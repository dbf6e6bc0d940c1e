"""The calls of `Memory` with which an operator looks after the guards."""

from collections.abc import Sequence

from mnemule.node.base.arguments import LABEL_MAX_BYTES, NOTE_MAX_BYTES, count, filled_text, scope_id
from mnemule.node.core import audit_trail, remembered_guards
from mnemule.node.core.node import Node
from mnemule.node.notes import held
from mnemule.node.results import Held, Message, TrailEntry
from mnemule.node.results.notes import Guards
from mnemule.node.results.pages import Page


def _limit(limit: object) -> int | None:
    return None if limit is None else count(limit, "limit")


class GuardCalls:
    _node: Node

    def guards(self) -> Guards:
        """Returns the `sandbox` and `pii` that the store remembers, and gives to each opener that names none."""
        return remembered_guards.read(self._node)

    def set_guards(self, *, sandbox: bool | None = None, pii: str | None = None) -> Guards:
        """Changes what the store remembers. Other processes take it up when they next open the store."""
        return remembered_guards.change(self._node, sandbox, pii)

    def quarantined(self, *, user_id: str | None = None, limit: int | None = None) -> Page[Held]:
        """The quarantined notes with their text, newest first. It is for people: keep it from a model."""
        return held.quarantined(self._node, scope_id(user_id, "user_id"), _limit(limit))

    def quarantine(self, memory_id: str, reason: str = "an operator quarantined it") -> Message:
        """For a note that the filter missed. Later notes that repeat it are quarantined too."""
        held.quarantine(self._node, memory_id, filled_text(reason, "the reason", LABEL_MAX_BYTES))
        return {"message": "Memory quarantined."}

    def release(self, memory_id: str | Sequence[str]) -> Message:
        """Lifts the quarantine of a note, or of a list of notes, on every node."""
        held.release(self._node, memory_id)
        return {"message": "Memory released."}

    def sandboxed(
        self, *, user_id: str | None = None, agent_id: str | None = None, limit: int | None = None
    ) -> Page[Held]:
        """The notes that await promotion, newest first."""
        user, agent = scope_id(user_id, "user_id"), scope_id(agent_id, "agent_id")
        return held.sandboxed(self._node, user, agent, _limit(limit))

    def promote(self, memory_id: str, *, min_confidence: float = held.PROMOTION_MIN_CONFIDENCE) -> Message:
        """Screens a sandboxed note again and shows it to its user, on every node; or raises RefusedError."""
        promoted = held.promote(self._node, memory_id, min_confidence)
        return {"message": "Memory promoted." if promoted else "Memory is not in a sandbox."}

    def audit_trail(
        self, *, event: str | None = None, user_id: str | None = None, limit: int | None = None
    ) -> Page[TrailEntry]:
        """The fleet's erasures, retention, quarantines by hand, releases, promotions, key changes and denials."""
        user, most = scope_id(user_id, "user_id"), _limit(limit)
        with self._node.store.read() as views:
            return audit_trail.listing(views, event, user, most)

    def record_denial(self, what: str, *, user_id: str | None = None) -> None:
        """Puts a refusal by your own front in the audit trail. Erasing `user_id` takes its words."""
        audit_trail.record_denial(
            self._node, filled_text(what, "the denial", NOTE_MAX_BYTES), scope_id(user_id, "user_id")
        )
