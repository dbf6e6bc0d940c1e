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
from mnemule.node.results import (
    AddResult,
    Event,
    Item,
    Items,
    Message,
    ScopeCount,
    Updated,
)
from mnemule.node.results.imports import ImportReport
from mnemule.node.search import hits

Messages = str | Mapping[str, Any] | Sequence[str | Mapping[str, Any]]


class NoteCalls:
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
    ) -> AddResult:
        """Keeps each message verbatim, all in one transaction. Mem0's `prompt` has no effect: no LLM reads them."""
        scope = arguments.required_scope(user_id, agent_id, run_id)
        if memory_type not in (None, "procedural_memory"):
            raise ValidationError(
                f"memory_type can be 'procedural_memory', not {quoted(memory_type)}",
                "VALIDATION_002",
            )
        if memory_type and agent_id is not None and isinstance(metadata, Mapping | None):
            metadata = {**(metadata or {}), "memory_type": memory_type}
        marked = arguments.with_marks(metadata, kind, tags, source, importance, pinned)
        return {"results": changes.add(self._node, messages, scope, marked, timestamp, expiration_date, infer)}

    def search(
        self,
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
        """The notes of a scope that bear on the query, best first, with `has_more` if the limit left some out.

        Mem0's `metadata_filters` apply as well as `filters`, and its `rerank` has no effect.
        """
        check_keywords(others, NoteCalls.search)
        if metadata_filters is not None:
            filters = {"AND": [{} if filters is None else filters, metadata_filters]}
        selection = select(user_id, agent_id, run_id, filters)
        asked = hits.query_of(self._node, query, selection.scope, as_of, reference_date, show_expired)
        count, floor = lookup.limit_of(selection, limit, top_k), hits.checked_threshold(threshold)
        with hits.search(self._node, asked) as search:
            return lookup.up_to(search.items(selection, floor, explain), count)

    def get(self, memory_id: str, *, agent_id: str | None = None) -> Item | None:
        """As in every read by id, a sandboxed note needs its `agent_id`."""
        with self._node.store.read() as views:
            note = lookup.find(views, memory_id, self._node.sight(arguments.scope_id(agent_id, "agent_id")))
            return {**items.item(views.log, note), "score": None} if note and note.live else None

    def get_all(
        self,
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
        """The notes of a scope, the last written first, with `has_more` if the limit left some out."""
        check_keywords(others, NoteCalls.get_all)
        selection = select(user_id, agent_id, run_id, filters)
        sight = self._node.sight(selection.scope.agent, lookup.today(self._node.store.now_ms(), show_expired))
        with self._node.store.read() as views:
            return lookup.up_to(lookup.listing(views, selection, sight), lookup.limit_of(selection, limit, top_k))

    def complete_id(self, prefix: str) -> str:
        """The one id that starts like this."""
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
        """Metadata is merged in, key by key. `data` is Mem0 1.x's name for `text`."""
        return changes.update(self._node, memory_id, data if text is None else text, metadata, expiration_date)

    def delete(self, memory_id: str) -> Message:
        """Its history keeps the text; `erase` doesn't."""
        changes.delete(self._node, memory_id)
        return {"message": "Memory deleted successfully!"}

    def delete_all(self, user_id: str | None = None, agent_id: str | None = None, run_id: str | None = None) -> Message:
        changes.delete_all(self._node, arguments.required_scope(user_id, agent_id, run_id))
        return {"message": "Memories deleted successfully!"}

    def history(self, memory_id: str, *, agent_id: str | None = None) -> list[Event]:
        with self._node.store.read() as views:
            note = lookup.find(views, memory_id, self._node.sight(arguments.scope_id(agent_id, "agent_id")))
            return items.history(views.log, note) if note else []

    def users(self) -> list[ScopeCount]:
        """Every user who has notes. It reads them all."""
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
        """Takes in another system's store or export, whose format it detects. Doing so again adds only what is new."""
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
