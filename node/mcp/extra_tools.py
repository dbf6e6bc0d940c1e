"""The further sets of tools, which `--tools` turns on."""

from collections.abc import Mapping
from typing import Any

from pydantic import Field

from mnemule import UsageError
from mnemule.node.access.rights import Caller
from mnemule.node.mcp import experience_tools
from mnemule.node.mcp.arguments import Limit, NoteId, Texts, Time
from mnemule.node.mcp.tool import Answer, PagedTool, ProjectTool, Tool, brief_fact, listed


class Facts(ProjectTool, PagedTool):
    """Look up facts as subject, relation and value, each with the time it held and the note it came from. They are
    the current ones unless you ask for another time or for the history."""

    name, title = "facts", "Look up facts"

    subject: str | None = Field(None, description="Only about this person, place or thing.")
    relation: str | None = Field(None, description="Only this relation, such as located_in or works_at.")
    as_of: Time = Field(None, description="What held on this date (YYYY-MM-DD) or at this ISO 8601 time.")
    known_at: Time = Field(None, description="Going only by what had been recorded by this date or time.")
    history: bool = Field(False, description="Include retired and planned facts.")
    limit: Limit = 100

    def run(self, caller: Caller) -> Answer:
        facts = self.memory(caller).facts(
            **self.scope(caller), **self.model_dump(exclude={"user_id", "project", "limit", "offset"})
        )
        left_out = len(facts[self.offset + self.limit :])
        return {**self.paged(list(map(brief_fact, facts)), self.limit), "left_out": left_out}

    def page(self, answer: Mapping[str, Any], count: int) -> Mapping[str, Any]:
        return {**super().page(answer, count), "left_out": answer["left_out"] + len(answer["results"][count:])}


class AssertFact(ProjectTool):
    """State a fact outright, when it was not drawn from a note by itself. For a relation that has one value at a
    time, such as located_in, it retires the old value."""

    name, title, role = "assert_fact", "State a fact", "write"

    subject: str = Field(description='Such as "pump 3".')
    relation: str = Field(description="Such as located_in.")
    value: str = Field(description='Such as "bay 2".')
    valid_from: Time = Field(None, description="Since when it holds (YYYY-MM-DD or ISO 8601), if not from now.")

    def run(self, caller: Caller) -> Answer:
        stated = self.model_dump(exclude={"user_id", "project"})
        return brief_fact(self.memory(caller).assert_fact(**self.own_scope(caller), **stated))


class RetractFact(Tool):
    """End a fact from now on. Its note and its history stay. If it was never true, `forget` its note instead."""

    name, title, role, destructive = "retract_fact", "Retract a fact", "write", True
    in_sandbox = False

    id: str = Field(description="The fact's id.")

    def run(self, caller: Caller) -> Answer:
        return caller.memory.retract_fact(caller.complete(self.id), agent_id=caller.agent)


class Rules(PagedTool):
    """List the rules by which new facts are derived from known ones."""

    name, title, whole_store = "rules", "List rules", True

    def run(self, caller: Caller) -> Answer:
        rules = caller.memory.rules()
        return self.paged(rules, len(rules))


class AddRule(Tool):
    """Add a rule that derives new facts from known ones. It applies to every user, on every node."""

    name, title, role, whole_store = "add_rule", "Add a rule", "admin", True
    in_sandbox = False

    text: str = Field(description="In Datalog, such as: needs(X, Z) :- uses(X, Y), powered_by(Y, Z).")

    def run(self, caller: Caller) -> Answer:
        return caller.memory.add_rule(self.text)


class Conflicts(PagedTool):
    """List values that two nodes wrote without knowing of each other. The winner is in use, and the losers are
    kept. Ask the user which is right, then call `resolve_conflict`."""

    name, title = "conflicts", "List conflicts"

    def run(self, caller: Caller) -> Answer:
        conflicts = caller.conflicts()
        return self.paged(conflicts, len(conflicts))


class ResolveConflict(Tool):
    """Settle a conflict by writing one value over all of its values, on every node."""

    name, title, role, destructive = "resolve_conflict", "Resolve a conflict", "write", True
    in_sandbox = False

    id: str = Field(description="The conflict's `id`, in full.")
    field: str = Field(description="The conflict's `field`.")
    value: Any = Field(description="The winner, one of the losers, or a new value.")

    def run(self, caller: Caller) -> Answer:
        caller.settle(self.id, self.field, self.value)
        return {"message": "Conflict settled."}


class Log(Tool):
    """List the latest changes to the memory, with the node that made each."""

    name, title = "log", "Latest changes"
    how_to_get_more = "The user can see all with `mnemule log`."

    limit: Limit = 20

    def run(self, caller: Caller) -> Answer:
        changes = caller.in_project(None).log(user_id=caller.tied_to, limit=self.limit)
        return listed(changes, changes.has_more)


class Blame(Tool):
    """See which node wrote each line and each field of a note, and when."""

    name, title = "blame", "Who wrote this"
    how_to_get_more = "The user can see all with `mnemule blame ID`."

    id: NoteId

    def run(self, caller: Caller) -> Answer:
        return {"blame": caller.memory.blame(caller.complete(self.id), agent_id=caller.agent)}


class Prove(Tool):
    """Get a proof, which can be checked without this store, that a note or a fact is in its log."""

    name, title = "prove", "Prove"
    is_indivisible, how_to_get_more = True, "The user can get the proof with `mnemule prove ID`."

    id: str = Field(description="A note's or a fact's id.")

    def run(self, caller: Caller) -> Answer:
        return {"proof": caller.memory.prove(caller.complete(self.id), agent_id=caller.agent)}


class Erase(Tool):
    """Remove a note's text and its history for good, from every node. This can't be undone: use it only when the
    user has asked for exactly that, and `forget` otherwise."""

    name, title, role, destructive = "erase", "Erase for good", "admin", True
    in_sandbox = False

    id: str | None = Field(None, description="The note's id, or at least its first 8 characters.")
    ids: Texts = Field(None, description="Several notes' ids. Either all of them go, or none.")
    dry_run: bool = Field(False, description="Only count the notes that would go, with those that derive from them.")

    def run(self, caller: Caller) -> Answer:
        prefixes = [*([] if self.id is None else [self.id]), *(self.ids or ())]
        if not prefixes:
            raise UsageError("say which notes to erase: give id or ids")
        return {**caller.erase(prefixes, None, self.dry_run), "dry_run": self.dry_run}


SETS: dict[str, tuple[type[Tool], ...]] = {
    "facts": (Facts, AssertFact, RetractFact, Rules, AddRule),
    "fleet": (Conflicts, ResolveConflict, Log, Blame, Prove),
    "experience": experience_tools.TOOLS,
    "erase": (Erase,),
}
