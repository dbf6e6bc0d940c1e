"""What a caller may do, and to whose notes. The MCP tools and the REST routes both go through here."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, TypedDict, get_args

from mnemule import Memory, NotFoundError, StaleVersionError, UsageError
from mnemule.node.base import arguments
from mnemule.node.core import circles
from mnemule.node.core.lookup import check_erasable, not_found
from mnemule.node.notes import duplicates
from mnemule.node.results import Conflict, Erased, ScopeCount

Role = Literal["read", "write", "admin"]
ROLES: tuple[Role, ...] = get_args(Role)
# Only an agent's notes are sandboxed, so under a sandbox every MCP caller is one.
DEFAULT_AGENT = "mcp"
EVERY_PROJECT = "*"


class ForbiddenError(UsageError):
    """The caller's role, or its tie to one user, rules this out."""


class Scope(TypedDict):
    user_id: str | None
    agent_id: str | None
    run_id: str | None


@dataclass(frozen=True)
class Caller:
    memory: Memory
    role: Role
    tied_to: str | None = None  # The one user whose notes it can reach.
    agent_id: str | None = None
    home_project: str | None = None  # Where it works unless a call names another project.
    # Makes an agent's sandbox this caller's, or raises ForbiddenError. None for a caller that may write to any.
    claim_sandbox: Callable[[str], None] | None = None

    @property
    def sandboxed(self) -> bool:
        return self.memory._node.policy.sandbox

    @property
    def agent(self) -> str | None:
        """The agent as whom an MCP caller writes, and whose sandbox it sees."""
        return self.agent_id or (DEFAULT_AGENT if self.sandboxed else None)

    def as_model(self) -> "Caller":
        """Returns this caller on the terms for a model: it stores no secret, and can't read what was deleted."""
        return replace(self, memory=self.memory._with_policy(redacts_secrets=True, sees_deleted=False))

    def writing_as(self, agent_id: str | None) -> "Caller":
        """Returns this caller with that agent's sandbox open to it. Raises ForbiddenError if it may not write there."""
        owned = self.memory._node.policy.sandboxes
        if not self.sandboxed or owned is None or self.claim_sandbox is None:
            return self
        if (agent := arguments.scope_id(agent_id, "agent_id")) is None:
            raise ForbiddenError("this server sandboxes what a write key writes: give an agent_id")
        if agent in owned:
            return self
        self.claim_sandbox(agent)
        return replace(self, memory=self.memory._with_policy(sandboxes=owned | {agent}))

    def in_circle(self, name: str | None) -> "Caller":
        """Returns this caller narrowed to a circle. One that is kept to a circle already can't leave it."""
        if name is None:
            return self
        kept_to = circles.name_of(self.memory._node)
        if kept_to not in (None, circles.normal_name(name)):
            raise ForbiddenError(f"you are kept to the circle {kept_to!r}")
        return replace(self, memory=self.memory.in_circle(name))

    def in_project(self, name: str | None) -> Memory:
        """Returns the memory as a call that names this project sees it. A caller that is tied to one can't leave it."""
        if self.home_project is not None and name in (None, self.home_project):
            return self.memory._with_policy(home_project=self.home_project)
        if name in (None, EVERY_PROJECT):
            return self.memory
        narrowed = self.memory.in_project(name)
        sight = self.memory._node.sight()
        if not sight.reaches(narrowed._node.policy.project):
            raise ForbiddenError(f"you are tied to the project {sight.project!r}")
        return narrowed

    def may(self, role: Role, whole_store: bool = False) -> bool:
        return ROLES.index(self.role) >= ROLES.index(role) and not (whole_store and self.tied_to is not None)

    def require(self, role: Role, whole_store: bool = False) -> None:
        if not self.may(role):
            raise ForbiddenError(f"this needs the {role} role, and yours is {self.role}")
        if not self.may(role, whole_store):
            raise ForbiddenError(f"this concerns every user, and you are tied to {self.tied_to!r}")

    def scope(self, user_id: str | None, agent_id: str | None = None, run_id: str | None = None) -> Scope:
        """Returns a call's scope. A tied caller's always names its user, so the rest can only narrow it."""
        if self.tied_to is not None and user_id is not None and user_id.strip() != self.tied_to:
            raise ForbiddenError(f"you are tied to the user {self.tied_to!r}")
        return Scope(user_id=self.tied_to or user_id, agent_id=agent_id, run_id=run_id)

    def reaches(self, item_id: str) -> bool:
        try:
            return self.tied_to is None or self.memory.owner(item_id).get("user_id") == self.tied_to
        except NotFoundError:
            return False

    def own(self, item_id: str) -> str:
        """Returns the id, or raises NotFoundError if it is another user's, just as if it didn't exist."""
        if not self.reaches(item_id):
            raise not_found(item_id)
        return item_id

    def complete(self, prefix: str) -> str:
        """Returns the full id of one of the caller's own notes or facts, from its first characters."""
        if self.tied_to is None:
            return self.memory.complete_id(prefix)
        try:
            return self.own(self.memory.complete_id(prefix))
        except UsageError:
            # Neither the full id nor the number of ids that start alike is this caller's to know.
            raise not_found(prefix) from None

    def changeable(self, prefix: str) -> str:
        """Returns the full id of a note that an agent may change: one that it can read, and in its sandbox if any."""
        note = self.memory.get(self.complete(prefix), agent_id=self.agent)
        if note is None:
            raise not_found(prefix)
        if self.sandboxed and not note.get("sandboxed"):
            raise ForbiddenError("you are in a sandbox, and can change only your own notes in it")
        return note["id"]

    def forget(self, prefix: str) -> int:
        """Deletes a note with its copies and what derives from it, and returns how many notes went."""
        return duplicates.delete_with_copies(self.memory._node, self.changeable(prefix), self.agent)

    def users(self) -> list[ScopeCount]:
        counts = self.memory.users()
        if self.tied_to is None:
            return counts
        return [ScopeCount(user_id=self.tied_to, notes=sum(c["notes"] for c in counts if c["user_id"] == self.tied_to))]

    def erase(
        self, prefixes: Sequence[str] | None, user_id: str | None, dry_run: bool, if_version: str | None = None
    ) -> Erased:
        if user_id is not None:
            user_id = self.scope(user_id)["user_id"]
        for prefix in prefixes or ():
            check_erasable(prefix)
        ids = None if prefixes is None else [self.complete(prefix) for prefix in prefixes]
        return self.memory.erase(ids, user_id=user_id, dry_run=dry_run, if_version=if_version)

    def conflicts(self, project: str | None = None) -> list[Conflict]:
        return [conflict for conflict in self.in_project(project).conflicts() if self.reaches(conflict["id"])]

    def settle(self, item_id: str, field: str, value: Any, if_version: str | None = None) -> str | None:
        """Writes `value` over all the values of a conflict.

        For one between facts, it returns the id of the note that settles it. Deleting that note undoes the choice.
        """
        conflict = next((c for c in self.conflicts(EVERY_PROJECT) if (c["id"], c["field"]) == (item_id, field)), None)
        if conflict is None and if_version is not None:
            raise StaleVersionError(
                "the conflict has changed or was settled since it was read; list the conflicts again"
            )
        if conflict is None:
            raise NotFoundError(f"no conflict over {field!r:.80} of {item_id!r:.80}; it may have been settled")
        if "subject" in conflict:
            memory = self.memory.in_project(conflict.get("project"))
            return memory.settle_fact(item_id, value, if_version=if_version)["note_id"]
        if field == "memory":
            self.memory.update(item_id, text=value, if_version=if_version)
        elif field == "expiration_date":
            self.memory.update(item_id, expiration_date=value, if_version=if_version)
        else:
            self.memory.update(item_id, metadata={field.removeprefix("metadata."): value}, if_version=if_version)
        return None
