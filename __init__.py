"""Long-term memory for AI agents on small offline devices, replicated with no server."""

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
from mnemule.node.core.versions import StaleVersionError
from mnemule.node.fleet.certificates import verify_certificate
from mnemule.node.history.proofs import verify_proof
from mnemule.node.memory.async_memory import AsyncMemory
from mnemule.node.memory.mem0_config import MemoryConfig
from mnemule.node.memory.mem0_stand_in import stand_in_for_mem0
from mnemule.node.memory.memory import Memory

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
