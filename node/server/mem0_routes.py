"""The routes of Mem0's self-hosted server."""

from typing import Annotated, Any

from fastapi import APIRouter, Query
from pydantic import Field

from mnemule import Memory, UsageError
from mnemule.node.access.confinement import changeable, editor
from mnemule.node.access.rights import Scope
from mnemule.node.core.lookup import up_to
from mnemule.node.notes.entities import SCOPE_FIELD_OF, Entity, EntityType, entities
from mnemule.node.results import AddResult, Event, Item, Items, Message, Updated
from mnemule.node.server.requests import (
    ERRORS,
    RESULTS_MAX_COUNT,
    Admin,
    Body,
    OpenBody,
    Reader,
    SandboxAgent,
    ScopeFields,
    StoreAdmin,
    Writer,
    gives,
)

DEFAULT_TOP_K = 20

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
    memory_type: str | None = None
    prompt: str | None = Field(None, description="Has no effect.")


class Listing(ScopeFields):
    top_k: TopK | None = Field(None, description=f"At most this many. Default: {DEFAULT_TOP_K}.")
    limit: TopK | None = Field(None, description="The same as top_k.")
    offset: int = Field(0, ge=0)
    show_expired: bool = False


class Search(Body, ScopeFields):
    query: str = Field(examples=["Where is pump 3?"])
    filters: dict[str, Any] | None = None
    top_k: TopK | None = None
    limit: TopK | None = Field(None, description="The same as top_k.")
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


@router.post("/memories", **gives(AddResult))
def add_memories(caller: Writer, asked: Addition) -> AddResult:
    """Keeps each message verbatim, as one note. Give at least one of the three scope ids."""
    caller = caller.writing_as(asked.agent_id)
    return asked.memory(caller).add(**asked.scope(caller), **asked.options())


@router.get("/memories", **gives(Items))
def list_memories(caller: Reader, asked: Annotated[Listing, Query()]) -> Items:
    """A scope's notes, the last written first. An admin key may leave the scope out, and gets everyone's."""
    scope = asked.scope(caller)
    if not _names_someone(scope):
        caller.require("admin")
    count = next(size for size in (asked.top_k, asked.limit, DEFAULT_TOP_K) if size is not None)
    notes = _notes(asked.memory(caller), scope, asked.offset + count + 1, asked.show_expired)
    return up_to(iter(notes[asked.offset :]), count)


def _names_someone(scope: Scope) -> bool:
    return any(value is not None for value in scope.values())


def _notes(memory: Memory, scope: Scope, limit: int, show_expired: bool) -> list[Item]:
    if _names_someone(scope):
        return memory.get_all(**scope, limit=limit, show_expired=show_expired)["results"]
    # Every note has one of the three ids: those with a user, then those with an agent but no user, then the rest.
    notes: list[Item] = []
    listed: list[dict[str, str]] = []
    for field in SCOPE_FIELD_OF.values():
        if len(notes) < limit:
            filters = {field: "*", "NOT": listed}
            notes += memory.get_all(filters=filters, limit=limit - len(notes), show_expired=show_expired)["results"]
        listed.append({field: "*"})
    return notes


@router.delete("/memories", **gives(Message))
def delete_memories(caller: Admin, asked: Annotated[ScopeFields, Query()]) -> Message:
    """Deletes every note of a scope. Even a key that is tied to a user has to name one."""
    if not asked.model_dump(exclude={"project"}, exclude_none=True):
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
def delete_memory(caller: Writer, memory_id: str, agent_id: SandboxAgent = None) -> Message:
    """Its history keeps the text; `POST /erase` doesn't."""
    caller.memory.delete(changeable(caller, memory_id, agent_id))
    return {"message": "Memory deleted successfully"}


@router.get("/memories/{memory_id}/history", **gives(list[Event]))
def memory_history(caller: Reader, memory_id: str, agent_id: SandboxAgent = None) -> list[Event]:
    """Every version of a note, oldest first."""
    return caller.memory.history(memory_id, agent_id=agent_id) if caller.reaches(memory_id) else []


@router.post("/search", **gives(Items))
def search(caller: Reader, asked: Search) -> Items:
    """The notes that bear on the query, best first. The scope goes at the top level or in the filters."""
    options = asked.options()
    if asked.limit is None:
        options.setdefault("top_k", DEFAULT_TOP_K)
    return asked.memory(caller).search(**asked.scope(caller), **options)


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
