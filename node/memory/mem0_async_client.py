"""`AsyncMemoryClient`: every call of `MemoryClient`, run in a worker thread."""

import functools
from collections.abc import Callable, Coroutine
from types import SimpleNamespace
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

import anyio.to_thread

from mnemule.node.memory.mem0_client import MemoryClient

P = ParamSpec("P")
T = TypeVar("T")


def _awaited(
    method: Callable[Concatenate[MemoryClient, P], T],
) -> "Callable[Concatenate[AsyncMemoryClient, P], Coroutine[Any, Any, T]]":
    @functools.wraps(method)
    async def call(self: "AsyncMemoryClient", /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await anyio.to_thread.run_sync(functools.partial(method, self._client, *args, **kwargs))

    return call


class AsyncMemoryClient:
    """Has the arguments and the calls of `MemoryClient`, awaited, and works in `async with`."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self._client = MemoryClient(*args, **kwargs)
        self.memory = self._client.memory
        self.org_id = self._client.org_id
        self.project_id = self._client.project_id
        self.project = SimpleNamespace(update=self.update_project)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self._client.close()

    add = _awaited(MemoryClient.add)
    search = _awaited(MemoryClient.search)
    get_all = _awaited(MemoryClient.get_all)
    get = _awaited(MemoryClient.get)
    history = _awaited(MemoryClient.history)
    update = _awaited(MemoryClient.update)
    batch_update = _awaited(MemoryClient.batch_update)
    feedback = _awaited(MemoryClient.feedback)
    delete = _awaited(MemoryClient.delete)
    batch_delete = _awaited(MemoryClient.batch_delete)
    delete_all = _awaited(MemoryClient.delete_all)
    users = _awaited(MemoryClient.users)
    delete_users = _awaited(MemoryClient.delete_users)
    reset = _awaited(MemoryClient.reset)
    update_project = _awaited(MemoryClient.update_project)
    close = _awaited(MemoryClient.close)
