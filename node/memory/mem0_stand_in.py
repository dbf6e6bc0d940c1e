"""The modules that take the place of the `mem0` package, for code that imports it itself."""

import sys
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec
from types import SimpleNamespace

from mnemule.crdt.errors import MnemuleError, NotFoundError, UsageError, ValidationError
from mnemule.node.memory.async_memory import AsyncMemory
from mnemule.node.memory.mem0_config import MemoryConfig
from mnemule.node.memory.memory import Memory

MEM0_VERSION = "2.2.1"
_ORIGIN = "mnemule"
_OPTIONS = ("Add", "Search", "GetAll", "DeleteAll", "Update")
# Nothing here raises these, but programs import them in order to catch them.
_UNUSED_ERRORS = (
    *("AuthenticationError", "RateLimitError", "NetworkError", "ConfigurationError", "MemoryQuotaExceededError"),
    *("MemoryCorruptionError", "VectorSearchError", "CacheError", "VectorStoreError", "EmbeddingError", "LLMError"),
    *("DatabaseError", "DependencyError"),
)


def stand_in_for_mem0() -> None:
    """Makes `import mem0` give mnemule's classes in this process, whether or not Mem0 is installed.

    `Memory` and `AsyncMemory` are mnemule's own. `MemoryClient` and `AsyncMemoryClient` use the default store, and
    connect to nothing. Calling this again does nothing.

    Raises: UsageError if Mem0 itself has been imported, since whatever imported it would go on using it.
    """
    if (loaded := sys.modules.get("mem0")) is not None:
        if getattr(loaded.__spec__, "origin", None) == _ORIGIN:
            return
        raise UsageError("mem0 has been imported already; call stand_in_for_mem0() before anything that imports it")
    for name, members in _members().items():
        vars(_module(name)).update(members)


def _members() -> dict[str, dict[str, object]]:
    """Returns what each module holds."""
    # Programs that never stand in are spared loading these.
    from mnemule.node.memory.mem0_async_client import AsyncMemoryClient
    from mnemule.node.memory.mem0_client import MemoryClient

    memories = {"Memory": Memory, "AsyncMemory": AsyncMemory}
    clients = {"MemoryClient": MemoryClient, "AsyncMemoryClient": AsyncMemoryClient}
    errors = {"MemoryError": MnemuleError, "ValidationError": ValidationError, "MemoryNotFoundError": NotFoundError}
    parts = _subclasses(SimpleNamespace, ("VectorStoreConfig", "LlmConfig", "EmbedderConfig", "RerankerConfig"))
    options = _subclasses(SimpleNamespace, (*(f"{call}MemoryOptions" for call in _OPTIONS), "ProjectUpdateOptions"))
    return {
        "mem0": {**memories, **clients, "__version__": MEM0_VERSION},
        "mem0.memory.main": {**memories, "MemoryConfig": MemoryConfig},
        "mem0.client.main": {**clients},
        "mem0.client.types": options,
        "mem0.configs.base": {**parts, "MemoryConfig": MemoryConfig},
        "mem0.vector_stores.configs": {"VectorStoreConfig": parts["VectorStoreConfig"]},
        "mem0.llms.configs": {"LlmConfig": parts["LlmConfig"]},
        "mem0.embeddings.configs": {"EmbedderConfig": parts["EmbedderConfig"]},
        "mem0.exceptions": {**errors, **_subclasses(MnemuleError, _UNUSED_ERRORS)},
    }


def _subclasses(base: type, names: tuple[str, ...]) -> dict[str, object]:
    return {name: type(name, (base,), {}) for name in names}


def _module(name: str) -> object:
    """Returns the module of this name, and makes it and its parents if need be. No file lies behind any of them."""
    if sys.modules.get(name) is None:
        sys.modules[name] = module_from_spec(ModuleSpec(name, None, origin=_ORIGIN, is_package=True))
        parent, _, last = name.rpartition(".")
        if parent:
            setattr(_module(parent), last, sys.modules[name])
    return sys.modules[name]
