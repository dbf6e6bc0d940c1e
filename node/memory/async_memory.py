"""`AsyncMemory`: every call of `Memory`, run in a worker thread so that the event loop stays free."""

import copy
import functools
import inspect
from collections.abc import Callable, Coroutine, Generator
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, Self, TypeVar

from mnemule.node.base.home import PathLike
from mnemule.node.memory.mem0_config import Config, checked_config
from mnemule.node.memory.memory import Memory
from mnemule.node.memory.note_calls import Messages
from mnemule.node.results import AddResult, Items
from mnemule.transport.endpoint import SyncReport

P = ParamSpec("P")
T = TypeVar("T")


async def _in_thread(call: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
    import anyio.to_thread  # Slow to import, and `Memory` has no need of it.

    return await anyio.to_thread.run_sync(functools.partial(call, *args, **kwargs))


def _awaited(
    method: Callable[Concatenate[Memory, P], T],
) -> "Callable[Concatenate[AsyncMemory, P], Coroutine[Any, Any, T]]":
    @functools.wraps(method)
    async def call(self: "AsyncMemory", /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await _in_thread(method, self.memory, *args, **kwargs)

    return call


class AsyncMemory:
    """Takes `Memory`'s arguments. A call that is cancelled is never half done, but may still be carried out."""

    def __init__(self, path: Any = None, **options: Any) -> None:
        self.memory = Memory(path, **options)

    @classmethod
    def from_config(cls, config_dict: Config) -> Self:
        return cls(config=checked_config(config_dict))

    def __await__(self) -> Generator[Any, None, Self]:
        """Older Mem0 code awaits `from_config`."""
        return self.__aenter__().__await__()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """A plain call, as in Mem0."""
        self.memory.close()

    async def add(self, messages: Messages, *, llm: object = None, **options: Any) -> AddResult:
        """As `Memory.add`. Mem0's `llm` has no effect."""
        return await _in_thread(self.memory.add, messages, **options)

    async def search(self, query: str, **options: Any) -> Items:
        return await _in_thread(self.memory.search, query, **options)

    async def get_all(self, **options: Any) -> Items:
        return await _in_thread(self.memory.get_all, **options)

    async def sync(self, folder: "PathLike | Memory | AsyncMemory | None" = None, **options: Any) -> SyncReport:
        other = folder.memory if isinstance(folder, AsyncMemory) else folder
        return await _in_thread(self.memory.sync, other, **options)

    async def branch(self, name: str) -> Self:
        branch = copy.copy(self)
        branch.memory = await _in_thread(self.memory.branch, name)
        return branch

    def in_project(self, name: str | None) -> Self:
        """A plain call, since it opens nothing."""
        narrowed = copy.copy(self)
        narrowed.memory = self.memory.in_project(name)
        return narrowed

    get = _awaited(Memory.get)
    update = _awaited(Memory.update)
    delete = _awaited(Memory.delete)
    delete_all = _awaited(Memory.delete_all)
    history = _awaited(Memory.history)
    reset = _awaited(Memory.reset)

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Callable[..., Coroutine[Any, Any, Any]]: ...


def _mirror_the_rest() -> None:
    """So that the two classes can't drift apart."""
    for name, method in inspect.getmembers(Memory, inspect.isfunction):
        if not name.startswith("_") and not hasattr(AsyncMemory, name):
            setattr(AsyncMemory, name, _awaited(method))


_mirror_the_rest()
