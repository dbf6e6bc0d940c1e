"""An operator's routes: the notes that the guards hold back, and the audit trail.

Held text is not for models, and an agent must not vouch for itself, so even the listings take the admin role.
"""

from typing import Annotated, NotRequired

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field

from mnemule.node.core.audit_trail import EVENTS
from mnemule.node.core.policy import PROMOTION_MIN_CONFIDENCE
from mnemule.node.detect.offending_words import offending_words
from mnemule.node.results import Held, Message, TrailEntry
from mnemule.node.server.requests import ERRORS, HAS_MORE_HEADER, Admin, AsSeen, gives, paged

router = APIRouter(tags=["Guards"], responses=ERRORS)


class UserQuery(BaseModel):
    user_id: str | None = Field(None, description="Left out, everyone's.")
    limit: int | None = Field(None, ge=0, description=f"Left out, all. `{HAS_MORE_HEADER}` says if it cut the list.")


class ProjectQuery(UserQuery):
    project: str | None = None


class QuarantineQuery(ProjectQuery):
    highlight: bool = Field(False, description="Adds `offending`: where in the text the filter found an injection.")


class SandboxQuery(ProjectQuery):
    agent_id: str | None = None


class TrailQuery(UserQuery):
    event: str | None = Field(None, description=f"One of {', '.join(EVENTS)}.")


class Accusation(AsSeen):
    reason: str | None = None


class Promotion(AsSeen):
    min_confidence: float = Field(PROMOTION_MIN_CONFIDENCE, ge=0, le=1)


class Marked(Held):
    offending: NotRequired[list[tuple[int, int]]]  # The start and end of each stretch, in characters.


@router.get("/quarantine", **gives(list[Marked]))
def list_quarantined(caller: Admin, asked: Annotated[QuarantineQuery, Query()], response: Response) -> list[Held]:
    """The quarantined notes with their text, newest first. Keep them from models."""
    user_id = caller.scope(asked.user_id)["user_id"]
    notes = paged(response, caller.in_project(asked.project).quarantined(user_id=user_id, limit=asked.limit))
    if asked.highlight:
        return [Marked(**note, offending=offending_words(note["memory"])) for note in notes]
    return notes


@router.post("/quarantine/{memory_id}", **gives(Message))
def quarantine(caller: Admin, memory_id: str, asked: Accusation | None = None) -> Message:
    """Holds back a note that the filter missed, on every node."""
    return caller.memory.quarantine(caller.own(memory_id), **(asked or Accusation()).model_dump(exclude_none=True))


@router.post("/quarantine/{memory_id}/release", **gives(Message))
def release(caller: Admin, memory_id: str, asked: AsSeen | None = None) -> Message:
    """Lifts a note's quarantine on every node."""
    return caller.memory.release(caller.own(memory_id), if_version=asked.if_version if asked else None)


@router.get("/sandbox", **gives(list[Held]))
def list_sandboxed(caller: Admin, asked: Annotated[SandboxQuery, Query()], response: Response) -> list[Held]:
    """The agents' notes that await promotion, newest first."""
    user_id = caller.scope(asked.user_id)["user_id"]
    waiting = caller.in_project(asked.project).sandboxed(user_id=user_id, agent_id=asked.agent_id, limit=asked.limit)
    return paged(response, waiting)


@router.post("/sandbox/{memory_id}/promote", **gives(Message))
def promote(caller: Admin, memory_id: str, asked: Promotion | None = None) -> Message:
    """Screens a sandboxed note again and shows it to its user. A refusal is a 400 with the reason."""
    return caller.memory.promote(caller.own(memory_id), **(asked.model_dump() if asked else {}))


@router.get("/trail", **gives(list[TrailEntry]))
def audit_trail(caller: Admin, asked: Annotated[TrailQuery, Query()], response: Response) -> list[TrailEntry]:
    """The fleet's erasures, quarantines by hand, releases, promotions, key changes and denials, newest first."""
    user_id = caller.scope(asked.user_id)["user_id"]
    return paged(response, caller.memory.audit_trail(event=asked.event, user_id=user_id, limit=asked.limit))
