"""`AsyncMemory`: every call of `Memory`, run in a worker thread so that the event loop stays free."""

import copy
import functools
from collections.abc import Callable, Coroutine, Generator
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from mnemule.node.base.home import PathLike
from mnemule.node.memory.mem0_config import Config, checked_config
from mnemule.node.memory.memory import Memory
from mnemule.transport.reports import SyncReport

P = ParamSpec("P")
T = TypeVar("T")


async def _in_thread(call: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
    import anyio.to_thread  # Slow to import, and `Memory` has no need of it.

    return await anyio.to_thread.run_sync(functools.partial(call, *args, **kwargs))


def _awaited(
    method: Callable[Concatenate[Memory, P], T],
) -> "Callable[Concatenate[AsyncMemory, P], Coroutine[Any, Any, T]]":
    """Returns the coroutine method that has this method's arguments, result and docstring."""

    @functools.wraps(method)
    async def call(self: "AsyncMemory", /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await _in_thread(method, self.memory, *args, **kwargs)

    return call


def _like(
    method: Callable[Concatenate[Memory, P], None],
) -> "Callable[[Callable[..., None]], Callable[Concatenate[AsyncMemory, P], None]]":
    """Returns a decorator that shows this method's arguments and docstring, to editors and to `help`."""
    return functools.wraps(method)


class AsyncMemory:
    """Has the arguments and methods of `Memory`, awaited and run in a worker thread, and works in `async with`.

    `from_config`, `in_project`, `in_circle` and `close` are plain calls. `memory` is the `Memory` underneath.
    A call that is cancelled is never half done, but may still be carried out.
    """

    memory: Memory

    @_like(Memory.__init__)
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self.memory = Memory(*args, **kwargs)

    @classmethod
    def from_config(cls, config_dict: Config) -> Self:
        """Opens a store as `Memory.from_config` does. The result may be awaited, as Mem0 1.x requires."""
        return cls(config=checked_config(config_dict))

    def __await__(self) -> Generator[Any, None, Self]:
        return self.__aenter__().__await__()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Closes the store. It is a plain call, as in Mem0."""
        self.memory.close()

    def in_project(self, name: str | None) -> Self:
        """Returns this open store, narrowed as by `Memory.in_project`. It is a plain call, since it opens nothing."""
        return self._around(self.memory.in_project(name))

    def in_circle(self, name: str | None) -> Self:
        """Returns this open store, narrowed as by `Memory.in_circle`. It is a plain call too."""
        return self._around(self.memory.in_circle(name))

    async def branch(self, name: str) -> Self:
        """Returns an open scratch copy of the store, as `Memory.branch` does."""
        return self._around(await _in_thread(self.memory.branch, name))

    def _around(self, memory: Memory) -> Self:
        wrapper = copy.copy(self)
        wrapper.memory = memory
        return wrapper

    async def sync(
        self,
        folder: "PathLike | Memory | AsyncMemory | None" = None,
        *,
        inbox: PathLike | None = None,
        outbox: PathLike | None = None,
        peer: str | None = None,
        accept_old_key: bool = False,
        fresh: bool = False,
    ) -> SyncReport:
        """Exchanges changes as `Memory.sync` does, also with another `AsyncMemory`."""
        other = folder.memory if isinstance(folder, AsyncMemory) else folder
        return await _in_thread(
            self.memory.sync, other, inbox=inbox, outbox=outbox, peer=peer, accept_old_key=accept_old_key, fresh=fresh
        )

    add = _awaited(Memory.add)
    search = _awaited(Memory.search)
    get = _awaited(Memory.get)
    get_all = _awaited(Memory.get_all)
    complete_id = _awaited(Memory.complete_id)
    update = _awaited(Memory.update)
    delete = _awaited(Memory.delete)
    deleted = _awaited(Memory.deleted)
    restore = _awaited(Memory.restore)
    changes = _awaited(Memory.changes)
    delete_all = _awaited(Memory.delete_all)
    history = _awaited(Memory.history)
    users = _awaited(Memory.users)
    import_from = _awaited(Memory.import_from)

    facts = _awaited(Memory.facts)
    context = _awaited(Memory.context)
    about = _awaited(Memory.about)
    timeline = _awaited(Memory.timeline)
    conflicts = _awaited(Memory.conflicts)
    assert_fact = _awaited(Memory.assert_fact)
    retract_fact = _awaited(Memory.retract_fact)
    audit = _awaited(Memory.audit)
    owner = _awaited(Memory.owner)
    add_rule = _awaited(Memory.add_rule)
    remove_rule = _awaited(Memory.remove_rule)
    rules = _awaited(Memory.rules)
    enrich = _awaited(Memory.enrich)

    erase = _awaited(Memory.erase)
    retain = _awaited(Memory.retain)
    reset = _awaited(Memory.reset)
    fleet_key = _awaited(Memory.fleet_key)
    export_key = _awaited(Memory.export_key)
    join = _awaited(Memory.join)
    rotate_key = _awaited(Memory.rotate_key)
    digest = _awaited(Memory.digest)
    export = _awaited(Memory.export)
    backup = _awaited(Memory.backup)
    verify = _awaited(Memory.verify)
    reindex = _awaited(Memory.reindex)
    status = _awaited(Memory.status)

    guards = _awaited(Memory.guards)
    set_guards = _awaited(Memory.set_guards)
    quarantined = _awaited(Memory.quarantined)
    quarantine = _awaited(Memory.quarantine)
    release = _awaited(Memory.release)
    sandboxed = _awaited(Memory.sandboxed)
    promote = _awaited(Memory.promote)
    audit_trail = _awaited(Memory.audit_trail)
    record_denial = _awaited(Memory.record_denial)

    record_event = _awaited(Memory.record_event)
    learn = _awaited(Memory.learn)
    feedback = _awaited(Memory.feedback)
    advise = _awaited(Memory.advise)
    scratchpad = _awaited(Memory.scratchpad)
    update_scratchpad = _awaited(Memory.update_scratchpad)
    clear_scratchpad = _awaited(Memory.clear_scratchpad)
    projects = _awaited(Memory.projects)
    delete_project = _awaited(Memory.delete_project)
    route = _awaited(Memory.route)
    consolidate = _awaited(Memory.consolidate)

    log = _awaited(Memory.log)
    diff = _awaited(Memory.diff)
    blame = _awaited(Memory.blame)
    checkpoint = _awaited(Memory.checkpoint)
    checkpoints = _awaited(Memory.checkpoints)
    drop_checkpoint = _awaited(Memory.drop_checkpoint)
    root = _awaited(Memory.root)
    prove = _awaited(Memory.prove)
    branches = _awaited(Memory.branches)
    merge = _awaited(Memory.merge)
    drop_branch = _awaited(Memory.drop_branch)
    ask = _awaited(Memory.ask)
    count = _awaited(Memory.count)
    faults = _awaited(Memory.faults)
    settle_fact = _awaited(Memory.settle_fact)
    accept_changes = _awaited(Memory.accept_changes)
    accept_welcome = _awaited(Memory.accept_welcome)
    admit = _awaited(Memory.admit)
    approve_erasure = _awaited(Memory.approve_erasure)
    circles = _awaited(Memory.circles)
    create_circle = _awaited(Memory.create_circle)
    decline_erasure = _awaited(Memory.decline_erasure)
    device_fingerprint = _awaited(Memory.device_fingerprint)
    erasure_certificate = _awaited(Memory.erasure_certificate)
    erasure_requests = _awaited(Memory.erasure_requests)
    fingerprint = _awaited(Memory.fingerprint)
    grant = _awaited(Memory.grant)
    held_changes = _awaited(Memory.held_changes)
    make_admin = _awaited(Memory.make_admin)
    manage = _awaited(Memory.manage)
    members = _awaited(Memory.members)
    request_to_join = _awaited(Memory.request_to_join)
    revoke = _awaited(Memory.revoke)
