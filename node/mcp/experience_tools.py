"""The `experience` set: errors and what fixed them, a scratchpad, and projects."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import Field

from mnemule.node.access.rights import Caller
from mnemule.node.mcp.tool import NOTE_SHOWN_MAX_CHARS, Answer, ProjectTool, Tool, UserTool, listed, with_verdict
from mnemule.node.results.experience import Advice

ADVICE_MAX_COUNT = 20
RunId = Annotated[str, Field(description="A name for the task or session at hand. Keep it the same throughout.")]


def _brief(advice: Advice) -> dict[str, Any]:
    """Returns advice without its situations and evidence, which cost tokens. The explanation sums them up."""
    steps = [{"id": step["id"], "action": _shortened(step["action"])} for step in advice["chain"]]
    return {**steps[0], "then": steps[1:], "confidence": advice["confidence"], "explanation": advice["explanation"]}


def _shortened(action: str) -> str:
    if len(action) <= NOTE_SHOWN_MAX_CHARS:
        return action
    return f"{action[:NOTE_SHOWN_MAX_CHARS]}… (`history` has the rest)"


def _judged(answer: Mapping[str, Any]) -> dict[str, Any]:
    return with_verdict(answer, answer.get("quarantined"))


class RecordEvent(ProjectTool):
    """Log an error as soon as you meet one, with its output as it is. The answer says how often it has occurred on any
    device, and `fix` is what has worked for it before. If `run_count` keeps rising, you are in a loop: try something
    else. Log actions and the success that follows too, and the fix is learned by itself."""

    name, title, role = "record_event", "Log an event", "write"

    kind: Literal["error", "tool_call", "diff", "action", "success", "observation"] = Field(description="What it is.")
    text: str = Field(description="The error's whole output, the command, the diff, or what you saw.")
    run_id: str | None = Field(None, description="A name for the task at hand. Keep it the same throughout.")

    def run(self, caller: Caller) -> Answer:
        recorded = self.memory(caller).record_event(self.kind, self.text, **self.own_scope(caller, self.run_id))
        return _judged({**recorded, "fix": recorded["fix"] and _brief(recorded["fix"])})


class Learn(ProjectTool):
    """Report what you tried for a problem and whether it worked, so that no agent on any device has to find out
    again. Report failures too. For an action that `advise` gave you, use `feedback` instead."""

    name, title, role = "learn", "Learn from a try", "write"

    situation: str = Field(description="The error's output, or the problem in a few words.")
    action: str = Field(description="What you did, so that another could repeat it.")
    success: bool = Field(description="Whether it worked.")
    outcome: str | None = Field(None, description="What came of it. If that was another error, its output.")

    def run(self, caller: Caller) -> Answer:
        tried = self.model_dump(exclude={"user_id", "project"})
        return _judged(self.memory(caller).learn(**tried, **self.own_scope(caller)))


class Feedback(Tool):
    """Report whether an action from `advise` or from a `fix` worked this time."""

    name, title, role = "feedback", "Report a try", "write"

    id: str = Field(description="The advice's id. Its first 8 characters are enough.")
    success: bool = Field(description="Whether it worked.")

    def run(self, caller: Caller) -> Answer:
        return _judged(caller.memory.feedback(caller.complete(self.id), success=self.success, agent_id=caller.agent))


class Advise(ProjectTool):
    """Look up what has been tried for a problem, on any device, the likeliest fix first, with the steps that follow
    it and how often it worked. It is a record of the past: judge an action before you take it."""

    name, title = "advise", "Get advice"

    situation: str = Field(description="The error's output, or the problem in a few words.")
    limit: int = Field(5, ge=1, le=ADVICE_MAX_COUNT, description="At most this many.")

    def run(self, caller: Caller) -> Answer:
        user_id = self.scope(caller)["user_id"]
        found = self.memory(caller).advise(self.situation, user_id=user_id, agent_id=caller.agent, limit=self.limit)
        return listed(map(_brief, found), found.has_more)


class ReadScratchpad(ProjectTool):
    """Read a task's goal, hypothesis and latest notes. Use it when you take a task up again."""

    name, title = "scratchpad", "Read the scratchpad"

    run_id: RunId

    def run(self, caller: Caller) -> Answer:
        return self.memory(caller).scratchpad(**self.own_scope(caller, self.run_id))


class UpdateScratchpad(ProjectTool):
    """Keep a task's working state where it outlasts your context: set its goal or your hypothesis, or add a note.
    The scratchpad holds 4,000 tokens, and the oldest notes give way."""

    name, title, role = "update_scratchpad", "Write on the scratchpad", "write"

    run_id: RunId
    goal: str | None = Field(None, description="Replaces the goal.")
    hypothesis: str | None = Field(None, description="Replaces the hypothesis. An empty one removes it.")
    note: str | None = Field(None, description="Is added to the notes.")

    def run(self, caller: Caller) -> Answer:
        written = self.model_dump(include={"goal", "hypothesis", "note"})
        pad = self.memory(caller).update_scratchpad(**written, **self.own_scope(caller, self.run_id))
        return with_verdict({"tokens": pad["tokens"], "truncated": pad["truncated"]}, pad.get("quarantined"))


class Projects(UserTool):
    """List the user's projects; or, given a query, the projects that it may be about, the likeliest first."""

    name, title = "projects", "Find a project"

    query: str | None = Field(None, description="A question or some keywords.")

    def run(self, caller: Caller) -> Answer:
        user_id = self.scope(caller)["user_id"]
        if self.query is None:
            return {"results": caller.memory.projects(user_id=user_id)}
        return {"results": caller.memory.route(self.query, user_id=user_id)}


class Consolidate(UserTool):
    """Draw the lessons and facts from the events that were logged, now rather than when the device is next idle."""

    name, title, role, in_sandbox = "consolidate", "Consolidate", "write", False

    def run(self, caller: Caller) -> Answer:
        done = caller.memory.consolidate(user_id=self.scope(caller)["user_id"], fold=False)
        return {key: count for key, count in done.items() if key not in ("changes", "folded")}


TOOLS: tuple[type[Tool], ...] = (
    RecordEvent,
    Learn,
    Feedback,
    Advise,
    ReadScratchpad,
    UpdateScratchpad,
    Projects,
    Consolidate,
)
