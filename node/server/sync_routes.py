"""Routes that show the links of this process and start a sync. Where they lead is fixed when the server starts."""

from typing import TypedDict

from fastapi import APIRouter, Request

from mnemule import UsageError
from mnemule.node.daemon.board import Board, LinkStatus
from mnemule.node.daemon.pulse import state_of
from mnemule.node.results import Message
from mnemule.node.server.requests import ERRORS, Reader, StoreAdmin, Writer, gives

router = APIRouter(tags=["Sync"], responses=ERRORS)


class SyncStatus(TypedDict):
    syncs: bool  # Whether this server was given anything to sync with.
    links: list[LinkStatus]
    state: str  # It changes whenever the store does.


@router.get("/sync", **gives(SyncStatus))
def sync_status(caller: Reader, request: Request) -> SyncStatus:
    """Each stick, folder and peer: its progress, whether a stick is safe to pull, and why a sync failed."""
    board: Board | None = request.app.state.board
    links = board.links() if board else []
    if not caller.may("read", whole_store=True):
        # The log's words may name paths and other nodes, which a tied key is not shown.
        links = [{**link, "detail": None} for link in links]
    return SyncStatus(syncs=board is not None, links=links, state=state_of(caller.memory._node).hex())


@router.post("/sync", **gives(Message))
def sync_now(_: Writer, request: Request) -> Message:
    """Starts a sync on every link, and returns at once. `GET /sync` follows it."""
    _board(request).request_sync()
    return {"message": "Sync started"}


@router.post("/sync/{link_id}/adopt", **gives(Message))
def adopt(_: StoreAdmin, link_id: str, request: Request) -> Message:
    """Makes a stick that `GET /sync` shows as foreign one of the fleet's. Its other files are left as they are."""
    _board(request).request_adoption(link_id)
    return {"message": "Sync started"}


def _board(request: Request) -> Board:
    board: Board | None = request.app.state.board
    if board is None:
        raise UsageError("this server has nothing to sync with; see `serve --stick`")
    return board
