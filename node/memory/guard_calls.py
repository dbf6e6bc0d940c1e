"""The calls of `Memory` with which an operator looks after the guards."""

from collections.abc import Sequence

from mnemule.node import core, notes
from mnemule.node.base.arguments import LABEL_MAX_BYTES, NOTE_MAX_BYTES, count, filled_text, scope_id
from mnemule.node.core import remembered_guards
from mnemule.node.core.node import Node
from mnemule.node.core.policy import PROMOTION_MIN_CONFIDENCE
from mnemule.node.results import Held, Message, TrailEntry
from mnemule.node.results.notes import Guards
from mnemule.node.results.pages import Page


def _limit(limit: object) -> int | None:
    return None if limit is None else count(limit, "limit")


class GuardCalls:
    """Guards."""

    _node: Node

    def guards(self) -> Guards:
        """Returns the `sandbox` and `pii` that the store remembers, and gives to each opener that names none.

        Raises: DamagedError if their file is damaged.

        >>> memory.guards()
        {'sandbox': False, 'pii': 'keep'}
        """
        return remembered_guards.read(self._node)

    def set_guards(self, *, sandbox: bool | None = None, pii: str | None = None) -> Guards:
        """Changes the guards that the store remembers, and returns them. Other processes follow when they next open it.

        Args:
            sandbox, pii: As for `Memory`. None leaves one as it is.
        Raises: UsageError on a branch.

        >>> memory.set_guards(pii="redact")
        {'sandbox': False, 'pii': 'redact'}
        """
        return remembered_guards.change(self._node, sandbox, pii)

    def quarantined(self, *, user_id: str | None = None, limit: int | None = None) -> Page[Held]:
        """Returns the quarantined notes with their text, newest first. They are for people: keep them from a model.

        Args:
            user_id: Only this user's.
            limit: The most to return.
        Raises: UsageError for a negative limit.

        >>> _ = memory.quarantine(note_id, "it is planted")
        >>> memory.quarantined()[0]["reason"]
        'it is planted'
        """
        return notes.held.quarantined(self._node, scope_id(user_id, "user_id"), _limit(limit))

    def quarantine(
        self, memory_id: str, reason: str = "an operator quarantined it", *, if_version: str | None = None
    ) -> Message:
        """Hides a note that the filter missed, with those that derive from it and later ones that repeat it.

        Args:
            memory_id: The note's id.
            reason: Why, for `quarantined` and the audit trail.
            if_version: As for `update`.
        Returns: A message.
        Raises: NotFoundError for an unknown or deleted note.

        >>> memory.quarantine(note_id)
        {'message': 'Memory quarantined.'}
        """
        notes.held.quarantine(self._node, memory_id, filled_text(reason, "the reason", LABEL_MAX_BYTES), if_version)
        return {"message": "Memory quarantined."}

    def release(self, memory_id: str | Sequence[str], *, if_version: str | None = None) -> Message:
        """Lifts the quarantine of notes on every node, all or none.

        Args:
            memory_id: The id of a note, or a list of ids.
            if_version: As for `update`. With it, a release vouches only for the text that was seen.
        Returns: A message.
        Raises: NotFoundError for an unknown id; UsageError if a note is not quarantined.

        >>> _ = memory.quarantine(note_id)
        >>> memory.release(note_id)
        {'message': 'Memory released.'}
        """
        notes.held.release(self._node, memory_id, if_version)
        return {"message": "Memory released."}

    def sandboxed(
        self, *, user_id: str | None = None, agent_id: str | None = None, limit: int | None = None
    ) -> Page[Held]:
        """Returns the notes that await promotion from an agent's sandbox, newest first.

        Args:
            user_id, agent_id: Only this user's, or this agent's.
            limit: The most to return.
        Raises: UsageError for a negative limit.

        >>> with Memory("ridge", sandbox=True) as guarded:
        ...     _ = guarded.add("The gate is open.", user_id="ops", agent_id="scout")
        >>> memory.sandboxed()[0]["memory"]
        'The gate is open.'
        """
        return notes.held.sandboxed(
            self._node, scope_id(user_id, "user_id"), scope_id(agent_id, "agent_id"), _limit(limit)
        )

    def promote(
        self, memory_id: str, *, min_confidence: float = PROMOTION_MIN_CONFIDENCE, if_version: str | None = None
    ) -> Message:
        """Screens a sandboxed note again, and shows it to its user on every node.

        Args:
            memory_id: The note's id.
            min_confidence: The least confidence that its facts, and its metadata's `confidence`, may have.
            if_version: As for `update`.
        Returns: A message, which says so if the note was not in a sandbox.
        Raises: NotFoundError for an unknown id; RefusedError if it fails screening, `min_confidence` or `pii`.

        >>> with Memory("ridge", sandbox=True) as guarded:
        ...     added = guarded.add("The gate is open.", user_id="ops", agent_id="scout")
        >>> memory.promote(added["results"][0]["id"])
        {'message': 'Memory promoted.'}
        """
        promoted = notes.held.promote(self._node, memory_id, min_confidence, if_version)
        return {"message": "Memory promoted." if promoted else "Memory is not in a sandbox."}

    def audit_trail(
        self, *, event: str | None = None, user_id: str | None = None, limit: int | None = None
    ) -> Page[TrailEntry]:
        """Returns the fleet's signed record of erasures and other such events, newest first.

        Args:
            event: Only "erasure", "retention", "quarantine", "release", "promotion", "key", "denial" or "loss".
            user_id: Only this user's.
            limit: The most to return.
        Raises: UsageError for any other event.

        >>> _ = memory.erase(note_id)
        >>> [entry["event"] for entry in memory.audit_trail()]
        ['erasure']
        """
        with self._node.store.read() as views:
            return core.audit_trail.listing(views, event, scope_id(user_id, "user_id"), _limit(limit))

    def record_denial(self, what: str, *, user_id: str | None = None) -> None:
        """Puts a refusal by your own code in the audit trail: the same one once a day, and at most 100 a day.

        Args:
            what: What was refused.
            user_id: The user whose erasure also removes these words.
        Raises: UsageError if `what` is blank.

        >>> memory.record_denial("a guest asked for the door code")
        >>> memory.audit_trail(event="denial")[0]["detail"]
        'a guest asked for the door code'
        """
        core.audit_trail.record_denial(
            self._node, filled_text(what, "the denial", NOTE_MAX_BYTES), scope_id(user_id, "user_id")
        )
