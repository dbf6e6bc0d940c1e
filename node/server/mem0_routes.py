"""The routes of Mem0's self-hosted server."""

import json
from typing import Annotated, Any

from fastapi import APIRouter, Query
from pydantic import Field

from mnemule import UsageError
from mnemule.node.access.confinement import changeable, editor
from mnemule.node.base.windows import Order
from mnemule.node.notes.entities import SCOPE_FIELD_OF, Entity, EntityType, entities
from mnemule.node.results import AddResult, Event, Item, Message, Updated
from mnemule.node.server.pages import Found, page_of
from mnemule.node.server.requests import (
    ERRORS,
    RESULTS_MAX_COUNT,
    Admin,
    Body,
    IfVersion,
    IfVersionQuery,
    Offset,
    OpenBody,
    Period,
    Reader,
    SandboxAgent,
    ScopeFields,
    StoreAdmin,
    Writer,
    gives,
)

DEFAULT_TOP_K = 20
_PAGING = ("top_k", "limit", "offset")
# Every note has at least one of the three ids.
_EVERYONE = {"OR": [{field: "*"} for field in SCOPE_FIELD_OF.values()]}

TopK = Annotated[int, Field(ge=0, le=RESULTS_MAX_COUNT)]

router = APIRouter(tags=["Mem0"], responses=ERRORS)


class ChatMessage(OpenBody):
    role: str = "user"
    content: str | list[dict[str, Any]] | None
    name: str | None = None
    timestamp: str | float | None = None


class Addition(Body, ScopeFields):
    messages: list[ChatMessage] | str = Field(examples=[[{"role": "user", "content": "Pump 3 is in bay 2."}]])
    metadata: dict[str, Any] | None = None
    timestamp: str | float | None = Field(None, description="When it was said, if not now.")
    expiration_date: str | None = None
    infer: bool | None = Field(None, description="False skips fact extraction.")
    replaces: str | list[str] | None = Field(None, description="The ids of notes that this one message supersedes.")
    memory_type: str | None = None
    prompt: str | None = Field(None, description="Has no effect.")


class Paged(ScopeFields, Period):
    top_k: TopK | None = Field(None, description=f"At most this many. Default: {DEFAULT_TOP_K}.")
    limit: TopK | None = Field(None, description="The same as top_k.")
    offset: Offset = 0
    order: Order | None = Field(None, description="By when the notes were said.")

    def count(self, default: int) -> int:
        """Returns how many notes make a page."""
        sizes = {size for size in (self.top_k, self.limit) if size is not None}
        if len(sizes) > 1:
            raise UsageError("limit and top_k are the same thing; give one")
        return sizes.pop() if sizes else default


class Listing(Paged):
    filters: str | None = Field(None, description="As for a search, in JSON.")
    show_expired: bool = False


class Search(Body, Paged):
    query: str = Field(examples=["Where is pump 3?"])
    filters: dict[str, Any] | None = None
    highlight: bool = Field(False, description="Adds `matches`: where each note has the query's words.")
    threshold: float | None = Field(None, ge=0, le=1)
    as_of: str | None = Field(None, description="Only what had been said by then.")
    reference_date: str | None = Field(None, description="What the query's relative dates count from.")
    explain: bool | None = None
    rerank: bool | None = Field(None, description="Has no effect.")
    show_expired: bool | None = None


class Change(OpenBody):
    text: str | None = None
    metadata: dict[str, Any] | None = Field(None, description="Merged in, key by key.")
    expiration_date: str | None = Field(None, description="Null clears it.")
    if_version: IfVersion = None


@router.post("/memories", **gives(AddResult))
def add_memories(caller: Writer, asked: Addition) -> AddResult:
    """Keeps each message verbatim, as one note. Give at least one of the three scope ids."""
    caller = caller.writing_as(asked.agent_id)
    for replaced in [asked.replaces] if isinstance(asked.replaces, str) else asked.replaces or ():
        changeable(caller, replaced, asked.agent_id)
    return asked.memory(caller).add(**asked.scope(caller), **asked.options())


@router.get("/memories", **gives(Found))
def list_memories(caller: Reader, asked: Annotated[Listing, Query()]) -> Found:
    """A scope's notes, the last written first. An admin key may leave the scope out, and gets everyone's."""
    scope, filters = asked.scope(caller), _from_json(asked.filters)
    is_unscoped = filters is None and all(value is None for value in scope.values())
    if is_unscoped:
        caller.require("admin")
        filters = _EVERYONE
    count = asked.count(RESULTS_MAX_COUNT if is_unscoped else DEFAULT_TOP_K)
    options = asked.options("filters", *_PAGING)
    notes = asked.memory(caller).get_all(**scope, filters=filters, limit=count, offset=asked.offset, **options)
    return page_of(caller, notes, offset=0)


def _from_json(filters: str | None) -> Any:
    try:
        return None if filters is None else json.loads(filters)
    except (ValueError, RecursionError):
        raise UsageError('filters must be JSON, such as {"site": "ridge"}') from None


@router.delete("/memories", **gives(Message))
def delete_memories(caller: Admin, asked: Annotated[ScopeFields, Query()]) -> Message:
    """Deletes every note of a scope. Even a key that is tied to a user has to name one."""
    if not asked.model_dump(exclude={"project", "circle"}, exclude_none=True):
        raise UsageError("say whose notes: give at least one of user_id, agent_id and run_id")
    asked.memory(caller).delete_all(**asked.scope(caller))
    return {"message": "All relevant memories deleted"}


@router.get("/memories/{memory_id}", **gives(Item | None))
def get_memory(caller: Reader, memory_id: str, agent_id: SandboxAgent = None) -> Item | None:
    """One note, or null."""
    return caller.memory.get(memory_id, agent_id=agent_id) if caller.reaches(memory_id) else None


@router.put("/memories/{memory_id}", **gives(Updated))
def update_memory(caller: Writer, memory_id: str, asked: Change, agent_id: SandboxAgent = None) -> Updated:
    return editor(caller).update(changeable(caller, memory_id, agent_id), **asked.model_dump(exclude_unset=True))


@router.delete("/memories/{memory_id}", **gives(Message))
def delete_memory(
    caller: Writer, memory_id: str, agent_id: SandboxAgent = None, if_version: IfVersionQuery = None
) -> Message:
    """It can be restored, since its history keeps the text. After `POST /erase` it can't."""
    caller.memory.delete(changeable(caller, memory_id, agent_id), if_version=if_version)
    return {"message": "Memory deleted successfully"}


@router.get("/memories/{memory_id}/history", **gives(list[Event]))
def memory_history(caller: Reader, memory_id: str, agent_id: SandboxAgent = None) -> list[Event]:
    """Every version of a note, oldest first."""
    return caller.memory.history(memory_id, agent_id=agent_id) if caller.reaches(memory_id) else []


@router.post("/search", **gives(Found))
def search(caller: Reader, asked: Search) -> Found:
    """The notes that bear on the query, best first. The scope goes at the top level or in the filters."""
    limit = asked.offset + asked.count(DEFAULT_TOP_K)
    hits = asked.memory(caller).search(**asked.scope(caller), limit=limit, **asked.options("highlight", *_PAGING))
    return page_of(caller, hits, asked.offset, asked.query if asked.highlight else None)


@router.get("/entities", **gives(list[Entity]))
def list_entities(caller: Reader) -> list[Entity]:
    """Every user, agent and run that has notes."""
    return entities(caller.memory._node, caller.tied_to)


@router.delete("/entities/{entity_type}/{entity_id}", **gives(Message))
def delete_entity(caller: Admin, entity_type: EntityType, entity_id: str) -> Message:
    """Deletes every note of a user, an agent or a run."""
    caller.memory.delete_all(**ScopeFields(**{SCOPE_FIELD_OF[entity_type]: entity_id}).scope(caller))
    return {"message": "Entity deleted"}


@router.post("/configure", **gives(Message))
def configure(_: StoreAdmin, configuration: dict[str, Any] | None = None) -> Message:
    """Accepted, for clients that send it when they start."""
    return {"message": "Configuration has no effect: mnemule uses no LLM, embedding service or vector store"}


@router.post("/reset", **gives(Message))
def reset(caller: StoreAdmin) -> Message:
    """Empties this node alone. It stays in its fleet, and its next sync fills it again."""
    caller.memory.reset()
    return {"message": "All memories reset"}
