"""Finding an erasure of a managed fleet by the start of its id."""

from mnemule.crdt.errors import NotFoundError, UsageError, quoted
from mnemule.node.core.items import id_text
from mnemule.node.core.node import Node
from mnemule.node.fleet import erasure_requests
from mnemule.trace.views import erasures
from mnemule.trace.views.op_force import roster_in


def complete_erasure_id(node: Node, prefix: str) -> str:
    """Returns the full id of the one erasure, carried out or still requested, that starts like this."""
    digits = prefix.strip().lower().replace("-", "")
    with node.store.read() as views:
        roster, _ = roster_in(views)
        parts = [*erasure_requests.pending(views, roster), *erasures.carried_out(views)]
    found = {erasure_id for erasure_id, _ in parts if digits and erasure_id.hex().startswith(digits)}
    if len(found) > 1:
        raise UsageError(f"the ids of {len(found)} erasures start with {quoted(prefix)}; give more of it")
    if not found:
        raise NotFoundError(f"no erasure, and no request that awaits an answer, has an id like {quoted(prefix)}")
    return id_text(found.pop())
