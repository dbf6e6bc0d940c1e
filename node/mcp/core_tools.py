"""The ten tools that every client gets. Those that search are in `search_tools.py`."""

import bisect
from collections.abc import Mapping
from functools import partial
from typing import Any

from pydantic import Field

from mnemule.node.access.preferences import is_personal
from mnemule.node.access.rights import EVERY_PROJECT, Caller
from mnemule.node.base.arguments import required_scope
from mnemule.node.base.times import parse_ms
from mnemule.node.base.wording import excerpt
from mnemule.node.facts.knowledge import Knowledge
from mnemule.node.facts.latest_moments import LatestMoments, latest_moments
from mnemule.node.facts.listings import Wanted
from mnemule.node.mcp import replies
from mnemule.node.mcp.arguments import RESULTS_MAX_COUNT, Importance, Kind, Limit, NoteId, Texts, Time
from mnemule.node.mcp.search_tools import Context, ListNotes, Recall
from mnemule.node.mcp.tool import Answer, ProjectTool, Tool, brief_fact, brief_note, listed, with_verdict
from mnemule.node.results import Item
from mnemule.node.search.changes import may_replace

QUOTE_QUERY_MAX_CHARS = 1000
REPLACEABLE_MAX_COUNT = 3
QUOTED_HINT = "These notes hold the same words. If the user meant them too, forget them and remember what should stay."
REPLACE_HINT = "If this makes any of `may_replace` untrue, make the same call again with their ids as `replaces`."


class LabelTool(Tool):
    kind: Kind | None = Field(None, description="What sort of note it is.")
    tags: Texts = Field(None, description="A few short topics to filter by.")
    importance: Importance | None = Field(None, description="From 1, a detail, to 5, never to be missed.")

    def labels(self) -> dict[str, Any]:
        return self.model_dump(include=set(LabelTool.model_fields), exclude_none=True)


class Remember(ProjectTool, LabelTool):
    """Keep something for later conversations: a fact, a preference, a decision, a task. Keep the user's own words:
    quote them, with their names, numbers and terms, and don't summarise or translate, because a note is found
    later by the words in it. If something has changed, remember the new state, and name the old note in `replaces`.
    The answer lists older notes that it may replace. A preference is kept for all projects. Passwords and keys are
    not stored."""

    name, title, role = "remember", "Remember", "write"

    text: str = Field(pattern=r"\S", description="The user's own words. Add just what they need to stand alone.")
    replaces: Texts = Field(None, description="The ids of older notes that no longer hold because of this one.")

    def run(self, caller: Caller) -> Answer:
        memory = caller.memory if self._holds_everywhere(caller) else self.memory(caller)
        replaced = list(map(caller.complete, self.replaces or ()))
        added = memory.add(self.text, **self.own_scope(caller), **self.labels(), replaces=replaced)["results"]
        shown = [{key: value for key, value in note.items() if key in ("id", "event", "sandboxed")} for note in added]
        answer: dict[str, Any] = {"results": shown}
        if replaced:
            answer["replaced"] = replaced
        elif added and added[0]["event"] == "ADD" and (older := self._replaceable(caller, added[0]["id"])):
            answer |= {"may_replace": older, "hint": REPLACE_HINT}
        return with_verdict(answer, next((note.get("reason") for note in added), None))

    def _replaceable(self, caller: Caller, note_id: str) -> list[dict[str, Any]]:
        """Returns the older notes that a new one may replace. A stored turn is only what led to it, and is left out."""
        older = may_replace(self.memory(caller)._node, note_id, limit=3 * REPLACEABLE_MAX_COUNT)
        kept = [note for note in older if (note["metadata"] or {}).get("source") != "claude-code"]
        return [
            {"id": note["id"], "memory": excerpt(note["memory"]), "created_at": note["created_at"]}
            for note in kept[:REPLACEABLE_MAX_COUNT]
        ]

    def _holds_everywhere(self, caller: Caller) -> bool:
        """Whether the note belongs outside the project at hand. Models often leave `kind` out, so words count too."""
        if caller.home_project is None or self.project is not None:
            return False
        if self.kind in (None, "fact"):
            return is_personal(caller.memory._node, self.text, self.scope(caller)["user_id"] or "")
        return self.kind == "preference"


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
    how_to_get_more = "`timeline` and `recall` give the rest."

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
    how_to_get_more = "For earlier entries, call again with the first one's time as `until`."

    subject: str | None = Field(None, description="Only this person, place or thing.")
    since: Time = None
    until: Time = None
    limit: Limit = Field(50, description="At most this many, the latest ones.")

    def run(self, caller: Caller) -> Answer:
        moments, left_out = self._of_everything(caller) if self.subject is None else self._of_the_subject(caller)
        shown = [{**moment, "fact": brief_fact(moment["fact"])} for moment in moments]
        return {**listed(shown, has_more=left_out > 0), "earlier_left_out": left_out}

    def _of_the_subject(self, caller: Caller) -> LatestMoments:
        moments = self.memory(caller).timeline(
            **self.scope(caller), subject=self.subject, since=self.since, until=self.until
        )
        return LatestMoments(moments[-self.limit :], len(moments[: -self.limit]))

    def _of_everything(self, caller: Caller) -> LatestMoments:
        node, scope = self.memory(caller)._node, required_scope(**self.scope(caller))
        window = parse_ms(self.since, "since"), parse_ms(self.until, "until", end_of_day=True)
        with node.store.read() as views:
            new_knowledge = partial(Knowledge, node, views, agent_id=scope.agent)
            return latest_moments(new_knowledge, Wanted(scope), *window, self.limit)

    def page(self, answer: Mapping[str, Any], count: int) -> Mapping[str, Any]:
        dropped = len(answer["results"][:-count])
        return {"results": answer["results"][dropped:], "earlier_left_out": answer["earlier_left_out"] + dropped}


class History(Tool):
    """Check where a note or a fact came from: every version of the note, and an audit with the words that
    it rests on, the node that wrote it, and whether its signature holds."""

    name, title = "history", "History and audit"
    how_to_get_more = (
        "The latest versions are shown. For the whole of the note's present text, call again with `text_offset` 0. "
        "The user can see all with `mnemule history ID`."
    )

    id: str = Field(description="A note's or a fact's id. Its first 8 characters are enough.")
    text_offset: int | None = Field(
        None, ge=0, description="Gives only a long note's text, from this character on. Start with 0."
    )

    def run(self, caller: Caller) -> Answer:
        audit = caller.memory.audit(caller.complete(self.id), agent_id=caller.agent)
        if self.text_offset is not None:
            return _text_from(audit["note"]["memory"], self.text_offset)
        return {"history": caller.memory.history(audit["note"]["id"], agent_id=caller.agent), "audit": audit}

    def page(self, answer: Mapping[str, Any], count: int) -> Mapping[str, Any]:
        return {**answer, "history": answer["history"][-count:]}


def _text_from(text: str, start: int) -> Answer:
    """Returns as much of a text as fits one reply."""

    def part(length: int) -> Answer:
        end = start + length
        return {"memory": text[start:end], **({"has_more": True, "next_text_offset": end} if end < len(text) else {})}

    lengths = range(1, replies.REPLY_MAX_CHARS)
    return part(bisect.bisect_left(lengths, True, key=lambda length: not replies.fits(part(length))))


class Status(Tool):
    """Check on the memory itself: how many notes and conflicts it has, which other nodes are behind, and any
    warnings. Use it when the user asks whether memory works or is in sync."""

    name, title = "status", "Status"

    def run(self, caller: Caller) -> Answer:
        if caller.tied_to is None:
            return caller.memory.status()
        return {**caller.users()[0], "conflicts": len(caller.conflicts(EVERY_PROJECT))}


TOOLS: tuple[type[Tool], ...] = (Remember, Recall, Context, ListNotes, Update, Forget, About, Timeline, History, Status)
