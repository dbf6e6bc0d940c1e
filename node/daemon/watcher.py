"""Noticing that a spool may have changed. Events are only hints: what counts is the listing."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import anyio
import watchfiles

from mnemule.node.daemon.log import Once
from mnemule.node.daemon.settings import Route
from mnemule.spool.mounts import nearest_existing
from mnemule.spool.names import Role, role_of

_QUIET_FOR_MS = 100
_BATCH_MAX_MS = 1000

Listing = frozenset[tuple[str, int, int]]


class Place(NamedTuple):
    """A folder as it is now, or the nearest one above it while it is missing: a mount there counts too."""

    path: Path
    present: bool
    device: int
    inode: int


def places(route: Route) -> frozenset[Place]:
    """Returns the spool's folders as they are now. When they change, a watch on them is lost."""
    paths = {route.inbox, route.outbox}
    if route.inbox != route.outbox:
        paths.update(_subfolders(route.inbox))
    found = set()
    for path in paths:
        with suppress(OSError):
            nearest = nearest_existing(path)
            status = nearest.stat()
            found.add(Place(path, nearest == path, status.st_dev, status.st_ino))
    return frozenset(found)


def present(found: frozenset[Place]) -> list[Path]:
    return sorted(place.path for place in found if place.present)


def listing(route: Route) -> Listing:
    """Returns the finished envelopes, with their sizes and times. A time is compared only with itself."""
    files = set()
    for folder in (*present(places(route)), *_neighbours(route)):
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in entries:
                with suppress(OSError):
                    if _is_finished_envelope(entry.name):
                        status = entry.stat()
                        files.add((entry.path, status.st_size, status.st_mtime_ns))
    return frozenset(files)


async def watch(folders: list[Path], hint: Callable[[], None], stop: anyio.Event, trouble: Once) -> None:
    """Calls `hint` when envelopes may have changed, until `stop` is set. Cancelling doesn't wake watchfiles."""
    events = watchfiles.awatch(
        *folders,
        watch_filter=lambda _, path: _is_finished_envelope(Path(path).name),
        debounce=_BATCH_MAX_MS,
        step=_QUIET_FOR_MS,
        stop_event=stop,
        rust_timeout=_BATCH_MAX_MS,
        yield_on_timeout=True,
        recursive=False,
        ignore_permission_denied=True,
    )
    first = True  # Files that came before the watch began raise no event.
    try:
        async for changes in events:
            if changes or first:
                hint()
            first = False
    except FileNotFoundError:
        hint()
    except (OSError, RuntimeError, UnicodeError) as error:  # The last two are watchfiles' for a name that isn't UTF-8.
        trouble.say(f"Can't watch {folders[0]}, so only the timer will find new files there: {error}")


def _neighbours(route: Route) -> list[Path]:
    """Returns the folders above and inside a plain spool. A sync reads them too, but they are not watched."""
    if route.inbox != route.outbox:
        return []
    return [route.inbox.parent, *_subfolders(route.inbox)]


def _subfolders(folder: Path) -> list[Path]:
    try:
        with os.scandir(folder) as entries:
            return [Path(entry) for entry in entries if entry.name[0] != "." and os.path.isdir(entry)]  # noqa: PTH112
    except OSError:
        return []


def _is_finished_envelope(name: str) -> bool:
    return role_of(name) in (Role.AS_WRITTEN, Role.RENAMED, Role.PLACEHOLDER)
