"""The calls of `Memory` that write and read notes. They have Mem0's names and shapes."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from mnemule.crdt.errors import ValidationError, quoted
from mnemule.node.base import arguments
from mnemule.node.base.filters import select
from mnemule.node.base.home import PathLike
from mnemule.node.base.times import When
from mnemule.node.core import items, lookup
from mnemule.node.core.node import Node
from mnemule.node.memory.mem0_config import check_keywords
from mnemule.node.notes import changes
from mnemule.node.notes.changes import Unset
from mnemule.node.results import AddResult, Event, Item, Items, Message, ScopeCount, Updated
from mnemule.node.results.imports import ImportReport
from mnemule.node.search import hits

Messages = str | Mapping[str, Any] | Sequence[str | Mapping[str, Any]]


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
        memory_type: str | None = None,
        prompt: str | None = None,
        llm: object = None,
    ) -> AddResult:
        """Stores each message verbatim as a note, all or none, and extracts its facts.

        Args:
            messages: Text, a dict with `content` and perhaps `role`, `name` and `timestamp`, or a list of these.
            user_id, agent_id, run_id: The scope. Give at least one.
            metadata: A dict of JSON values, which each note gets.
            timestamp: When it was said, if not now.
            expiration_date: The last day, in UTC, on which `search` and `get_all` show it.
            infer: False extracts no facts.
            kind, tags, source: Set the metadata keys of these names, as do the next two.
            importance: From 1 to 5. It weighs on the ranking, with 3 as neutral.
            pinned: Keeps the note from `retain`.
            memory_type: Mem0's "procedural_memory", which goes into the metadata of an agent's note.
            prompt, llm: Mem0's, with no effect.
        Returns: An entry for each message that is not blank or the system's. Its `event` is ADD, QUARANTINE, or NOOP
            for a lone, undated, inferred message that repeats a note exactly and would change no fact.
        Raises: ValidationError without a scope; RefusedError if `pii="block"` finds personal data.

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
        return {"results": changes.add(self._node, messages, scope, marked, timestamp, expiration_date, infer)}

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
        as_of: When | None = None,
        reference_date: When | None = None,
        explain: bool = False,
        show_expired: bool = False,
        rerank: bool = False,
        metadata_filters: Mapping[str, Any] | None = None,
        **others: Any,
    ) -> Items:
        """Finds the notes that bear on a query, best first. An unrelated query finds none.

        Args:
            query: A question or keywords.
            user_id, agent_id, run_id: The scope. Give at least one, here or in `filters`.
            filters, metadata_filters: Mem0's filters, such as `{"priority": {"gte": 3}}`. Both apply.
            limit, top_k: Two names for the most results. Default: 100, or 20 if the scope is only in `filters`.
            threshold: The lowest score, from 0 to 1.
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
        asked = hits.query_of(self._node, query, selection.scope, as_of, reference_date, show_expired)
        count = lookup.limit_of(selection, limit, top_k)
        floor = hits.checked_threshold(threshold)
        with hits.search(self._node, asked) as search:
            return lookup.up_to(search.items(selection, floor, explain), count)

    def get(self, memory_id: str, *, agent_id: str | None = None) -> Item | None:
        """Returns a note, even an expired one, or None if it is unknown, deleted or hidden.

        Args:
            memory_id: The note's id.
            agent_id: The agent whose sandbox is read too.
        Raises: UsageError if the id is not text.

        >>> memory.get(note_id)["provenance"]["node"]
        'ridge'
        """
        with self._node.store.read() as views:
            note = lookup.find(views, memory_id, self._node.sight(arguments.scope_id(agent_id, "agent_id")))
            return {**items.item(views.log, note), "score": None} if note and note.live else None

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
        show_expired: bool = False,
        **others: Any,
    ) -> Items:
        """Returns the notes of a scope, the last written first.

        Args:
            user_id, agent_id, run_id, filters, limit, top_k, show_expired, others: As for `search`.
        Raises: ValidationError without a scope; UsageError for an unknown keyword.

        >>> [note["memory"] for note in memory.get_all(user_id="ines")["results"]]
        ['I live in Ghent.']
        """
        check_keywords(others, NoteCalls.get_all)
        selection = select(user_id, agent_id, run_id, filters)
        sight = self._node.sight(selection.scope.agent, lookup.today(self._node.store.now_ms(), show_expired))
        with self._node.store.read() as views:
            return lookup.up_to(lookup.listing(views, selection, sight), lookup.limit_of(selection, limit, top_k))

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
    ) -> Updated:
        """Changes a note. Its history keeps the earlier version.

        Args:
            memory_id: The note's id.
            text, data: The new text, under Mem0's two names.
            metadata: Merged in, key by key.
            expiration_date: The new last day. None clears it.
        Returns: A message, with an `event` and a `reason` if the note is now quarantined.
        Raises: NotFoundError for an unknown or deleted note; UsageError if nothing is given; RefusedError as for `add`.

        >>> memory.update(note_id, "I live in Porto.")
        {'message': 'Memory updated successfully!'}
        """
        return changes.update(self._node, memory_id, data if text is None else text, metadata, expiration_date)

    def delete(self, memory_id: str) -> Message:
        """Deletes a note and withdraws its facts. Its history keeps the text, which only `erase` removes.

        Args:
            memory_id: The note's id.
        Returns: A message.
        Raises: NotFoundError for an unknown or deleted note.

        >>> memory.delete(note_id)
        {'message': 'Memory deleted successfully!'}
        """
        changes.delete(self._node, memory_id)
        return {"message": "Memory deleted successfully!"}

    def delete_all(self, user_id: str | None = None, agent_id: str | None = None, run_id: str | None = None) -> Message:
        """Deletes the notes of a scope that this node has.

        Args:
            user_id, agent_id, run_id: The scope.
        Returns: A message.
        Raises: ValidationError without a scope.

        >>> memory.delete_all(user_id="ines")
        {'message': 'Memories deleted successfully!'}
        """
        changes.delete_all(self._node, arguments.required_scope(user_id, agent_id, run_id))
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
        with self._node.store.read() as views:
            return [{"user_id": user, "notes": count} for user, count in views.users(self._node.sight()).items()]

    def import_from(
        self,
        path: PathLike,
        user_id: str | None = None,
        *,
        agent_id: str | None = None,
        encoding: str | None = None,
        date_order: str | None = None,
        text_column: str | None = None,
        default_user: str | None = None,
        rewrite: Callable[[str], str] | None = None,
    ) -> ImportReport:
        """Imports files, or another system's store or export, and detects the format. A rerun adds only what is new.

        Args:
            path: A file, a folder, a zip archive or a gzipped file. It is only read.
            user_id, agent_id: The user and the agent of records that name none.
            encoding: The text's encoding, such as "cp1251", if it is not to be detected.
            date_order: "dmy", "mdy" or "ymd", for dates like 01/02/2024.
            text_column: The column or JSON field that has the text.
            default_user: Like `user_id`, but an agent's records stay the agent's alone.
            rewrite: A function that each text passes through before it is stored, such as a redactor.
        Returns: Counts of the notes, each record that was `skipped` and why, and any `encodings` other than Unicode.
        Raises: StorageError if the path can't be read; UsageError if it is inside the store.

        >>> _ = Path("log.txt").write_text("The gate is open.")
        >>> memory.import_from("log.txt", user_id="ops")["added"]
        1
        """
        from mnemule.node.importers.importer import import_from  # Its readers are slow to load.

        return import_from(
            self._node,
            path,
            user_id,
            agent_id=agent_id,
            encoding=encoding,
            date_order=date_order,
            text_column=text_column,
            default_user=default_user,
            rewrite=rewrite,
        )
