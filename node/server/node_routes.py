"""Routes that look after the node: conflicts, erasure, status and monitoring."""

from typing import Any, NotRequired, TypedDict

from fastapi import APIRouter, Request
from fastapi.responses import PlainTextResponse
from pydantic import Field

from mnemule.node.access.confinement import changeable, editor, is_confined
from mnemule.node.access.overview import Overview, overview
from mnemule.node.access.rights import Role
from mnemule.node.fleet.past_erasures import PastErasure, past_erasures
from mnemule.node.notes import disputes
from mnemule.node.results import Conflict, Erased, Message, ScopeCount, Status
from mnemule.node.server.requests import (
    ERRORS,
    Admin,
    Body,
    IfVersion,
    OpenBody,
    Reader,
    StoreAdmin,
    StoreReader,
    Writer,
    gives,
)

router = APIRouter(tags=["Node"], responses=ERRORS)


class Settlement(OpenBody):
    id: str
    field: str
    value: Any = Field(description="The winner, one of the losers, or a new value.")
    if_version: IfVersion = None


class Dispute(OpenBody):
    id: str
    field: str
    winner: Any = Field(description="The value to have in use.")
    losers: list[Any] = Field(description="Its rivals. The note must have had each of the values.")
    if_version: IfVersion = None


class Settled(Message):
    note_id: NotRequired[str]  # For facts: the note that settles it. Deleting that brings the conflict back.


class Erasure(Body):
    memory_id: str | list[str] | None = Field(None, description="One id or several, of at least 8 characters each.")
    user_id: str | None = None
    circle: str | None = Field(None, description="In a managed fleet, the only circle to erase in.")
    dry_run: bool = Field(False, description="Only count the notes that would go.")
    if_version: IfVersion = None


class KeyInfo(TypedDict):
    name: str
    role: Role
    user_id: str | None


class Health(TypedDict):
    status: str


@router.get("/conflicts", **gives(list[Conflict]))
def list_conflicts(caller: Reader) -> list[Conflict]:
    """Values that were written concurrently."""
    return caller.conflicts()


@router.post("/conflicts/resolve", **gives(Settled))
def resolve_conflict(caller: Writer, asked: Settlement) -> Settled:
    """Writes one value over all the values of a conflict."""
    if is_confined(caller):
        caller.require("admin")
    settled = Settled(message="Conflict settled")
    if note_id := caller.settle(asked.id, asked.field, asked.value, asked.if_version):
        settled["note_id"] = note_id
    return settled


@router.post("/conflicts/reopen", **gives(Message))
def reopen_conflict(caller: Writer, asked: Dispute) -> Message:
    """Brings back a settled conflict between edits of a note, on every node. Send it as it was listed."""
    if is_confined(caller):
        caller.require("admin")
    note_id = changeable(caller, asked.id, agent_id=None)
    disputes.reopen(editor(caller)._node, note_id, asked.field, [asked.winner, *asked.losers], asked.if_version)
    return {"message": "Conflict reopened"}


@router.post("/erase", **gives(Erased))
def erase(caller: Admin, asked: Erasure) -> Erased:
    """Removes the text of notes, or of all of a user's, for good and from the whole fleet. Give one of the two."""
    prefixes = [asked.memory_id] if isinstance(asked.memory_id, str) else asked.memory_id
    return caller.in_circle(asked.circle).erase(prefixes, asked.user_id, asked.dry_run, asked.if_version)


@router.get("/erasures/done", **gives(list[PastErasure]))
def list_past_erasures(caller: StoreAdmin) -> list[PastErasure]:
    """The erasures that a managed fleet has carried out, newest first. Each has a certificate."""
    return past_erasures(caller.memory._node)


@router.get("/users", **gives(list[ScopeCount]))
def list_users(caller: Reader) -> list[ScopeCount]:
    return caller.users()


@router.get("/overview", **gives(Overview))
def show_overview(caller: Reader) -> Overview:
    """Each user's count of present and deleted notes, and how many conflicts and held notes wait."""
    return overview(caller)


@router.get("/status", **gives(Status))
def status(caller: StoreReader) -> Status:
    """What is here, who has it, who is behind and what is wrong."""
    return caller.memory.status()


@router.get("/whoami", **gives(KeyInfo))
def whoami(caller: Reader, request: Request) -> KeyInfo:
    """What the key on this request may do."""
    return KeyInfo(name=request.state.key.name, role=caller.role, user_id=caller.tied_to)


@router.get("/metrics", response_class=PlainTextResponse)
def metrics(_: StoreReader, request: Request) -> PlainTextResponse:
    """In Prometheus's text format."""
    return PlainTextResponse(request.app.state.metrics.text(), media_type="text/plain; version=0.0.4")


@router.get("/health", **gives(Health))
async def health() -> Health:
    """Whether the server is up. It needs no key."""
    return {"status": "ok"}
