"""Long-term memory for AI agents on small offline devices, replicated with no server."""

from typing import TYPE_CHECKING

from mnemule.crdt.errors import (
    DamagedError,
    DiskFullError,
    MnemuleError,
    NotFoundError,
    PeerError,
    RefusedError,
    StorageError,
    UsageError,
    ValidationError,
)
from mnemule.node.base.first_use import names_on_first_use

__all__ = [
    "AsyncMemory",
    "DamagedError",
    "DiskFullError",
    "Memory",
    "MemoryConfig",
    "MnemuleError",
    "NotFoundError",
    "PeerError",
    "RefusedError",
    "StaleVersionError",
    "StorageError",
    "UsageError",
    "ValidationError",
    "stand_in_for_mem0",
    "verify_certificate",
    "verify_proof",
]

# Importing any module of mnemule runs this one first, so it loads nothing until a name is asked for.
if TYPE_CHECKING:
    from mnemule.node.core.versions import StaleVersionError
    from mnemule.node.fleet.certificates import verify_certificate
    from mnemule.node.history.proofs import verify_proof
    from mnemule.node.memory.async_memory import AsyncMemory
    from mnemule.node.memory.mem0_config import MemoryConfig
    from mnemule.node.memory.mem0_stand_in import stand_in_for_mem0
    from mnemule.node.memory.memory import Memory
else:
    __getattr__ = names_on_first_use(
        __name__,
        {
            "StaleVersionError": "mnemule.node.core.versions",
            "verify_certificate": "mnemule.node.fleet.certificates",
            "verify_proof": "mnemule.node.history.proofs",
            "AsyncMemory": "mnemule.node.memory.async_memory",
            "MemoryConfig": "mnemule.node.memory.mem0_config",
            "stand_in_for_mem0": "mnemule.node.memory.mem0_stand_in",
            "Memory": "mnemule.node.memory.memory",
        },
    )


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
