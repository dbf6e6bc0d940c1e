"""The calls of `Memory` that write and read notes. They have Mem0's names and shapes."""

from collections.abc import Mapping, Sequence
from typing import Any

from mnemule.crdt.errors import ValidationError, quoted
from mnemule.node import notes, search
from mnemule.node.base import arguments
from mnemule.node.base.chat_messages import ChatMessage
from mnemule.node.base.filters import select
from mnemule.node.base.times import When
from mnemule.node.base.unset import Unset
from mnemule.node.base.windows import Order, checked_order, window_of
from mnemule.node.core import items, lookup
from mnemule.node.core.node import Node
from mnemule.node.memory.mem0_config import check_keywords
from mnemule.node.results import AddResult, Event, Item, Items, Message, ScopeCount, Updated
from mnemule.node.results.notes import Deleted
from mnemule.node.results.pages import Page, first_page

Messages = str | Mapping[str, Any] | ChatMessage | Sequence[str | Mapping[str, Any] | ChatMessage]


class NoteCalls:
    """Notes."""

    _node: Node

    def add(
        self,
        messages: Messages,
        *,
        user_id: str | None = None,
        agent_id: str | None = None,
        run_id: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        timestamp: When | None = None,
        expiration_date: When | None = None,
        infer: bool = True,
        kind: str | None = None,
        tags: Sequence[str] | None = None,
        source: str | None = None,
        importance: int | None = None,
        pinned: bool | None = None,
        replaces: str | Sequence[str] | None = None,
        memory_type: str | None = None,
        prompt: str | None = None,
        llm: object = None,
    ) -> AddResult:
        """Stores each message verbatim as a note, all or none, and extracts its facts.

        Args:
            messages: Text, a LangChain message, a dict of `content`, `role`, `name` and `timestamp`, or a list.
            user_id, agent_id, run_id: The scope. Give at least one.
            metadata: A dict of JSON values, which each note gets.
            timestamp: When it was said, if not now.
            expiration_date: The last day, in UTC, on which `search` and `get_all` show it.
            infer: False extracts no facts.
            kind, tags, source: Set the metadata keys of these names, as do the next two.
            importance: From 1 to 5. It weighs on the ranking, with 3 as neutral.
            pinned: Keeps the note from `retain`.
            replaces: The id of a note of the same user, or several, that this one message supersedes. They stay, and
                rank below it. Deleting the new note undoes that.
            memory_type: Mem0's "procedural_memory", which goes into the metadata of an agent's note.
            prompt, llm: Mem0's, with no effect.
        Returns: An entry for each message that is not blank or the system's. Its `event` is ADD, QUARANTINE, or NOOP
            for a lone, undated, inferred message that repeats a note exactly and would change no fact,
            and for the turns of a conversation that were sent before.
        Raises: ValidationError without a scope; RefusedError if `pii="block"` finds personal data; NotFoundError if
            `replaces` names no such note.

        >>> memory.add("Pump 3 is in bay 2.", user_id="ops", tags=["pumps"])["results"][0]["event"]
        'ADD'
        """
        scope = arguments.required_scope(user_id, agent_id, run_id)
        if memory_type not in (None, "procedural_memory"):
            raise ValidationError(
                f"memory_type can be 'procedural_memory', not {quoted(memory_type)}", "VALIDATION_002"
            )
        if memory_type and agent_id is not None and isinstance(metadata, Mapping | None):
            metadata = {**(metadata or {}), "memory_type": memory_type}
        marked = arguments.with_marks(metadata, kind, tags, source, importance, pinned)
        added = notes.changes.add(self._node, messages, scope, marked, timestamp, expiration_date, infer, replaces)
        return {"results": added}

    def search(
        self,
        /,
        query: str,
        *,
        user_id: str | None = None,
        agent_id: str | None = None,
        run_id: str | None = None,
        filters: Mapping[str, Any] | None = None,
        limit: int | None = None,
        top_k: int | None = None,
        threshold: float | None = None,
        since: When | None = None,
        until: When | None = None,
        order: Order | None = None,
        as_of: When | None = None,
        reference_date: When | None = None,
        explain: bool = False,
        show_expired: bool = False,
        rerank: bool = False,
        metadata_filters: Mapping[str, Any] | None = None,
        **others: Any,
    ) -> Items:
        """Finds the notes that bear on a query, best first. With no model, an unrelated query finds none.

        Args:
            query: A question or keywords.
            user_id, agent_id, run_id: The scope. Give at least one, here or in `filters`.
            filters, metadata_filters: Mem0's filters, such as `{"priority": {"gte": 3}}`. Both apply.
            limit, top_k: Two names for the most results. Default: 100, or 20 if the scope is only in `filters`.
            threshold: The lowest score, from 0 to 1.
            since, until: Only the notes that were said in this period, with both ends included.
            order: "newest" or "oldest" first, by when they were said, in place of the best first.
            as_of: Searches the notes and facts as they stood at that time.
            reference_date: The time from which words such as "yesterday" count, if not now.
            explain: Adds `score_details`.
            show_expired: Includes expired notes.
            rerank, others: `rerank` has no effect, and the options of Mem0's hosted client only warn.
        Returns: The notes, each with its `score`, its `facts`, and `superseded` if one of those is retired.
        Raises: ValidationError without a scope; UsageError for a blank query or an unknown keyword.

        >>> memory.search("Where do I live?", user_id="ines")["results"][0]["memory"]
        'I live in Ghent.'
        """
        check_keywords(others, NoteCalls.search)
        if metadata_filters is not None:
            filters = {"AND": [{} if filters is None else filters, metadata_filters]}
        selection = select(user_id, agent_id, run_id, filters)
        asked = search.hits.query_of(
            self._node, query, selection.scope, as_of, reference_date, show_expired, since, until
        )
        count = lookup.limit_of(selection, limit, top_k)
        floor = search.hits.checked_threshold(threshold)
        with search.hits.search(self._node, asked) as found:
            return lookup.up_to(found.items(selection, floor, explain, order), count)

    def get(self, memory_id: str, *, agent_id: str | None = None) -> Item | None:
        """Returns a note, even an expired one, or None if it is unknown, deleted or hidden.

        Args:
            memory_id: The note's id.
            agent_id: The agent whose sandbox is read too.
        Raises: UsageError if the id is not text.

        >>> memory.get(note_id)["provenance"]["node"]
        'ridge'
        """
        sight = self._node.sight(arguments.scope_id(agent_id, "agent_id"))
        with self._node.store.read() as views:
            note = lookup.find(views, memory_id, sight)
            return {**items.item_in_sight(views, note, sight), "score": None} if note and note.live else None

    def get_all(
        self,
        /,
        *,
        user_id: str | None = None,
        agent_id: str | None = None,
        run_id: str | None = None,
        filters: Mapping[str, Any] | None = None,
        limit: int | None = None,
        top_k: int | None = None,
        since: When | None = None,
        until: When | None = None,
        order: Order | None = None,
        show_expired: bool = False,
        offset: int = 0,
        **others: Any,
    ) -> Items:
        """Returns the notes of a scope, the last written first.

        Args:
            user_id, agent_id, run_id, filters, limit, top_k, show_expired, others: As for `search`.
            since, until, order: As for `search`.
            offset: How many to pass over, for a later page.
        Raises: ValidationError without a scope; UsageError for an unknown keyword.

        >>> [note["memory"] for note in memory.get_all(user_id="ines")["results"]]
        ['I live in Ghent.']
        """
        check_keywords(others, NoteCalls.get_all)
        selection = select(user_id, agent_id, run_id, filters)
        sight = self._node.sight(selection.scope.agent, lookup.today(self._node.store.now_ms(), show_expired))
        window = window_of(since, until)
        count = lookup.limit_of(selection, limit, top_k)
        skipped = arguments.count(offset, "offset")
        with self._node.store.read() as views:
            return notes.listing.page(self._node, views, selection, sight, window, checked_order(order), count, skipped)

    def complete_id(self, prefix: str) -> str:
        """Returns the whole id of a note or a fact.

        Args:
            prefix: The start of the id.
        Raises: NotFoundError if no id starts so; UsageError if several do.

        >>> memory.complete_id(note_id[:8]) == note_id
        True
        """
        with self._node.store.read() as views:
            return lookup.complete_id(views, prefix)

    def update(
        self,
        memory_id: str,
        text: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        expiration_date: When | Unset | None = Unset.UNSET,
        data: str | None = None,
        *,
        if_version: str | None = None,
    ) -> Updated:
        """Changes a note. Its history keeps the earlier version.

        Args:
            memory_id: The note's id.
            text, data: The new text, under Mem0's two names.
            metadata: Merged in, key by key.
            expiration_date: The new last day. None clears it.
            if_version: The note's `version` as it was read. If it has changed since, this raises StaleVersionError.
        Returns: A message, with an `event` and a `reason` if the note is now quarantined.
        Raises: NotFoundError for an unknown or deleted note; UsageError if nothing is given; RefusedError as for `add`.

        >>> memory.update(note_id, "I live in Porto.")
        {'message': 'Memory updated successfully!'}
        """
        new_text = data if text is None else text
        return notes.changes.update(self._node, memory_id, new_text, metadata, expiration_date, if_version)

    def delete(self, memory_id: str, *, if_version: str | None = None) -> Message:
        """Deletes a note and withdraws its facts. `restore` brings it back, and only `erase` removes its text.

        Args:
            memory_id: The note's id.
            if_version: As for `update`.
        Returns: A message.
        Raises: NotFoundError for an unknown or deleted note.

        >>> memory.delete(note_id)
        {'message': 'Memory deleted successfully!'}
        """
        notes.changes.delete(self._node, memory_id, if_version)
        return {"message": "Memory deleted successfully!"}

    def deleted(
        self,
        *,
        user_id: str | None = None,
        agent_id: str | None = None,
        run_id: str | None = None,
        limit: int | None = 100,
        offset: int = 0,
    ) -> Page[Deleted]:
        """Returns the notes that are deleted and can be restored, the last to go first.

        Args:
            user_id, agent_id, run_id: The scope. Without one, everyone's notes are listed.
            limit: The most to return, or None for all.
            offset: How many to pass over, for a later page.
        Returns: The notes, each with `deleted_at` and the node that it was `deleted_on`.
        Raises: UsageError for a negative limit.

        >>> _ = memory.delete(note_id)
        >>> [(note["memory"], note["deleted_on"]) for note in memory.deleted(user_id="ines")]
        [('I live in Ghent.', 'ridge')]
        """
        scope = arguments.scope_of(user_id, agent_id, run_id)
        count = None if limit is None else arguments.count(limit, "limit")
        skipped = arguments.count(offset, "offset")
        sight = self._node.sight(scope.agent)
        with self._node.store.read() as views:
            return first_page(notes.listing.deleted(self._node, views, scope, sight, skipped), count)

    def restore(self, memory_id: str, *, if_version: str | None = None) -> Message:
        """Brings a deleted note back on every node, with its id, its date and its facts.

        Args:
            memory_id: The note's id.
            if_version: As for `update`.
        Returns: A message.
        Raises: NotFoundError for an unknown or erased note; UsageError if it is not deleted.

        >>> _ = memory.delete(note_id)
        >>> memory.restore(note_id)
        {'message': 'Memory restored.'}
        """
        notes.changes.restore(self._node, memory_id, if_version)
        return {"message": "Memory restored."}

    def delete_all(self, user_id: str | None = None, agent_id: str | None = None, run_id: str | None = None) -> Message:
        """Deletes the notes of a scope that this node has.

        Args:
            user_id, agent_id, run_id: The scope.
        Returns: A message.
        Raises: ValidationError without a scope.

        >>> memory.delete_all(user_id="ines")
        {'message': 'Memories deleted successfully!'}
        """
        notes.changes.delete_all(self._node, arguments.required_scope(user_id, agent_id, run_id))
        return {"message": "Memories deleted successfully!"}

    def history(self, memory_id: str, *, agent_id: str | None = None) -> list[Event]:
        """Returns a note's versions, oldest first, or `[]` if it is unknown or hidden.

        Args:
            memory_id, agent_id: As for `get`.
        Raises: UsageError if the id is not text.

        >>> [(event["event"], event["new_memory"]) for event in memory.history(note_id)]
        [('ADD', 'I live in Ghent.')]
        """
        with self._node.store.read() as views:
            note = lookup.find(views, memory_id, self._node.sight(arguments.scope_id(agent_id, "agent_id")))
            return items.history(views.log, note) if note else []

    def users(self) -> list[ScopeCount]:
        """Returns each user who has notes, with their count. It reads every note.

        Raises: StorageError if the store can't be used.

        >>> memory.users()
        [{'user_id': 'ines', 'notes': 1}]
        """
        return [{"user_id": user, "notes": count} for user, count in notes.census.users(self._node).items()]
