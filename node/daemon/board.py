"""What each link is doing, for the console to show. The links write to it, and a server's threads read it."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Literal, TypedDict
from uuid import uuid4

from mnemule.crdt.errors import NotFoundError
from mnemule.transport.reports import SyncReport

LinkKind = Literal["stick", "folder", "peer"]
# "foreign" is a stick that holds no file of this fleet.
Phase = Literal["waiting", "syncing", "synced", "failed", "foreign"]
Cause = Literal["full", "store_full", "read_only", "pulled", "unreadable", "retired_key", "other"]

GONE_MAX_STICKS = 3


class Step(TypedDict):
    task: str
    done: int
    total: int


class LinkStatus(TypedDict):
    id: str  # A stick gets a new one each time that it is plugged in.
    kind: LinkKind
    name: str
    phase: Phase
    since: str
    is_present: bool  # False for a stick that has been pulled.
    step: Step | None  # How far a running sync has got.
    cause: Cause | None
    detail: str | None  # The failure in the log's words, which may name paths.
    received: int  # Changes, since the stick went in or the daemon started.
    sent: int
    skipped: int  # Files that the last sync could not use.


# anyio hands a task's context to the threads that it starts, so progress finds the link whose work it is.
_working: ContextVar["Entry | None"] = ContextVar("working", default=None)


class Entry:
    """One link's place on the board. Each change replaces the whole status, so a reader never sees half of one."""

    def __init__(self, kind: LinkKind, name: str) -> None:
        self.is_wanted = False  # An admin has asked to make this foreign stick one of the fleet's.
        self.status = LinkStatus(
            id=uuid4().hex,
            kind=kind,
            name=_as_text(name),
            phase="waiting",
            since=_now(),
            is_present=True,
            step=None,
            cause=None,
            detail=None,
            received=0,
            sent=0,
            skipped=0,
        )

    @contextmanager
    def syncing(self) -> Iterator[None]:
        """Shows a sync and its progress. The caller goes on to say how it ended."""
        self.enter("syncing")
        token = _working.set(self)
        try:
            yield
        finally:
            _working.reset(token)

    def enter(self, phase: Phase, cause: Cause | None = None, detail: str | None = None) -> None:
        detail = detail and _as_text(detail)
        self.status = {**self.status, "phase": phase, "since": _now(), "step": None, "cause": cause, "detail": detail}

    def count(self, report: SyncReport) -> None:
        received = self.status["received"] + report["received"]
        sent = self.status["sent"] + report["sent"]
        self.status = {**self.status, "received": received, "sent": sent, "skipped": len(report["skipped"])}


def show_progress(task: str, done: int, total: int) -> None:
    """Puts progress on the board if it is that of a link's sync."""
    if entry := _working.get():
        entry.status = {**entry.status, "step": Step(task=task, done=done, total=total)}


class Board:
    """The links' entries, and the count of requests to sync at once."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._entries: list[Entry] = []
        self.requests = 0

    def links(self) -> list[LinkStatus]:
        with self._lock:
            return [entry.status for entry in self._entries]

    def request_sync(self) -> None:
        """Makes every link sync at its next look, even one that is waiting to retry."""
        with self._lock:
            # No stick is called safe to pull when it is about to be written to.
            for entry in self._entries:
                if entry.status["is_present"] and entry.status["phase"] in ("synced", "failed"):
                    entry.enter("waiting")
            self.requests += 1

    def request_adoption(self, link_id: str) -> None:
        """Has a foreign stick made one of the fleet's. Raises NotFoundError unless it is still plugged in."""
        with self._lock:
            foreign = (each for each in self._entries if each.status["phase"] == "foreign")
            entry = next((each for each in foreign if each.status["id"] == link_id), None)
        if entry is None:
            raise NotFoundError("no stick with that id is plugged in and waiting to be prepared")
        entry.is_wanted = True
        self.request_sync()

    def add(self, entry: Entry) -> None:
        """Shows the entry. A stick that is plugged in again takes the place of its last visit."""
        name = entry.status["name"]
        with self._lock:
            others = [each for each in self._entries if each is not entry]
            self._entries = [each for each in others if each.status["is_present"] or each.status["name"] != name]
            self._entries.append(entry)

    def remove(self, entry: Entry) -> None:
        with self._lock:
            self._entries = [each for each in self._entries if each is not entry]

    def mark_gone(self, entry: Entry) -> None:
        """Keeps a pulled stick's entry, so that people can still see how its visit ended."""
        entry.status = {**entry.status, "is_present": False}
        with self._lock:
            gone = [each for each in self._entries if not each.status["is_present"]]
        for oldest in gone[:-GONE_MAX_STICKS]:
            self.remove(oldest)


def _as_text(words: str) -> str:
    """Returns the words without the bytes of a file's name that are not valid text, which JSON can't carry."""
    return words.encode(errors="replace").decode()


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")
