"""Keeps a key below admin from writing its way out of a sandbox or a quarantine."""

from mnemule import Memory, NotFoundError
from mnemule.node.access.rights import Caller, ForbiddenError


def is_confined(caller: Caller) -> bool:
    return caller.sandboxed and not caller.may("admin")


def editor(caller: Caller) -> Memory:
    """Returns the memory through which a caller edits. An admin is a person, whose edit puts no note in a sandbox."""
    return caller.memory._with_policy(sandbox=False) if caller.may("admin") else caller.memory


def changeable(caller: Caller, memory_id: str, agent_id: str | None) -> str:
    """What a key can't read, it can't rewrite into view, or delete before an operator has seen it."""
    if caller.may("admin"):
        return caller.own(memory_id)
    note = caller.memory.get(caller.own(memory_id), agent_id=agent_id)
    if note is None:
        raise NotFoundError(f"memory with id {memory_id!r:.80} not found")
    if is_confined(caller) and not note.get("sandboxed"):
        raise ForbiddenError("on this server a write key can change only notes that are in a sandbox")
    return memory_id
