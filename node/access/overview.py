"""The users and counts that the console shows beside every view, as far as a caller may know them."""

from typing import TypedDict

from mnemule.node.access.rights import Caller
from mnemule.node.notes.census import census


class UserCounts(TypedDict):
    user_id: str
    notes: int
    deleted: int


class Overview(TypedDict):
    users: list[UserCounts]
    notes: int  # Of every user, and of agents that name none.
    deleted: int
    conflicts: int
    held: int | None  # None below the admin role.
    awaiting_admin: int  # A managed fleet's erasure requests and held changes, if this caller can answer them.


def overview(caller: Caller) -> Overview:
    """Returns the overview. An admin is shown every user who has any text left to erase."""
    is_admin = caller.may("admin")
    by_user = {user: counts for user, counts in census(caller.memory._node).items() if caller.tied_to in (None, user)}
    users = [
        UserCounts(user_id=user, notes=counts["present"], deleted=counts["deleted"])
        for user, counts in by_user.items()
        if user is not None and (is_admin or counts["present"] or counts["deleted"])
    ]
    return Overview(
        users=sorted(users, key=lambda user: user["user_id"]),
        notes=sum(counts["present"] for counts in by_user.values()),
        deleted=sum(counts["deleted"] for counts in by_user.values()),
        conflicts=len(caller.conflicts()),
        held=sum(counts["held"] for counts in by_user.values()) if is_admin else None,
        awaiting_admin=_awaiting_admin(caller),
    )


def _awaiting_admin(caller: Caller) -> int:
    memory = caller.memory
    if not caller.may("admin", whole_store=True) or all(circle["role"] != "admin" for circle in memory.circles()):
        return 0
    return len({request["id"] for request in memory.erasure_requests()}) + len(memory.held_changes())
