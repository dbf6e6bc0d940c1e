"""Which API key an agent's sandbox belongs to.

An agent id is only a word in a request, so a key below admin has to own the sandbox that it names. It owns the one
that has its own name, and those to which it was the first to write.
"""

from functools import partial

from mnemule import Memory
from mnemule.node.access.rights import Caller, ForbiddenError
from mnemule.node.server.keys import ApiKey, KeyFile


def caller_for(memory: Memory, keys: KeyFile, key: ApiKey) -> Caller:
    """Returns the caller behind a request. Unless it is an admin, it sees no sandbox but its own."""
    memory = memory._with_policy(api_key=key.name)
    if key.role == "admin":
        return Caller(memory, key.role, key.user_id)
    owned = set(key.sandboxes)
    if not any(key.agent_id in rival.sandboxes for rival in _rivals(keys.read(), key)):
        owned.add(key.agent_id)
    narrowed = memory._with_policy(sandboxes=frozenset(owned))
    return Caller(narrowed, key.role, key.user_id, claim_sandbox=partial(_claim, memory, keys, key))


def _claim(memory: Memory, keys: KeyFile, key: ApiKey, agent_id: str) -> None:
    """Gives the key this agent's sandbox, or raises ForbiddenError if it is someone else's."""
    with keys.editing() as every_key:
        place = next((at for at, each in enumerate(every_key) if each.sha256 == key.sha256), None)
        if place is None:
            raise ForbiddenError("this API key has been removed")
        if agent_id in every_key[place].sandboxes:
            return  # Another request with this key came first.
        is_taken = any(agent_id in (rival.agent_id, *rival.sandboxes) for rival in _rivals(every_key, key))
        # Notes that wait there came from another node, a local program or a key that has been revoked.
        if is_taken or memory.in_project(None).sandboxed(user_id=key.user_id, agent_id=agent_id, limit=1):
            raise ForbiddenError(f"the sandbox of the agent {agent_id!r:.80} is not this key's; use another agent_id")
        every_key[place] = every_key[place].with_sandbox(agent_id)


def _rivals(every_key: list[ApiKey], key: ApiKey) -> list[ApiKey]:
    """Returns the other keys in use that can reach some of the same notes."""
    others = (each for each in every_key if each.sha256 != key.sha256 and not each.revoked_at)
    return [each for each in others if each.overlaps(key.user_id)]
