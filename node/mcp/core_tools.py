"""The ten tools that every client gets."""

import heapq
from collections.abc import Callable
from functools import partial
from typing import Annotated, Any, Literal

from pydantic import Field

from mnemule.crdt.sight import Sight
from mnemule.node.access.preferences import is_personal
from mnemule.node.access.rights import EVERY_PROJECT, Caller, Scope
from mnemule.node.mcp.tool import Answer, NoteId, ProjectTool, Time, Tool, brief_fact, brief_note, listed, with_verdict
from mnemule.node.results import Item, Items

RESULTS_MAX_COUNT = 200
CONTEXT_MAX_TOKENS = 50_000
QUOTE_QUERY_MAX_CHARS = 1000
ELSEWHERE_HINT = f'Nothing in this project bears on this. Notes of other projects may: give project "{EVERY_PROJECT}".'
QUOTED_HINT = "These notes hold the same words. If the user meant them too, forget them and remember what should stay."

Kind = Literal["fact", "preference", "decision", "task", "event", "procedure", "note"]
Importance = Annotated[int, Field(ge=1, le=5)]
Limit = Annotated[int, Field(ge=1, le=RESULTS_MAX_COUNT, description="At most this many.")]


class LabelTool(Tool):
    kind: Kind | None = Field(None, description="What sort of note it is.")
    tags: list[str] | None = Field(None, description="A few short topics to filter by.")
    importance: Importance | None = Field(None, description="From 1, a detail, to 5, never to be missed.")

    def labels(self) -> dict[str, Any]:
        return self.model_dump(include=set(LabelTool.model_fields), exclude_none=True)


class FilterTool(ProjectTool):
    kind: Kind | None = Field(None, description="Only notes of this kind.")
    tags: list[str] | None = Field(None, description="Only notes with all of these tags.")
    min_importance: Importance | None = Field(None, description="Only notes rated at least this.")

    def filters(self) -> dict[str, Any] | None:
        wanted = [("kind", self.kind), *(("tags", tag) for tag in self.tags or ())]
        conditions: list[Any] = [{key: {"eq": value}} for key, value in wanted if value]
        if self.min_importance:
            conditions.append({"importance": {"gte": self.min_importance}})
        return {"AND": conditions} if conditions else None

    def scopes(self, caller: Caller) -> list[Scope]:
        """Returns the scopes to read. The caller's sandbox takes a second read, which names its agent."""
        everything, own = self.scope(caller), self.own_scope(caller)
        is_held = caller.agent and self.memory(caller).sandboxed(user_id=own["user_id"], agent_id=caller.agent, limit=1)
        return [everything, own] if is_held else [everything]

    def gathered(self, caller: Caller, read: Callable[[Scope], Items], order: Callable[[Item], Any]) -> list[Item]:
        shared, *own = (read(scope)["results"] for scope in self.scopes(caller))
        held = [note for notes in own for note in notes if note.get("sandboxed")]
        return list(heapq.merge(shared, held, key=order, reverse=True))

    def matches_elsewhere(self, caller: Caller, query: str, as_of: str | None = None) -> bool:
        """Whether a query that found nothing here would in another project, as it does once a folder has been moved."""
        if caller.home_project is None or self.project is not None:
            return False
        found = caller.memory.search(query, **self.scope(caller), filters=self.filters(), as_of=as_of, limit=1)
        at_home = Sight(home_project=caller.home_project)
        return not all(at_home.reads(note.get("project")) for note in found["results"])


class Remember(ProjectTool, LabelTool):
    """Keep something for later conversations: a fact, a preference, a decision, a task. Keep the user's own words:
    quote them, with their names, numbers and terms, and don't summarise or translate, because a note is found
    later by the words in it. If something has changed, remember the new state; the old one is then marked as
    superseded. A preference is kept for all projects. Passwords and keys are not stored."""

    name, title, role = "remember", "Remember", "write"

    text: str = Field(pattern=r"\S", description="The user's own words. Add just what they need to stand alone.")

    def run(self, caller: Caller) -> Answer:
        memory = caller.memory if self._holds_everywhere(caller) else self.memory(caller)
        added = memory.add(self.text, **self.own_scope(caller), **self.labels())["results"]
        shown = [{key: value for key, value in note.items() if key in ("id", "event", "sandboxed")} for note in added]
        return with_verdict({"results": shown}, next((note.get("reason") for note in added), None))

    def _holds_everywhere(self, caller: Caller) -> bool:
        """Whether the note belongs outside the project at hand. Models often leave `kind` out, so words count too."""
        if caller.home_project is None or self.project is not None:
            return False
        if self.kind in (None, "fact"):
            return is_personal(caller.memory._node, self.text, self.scope(caller)["user_id"] or "")
        return self.kind == "preference"


class Recall(FilterTool):
    """Search long-term memory, best match first. Use it before you answer anything that may depend on what the
    user has said before. A note marked `superseded` has been overtaken by a later one. No results means that
    nothing bears on the query."""

    name, title = "recall", "Recall"

    query: str = Field(description="A question or some keywords, in the words that the user would use.")
    limit: Limit = 10
    as_of: Time = Field(None, description="Only what had been said by this date (YYYY-MM-DD) or ISO 8601 time.")

    def run(self, caller: Caller) -> Answer:
        search = partial(self.memory(caller).search, filters=self.filters(), limit=self.limit + 1, as_of=self.as_of)
        found = self.gathered(caller, lambda scope: search(self.query, **scope), lambda note: note["score"])
        if not found and self.matches_elsewhere(caller, self.query, self.as_of):
            return {"results": [], "hint": ELSEWHERE_HINT}
        return listed(map(brief_note, found[: self.limit]), has_more=len(found) > self.limit)


class Context(FilterTool):
    """Get a briefing on a topic within a token budget: the current facts, then the notes that bear on it, each
    with its date and short id. Use it at the start of a task; use `recall` to look up one thing."""

    name, title = "context", "Get context"

    query: str = Field(description="The task or topic at hand.")
    max_tokens: int = Field(2500, ge=1, le=CONTEXT_MAX_TOKENS, description="The briefing's budget.")

    def run(self, caller: Caller) -> Answer:
        scopes = self.scopes(caller)
        context = partial(
            self.memory(caller).context, filters=self.filters(), max_tokens=self.max_tokens // len(scopes)
        )
        briefing = "\n".join(filter(None, (context(self.query, **scope) for scope in scopes)))
        if briefing:
            return briefing
        return ELSEWHERE_HINT if self.matches_elsewhere(caller, self.query) else "Nothing in memory bears on this."


class ListNotes(FilterTool):
    """List notes, the last written first. Use it to review what is stored, or to get all notes of one kind or tag,
    such as a project's tasks. `next_offset` is there while there are more."""

    name, title = "list", "List notes"

    limit: Limit = 20
    offset: int = Field(0, ge=0, description="Skip this many.")

    def run(self, caller: Caller) -> Answer:
        end = self.offset + self.limit
        listing = partial(self.memory(caller).get_all, filters=self.filters(), limit=end + 1)
        notes = self.gathered(caller, lambda scope: listing(**scope), lambda note: note["created_at"])
        more = {"has_more": True, "next_offset": end} if len(notes) > end else {}
        return {"results": list(map(brief_note, notes[self.offset : end])), **more}


class Update(LabelTool):
    """Correct a note that was wrong, or change its labels. The old version stays in its history. If the note was
    right and things have since changed, use `remember` instead, so that the timeline stays true."""

    name, title, role, destructive = "update", "Update a note", "write", True

    id: NoteId
    text: str | None = Field(None, description="The whole new text.")

    def run(self, caller: Caller) -> Answer:
        updated = caller.memory.update(caller.changeable(self.id), self.text, self.labels() or None)
        return with_verdict({"message": updated["message"]}, updated.get("reason"))


class Forget(Tool):
    """Delete a note when the user asks for that. No tool shows it again, on any node, but the user can still see
    its history. To remove the text for good, they can run `mnemule erase ID`."""

    name, title, role, destructive = "forget", "Forget a note", "write", True

    id: NoteId

    def run(self, caller: Caller) -> Answer:
        note = caller.memory.get(caller.changeable(self.id), agent_id=caller.agent)
        answer = {"message": "Memory deleted successfully!", "deleted": caller.forget(self.id)}
        if note and (others := _quoting(caller, note)):
            return {**answer, "also_said_in": others, "hint": QUOTED_HINT}
        return answer


def _quoting(caller: Caller, note: Item) -> list[str]:
    """Returns the ids of the user's notes that hold this one's words, such as a turn that a hook stored."""
    words = note["memory"].casefold().strip(" .!\n")
    if not words.strip() or "user_id" not in note:
        return []
    memory = caller.memory._with_policy(home_project=note.get("project"))
    found = memory.search(words.strip()[:QUOTE_QUERY_MAX_CHARS], user_id=note["user_id"], limit=RESULTS_MAX_COUNT)
    return [other["id"] for other in found["results"] if words in other["memory"].casefold()]


class About(ProjectTool):
    """Get all that is known about one person, place or thing: its current facts, its past and planned ones, the
    facts that mention it, what it depends on, what needs it, and the notes behind them."""

    name, title = "about", "About an entity"

    entity: str = Field(description='Its name, such as "pump 3" or "Ada".')

    def run(self, caller: Caller) -> Answer:
        found = self.memory(caller).about(self.entity, **self.scope(caller))
        return {
            "entity": found["entity"],
            "facts": list(map(brief_fact, found["facts"])),
            "mentions": list(map(brief_fact, found["mentions"])),
            "history": list(map(brief_fact, found["history"])),
            "depends_on": [{**link, "fact": brief_fact(link["fact"])} for link in found["depends_on"]],
            "needed_by": [{**link, "fact": brief_fact(link["fact"])} for link in found["needed_by"]],
            "notes": list(map(brief_note, found["notes"])),
            **({"has_more": True} if found.get("has_more") else {}),
        }


class Timeline(ProjectTool):
    """See what happened when, oldest first: events, and facts that began, ended or are planned. Use it for
    questions about order, about duration, or about what changed."""

    name, title = "timeline", "Timeline"

    subject: str | None = Field(None, description="Only this person, place or thing.")
    since: Time = None
    until: Time = None
    limit: Limit = Field(50, description="At most this many, the latest ones.")

    def run(self, caller: Caller) -> Answer:
        moments = self.memory(caller).timeline(
            **self.scope(caller), subject=self.subject, since=self.since, until=self.until
        )
        shown = [{**moment, "fact": brief_fact(moment["fact"])} for moment in moments[-self.limit :]]
        return {**listed(shown, has_more=len(moments) > len(shown)), "earlier_left_out": len(moments) - len(shown)}


class History(Tool):
    """Check where a note or a fact came from: every version of the note, in full, and an audit with the words that
    it rests on, the node that wrote it, and whether its signature holds."""

    name, title = "history", "History and audit"

    id: str = Field(description="A note's or a fact's id. Its first 8 characters are enough.")

    def run(self, caller: Caller) -> Answer:
        audit = caller.memory.audit(caller.complete(self.id), agent_id=caller.agent)
        return {"history": caller.memory.history(audit["note"]["id"], agent_id=caller.agent), "audit": audit}


class Status(Tool):
    """Check on the memory itself: how many notes and conflicts it has, which other nodes are behind, and any
    warnings. Use it when the user asks whether memory works or is in sync."""

    name, title = "status", "Status"

    def run(self, caller: Caller) -> Answer:
        if caller.tied_to is None:
            return caller.memory.status()
        return {**caller.users()[0], "conflicts": len(caller.conflicts(EVERY_PROJECT))}


TOOLS: tuple[type[Tool], ...] = (Remember, Recall, Context, ListNotes, Update, Forget, About, Timeline, History, Status)
