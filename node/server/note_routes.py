"""The routes for notes that Mem0's server lacks: deleted notes, the feed of changes, and export."""

import os
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, BinaryIO, Literal, NotRequired, TypedDict

from fastapi import APIRouter, Query
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field

from mnemule.node.access.confinement import changeable
from mnemule.node.results import Message
from mnemule.node.results.notes import Deleted, Feed
from mnemule.node.server.requests import (
    ERRORS,
    RESULTS_MAX_COUNT,
    Admin,
    AsSeen,
    Body,
    Offset,
    Period,
    Reader,
    SandboxAgent,
    ScopeFields,
    Writer,
    gives,
)

PAGE_DEFAULT_COUNT = 100
_CHUNK_BYTES = 64 * 1024
_MEDIA_TYPES = {"jsonl": "application/jsonl", "csv": "text/csv", "md": "text/markdown"}

router = APIRouter(tags=["Notes"], responses=ERRORS)


class DeletedQuery(ScopeFields):
    limit: int = Field(PAGE_DEFAULT_COUNT, ge=0, le=RESULTS_MAX_COUNT)
    offset: Offset = 0


class DeletedNotes(TypedDict):
    results: list[Deleted]
    has_more: NotRequired[bool]


class FeedQuery(BaseModel):
    cursor: str | None = Field(None, description="What the last reply gave. Left out, it starts at the beginning.")
    user_id: str | None = Field(None, description="Left out, everyone's.")
    limit: int = Field(PAGE_DEFAULT_COUNT, ge=1, le=RESULTS_MAX_COUNT)


class Export(Body, ScopeFields, Period):
    format: Literal["jsonl", "csv", "md"] = Field("jsonl", description="jsonl has the history and held notes too.")
    filters: dict[str, Any] | None = None


@router.get("/deleted", **gives(DeletedNotes))
def list_deleted(caller: Reader, asked: Annotated[DeletedQuery, Query()]) -> DeletedNotes:
    """The notes that can be restored, the last to go first. With no scope, everyone's."""
    page = asked.memory(caller).deleted(**asked.scope(caller), limit=asked.limit, offset=asked.offset)
    notes = list(page)
    return DeletedNotes(results=notes, has_more=True) if page.has_more else DeletedNotes(results=notes)


@router.post("/memories/{memory_id}/restore", **gives(Message))
def restore(caller: Writer, memory_id: str, asked: AsSeen | None = None, agent_id: SandboxAgent = None) -> Message:
    """Brings a deleted note back on every node."""
    if_version = asked.if_version if asked else None
    return caller.memory.restore(changeable(caller, memory_id, agent_id), if_version=if_version)


@router.get("/changes", **gives(Feed))
def changes(caller: Reader, asked: Annotated[FeedQuery, Query()]) -> Feed:
    """What was added, changed, deleted and erased after a cursor, here or by sync, in order of arrival."""
    return caller.memory.changes(asked.cursor, user_id=caller.scope(asked.user_id)["user_id"], limit=asked.limit)


@router.post("/export", response_class=StreamingResponse)
def export(caller: Admin, asked: Export) -> StreamingResponse:
    """The chosen notes as a file. With no scope, everyone's."""
    name = f"notes.{asked.format}"
    # By way of a file, so that a slow download doesn't hold a snapshot of the store open. It has no name by then.
    with TemporaryDirectory() as folder:
        path = Path(folder, name)
        asked.memory(caller).export(path, **asked.scope(caller), **asked.options())
        file = path.open("rb")
    size = os.fstat(file.fileno()).st_size
    headers = {"Content-Disposition": f'attachment; filename="{name}"', "Content-Length": str(size)}
    return StreamingResponse(_chunks(file), media_type=_MEDIA_TYPES[asked.format], headers=headers)


def _chunks(file: BinaryIO) -> Iterator[bytes]:
    with file:
        while chunk := file.read(_CHUNK_BYTES):
            yield chunk
