"""Keeps a key below admin from writing its way out of a sandbox or a quarantine."""

from mnemule import Memory
from mnemule.node.access.rights import Caller, ForbiddenError
from mnemule.node.base.arguments import scope_id
from mnemule.node.core.lookup import find, not_found


def is_confined(caller: Caller) -> bool:
    return caller.sandboxed and not caller.may("admin")


def editor(caller: Caller) -> Memory:
    """Returns the memory through which a caller edits. An admin is a person, whose edit puts no note in a sandbox."""
    return caller.memory._with_policy(sandbox=False) if caller.may("admin") else caller.memory


def changeable(caller: Caller, memory_id: str, agent_id: str | None) -> str:
    """Returns the id if the key may change that note. It may not rewrite, delete or restore one that it can't read."""
    caller.own(memory_id)
    if caller.may("admin"):
        return memory_id
    node = caller.memory._node
    with node.store.read() as views:
        note = find(views, memory_id, node.sight(scope_id(agent_id, "agent_id")))
    if note is None:
        raise not_found(memory_id)
    if is_confined(caller) and not note.sandboxed:
        raise ForbiddenError("on this server a write key can change only notes that are in a sandbox")
    return memory_id
