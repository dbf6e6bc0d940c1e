"""The tools that find notes: `recall`, `context` and `list`."""

import heapq
import itertools
from collections.abc import Callable
from functools import partial
from typing import Any, Literal

from pydantic import Field

from mnemule import Memory, UsageError
from mnemule.node.access.rights import EVERY_PROJECT, Caller, Scope
from mnemule.node.base.filters import select
from mnemule.node.mcp import replies
from mnemule.node.mcp.arguments import Importance, Kind, Limit, Texts, Time
from mnemule.node.mcp.tool import Answer, PagedTool, ProjectTool, brief_note
from mnemule.node.results import Item, Items
from mnemule.node.search import hits

CONTEXT_MAX_TOKENS = 50_000
CITED_MAX_COUNT = 20
BEARING_MAX_HITS = 10
ELSEWHERE_HINT = f'Nothing in this project bears on this. Notes of other projects may: give project "{EVERY_PROJECT}".'
CUT_CONTEXT_HINT = "This briefing was cut to the size of one reply. `recall` with an `offset` gives more."
TOTAL = "total"


class FilterTool(ProjectTool):
    kind: Kind | None = Field(None, description="Only notes of this kind.")
    tags: Texts = Field(None, description="Only notes with all of these tags.")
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

    def gathered(self, caller: Caller, read: Callable[[Scope], Items], order: str | None) -> list[Item]:
        """Returns the notes of all the scopes in one list, by their time if there is an order, else by their score."""
        shared, *own = (read(scope)["results"] for scope in self.scopes(caller))
        held = [note for notes in own for note in notes if note.get("sandboxed")]

        def rank(note: Item) -> Any:
            return note["created_at"] if order else note["score"]

        return list(heapq.merge(shared, held, key=rank, reverse=order != "oldest"))

    def is_only_elsewhere(self, caller: Caller, query: str, **times: str | None) -> bool:
        """Whether only notes of other projects bear on a query, as happens once a folder has been moved."""
        if caller.home_project is None or self.project is not None:
            return False
        has_match = partial(self._has_match, scope=self.scope(caller), query=query, times=times)
        return not has_match(self.memory(caller)) and has_match(caller.memory)

    def _has_match(self, memory: Memory, scope: Scope, query: str, times: dict[str, Any]) -> bool:
        selection = select(**scope, filters=self.filters())
        with hits.search(memory._node, hits.query_of(memory._node, query, selection.scope, **times)) as search:
            return any(map(search.bears_on, itertools.islice(search.items(selection), BEARING_MAX_HITS)))


class PeriodTool(FilterTool, PagedTool):
    since: Time = Field(None, description="Only notes from this date (YYYY-MM-DD) or ISO 8601 time on.")
    until: Time = Field(None, description="Only notes up to and including this date or time.")
    order: Literal["newest", "oldest"] | None = Field(None, description="Sorts the notes by their time.")

    def window(self) -> dict[str, Any]:
        return {"since": self.since, "until": self.until}


class Recall(PeriodTool):
    """Ask long-term memory a question, or search it, best match first. Use it before you answer anything that may
    depend on what the user has said before. If the notes settle the question (when last, how often, what holds now),
    you get the `answer`, the notes that it `cites`, and `how` the question was read. Without an `answer`, judge the
    results yourself: they are the nearest notes, and may not bear on it. A note marked `superseded` has been overtaken
    by a later one."""

    name, title = "recall", "Recall"

    query: str = Field(description="A whole question, or some keywords, in the words that the user would use.")
    limit: Limit = 10
    as_of: Time = Field(None, description="Only what had been said by this date (YYYY-MM-DD) or ISO 8601 time.")
    count_by: str | None = Field(
        None,
        description=f'Counts the notes that have every word of the query, or all for "*", and lists none: "{TOTAL}", '
        'or for each "month", "node", "site" or other metadata key.',
    )

    def run(self, caller: Caller) -> Answer:
        if self.count_by is not None:
            return self._counted(caller, self.count_by)
        options: dict[str, Any] = {"filters": self.filters(), "as_of": self.as_of, "order": self.order, **self.window()}
        search = partial(self.memory(caller).search, self.query, limit=self.offset + self.limit + 1, **options)
        found = self.gathered(caller, lambda scope: search(**scope), self.order)
        settled, cited = self._asked(caller)
        if not self.order:
            hit_by_id = {note["id"]: note for note in found}
            first = {note["id"]: hit_by_id.get(note["id"], note) for note in cited}
            found = list((first | hit_by_id).values())
        answer = {**settled, **self.paged(list(map(brief_note, found)), self.limit)}
        if not settled and self.is_only_elsewhere(caller, self.query, as_of=self.as_of, **self.window()):
            answer["hint"] = ELSEWHERE_HINT
        return answer

    def _asked(self, caller: Caller) -> tuple[dict[str, Any], list[Item]]:
        """Returns the answer to the query and the notes that it rests on, if the notes settle it."""
        # `ask` reads the notes as they are now, and only one scope, so it would miss the caller's sandbox.
        if self.as_of is not None or len(self.scopes(caller)) > 1:
            return {}, []
        bounds = {name: time for name, time in (("gte", self.since), ("lte", self.until)) if time is not None}
        filters = {"AND": [self.filters() or {}, {"created_at": bounds}]} if bounds else self.filters()
        asked = self.memory(caller).ask(self.query, **self.scope(caller), filters=filters)
        # A lookup only repeats the best hit, which the model reads better itself.
        if asked["answer"] is None or asked["kind"] == "lookup":
            return {}, []
        cited = asked["notes"][:CITED_MAX_COUNT]
        return {"answer": asked["answer"], "how": asked["how"], "cites": [note["id"] for note in cited]}, cited

    def _counted(self, caller: Caller, by: str) -> Answer:
        if self.as_of is not None:
            raise UsageError("count_by counts the notes as they are now; give `until` in place of `as_of`")
        query = None if self.query.strip() in ("", "*") else self.query
        memory = self.memory(caller)
        selecting: dict[str, Any] = {**self.scope(caller), "filters": self.filters(), **self.window()}
        if by == TOTAL:
            return {"count": memory.count(query, by=None, **selecting)}
        groups = memory.count(query, by=by, **selecting).items()
        counts = [{"group": group, "count": number} for group, number in groups]
        return self.paged(counts, len(counts))


class Context(FilterTool):
    """Get a briefing on a topic within a token budget: the current facts, then the notes that bear on it, each
    with its date and short id. Use it at the start of a task; use `recall` to look up one thing."""

    name, title = "context", "Get context"

    query: str = Field(description="The task or topic at hand.")
    max_tokens: int = Field(2500, ge=1, le=CONTEXT_MAX_TOKENS, description="The briefing's budget.")

    def run(self, caller: Caller) -> Answer:
        hints = [ELSEWHERE_HINT] if self.is_only_elsewhere(caller, self.query) else []
        budget = self.max_tokens
        reply = "\n".join([self._briefing(caller, budget), *hints]).strip()
        # A smaller briefing is made, and not a large one cut, so that its fence still closes.
        while not replies.fits(reply):
            budget = min(budget, replies.REPLY_MAX_TOKENS) * 3 // 4
            reply = "\n".join([self._briefing(caller, budget), *hints, CUT_CONTEXT_HINT])
        return reply or "Nothing in memory bears on this."

    def _briefing(self, caller: Caller, budget: int) -> str:
        scopes = self.scopes(caller)
        context = partial(self.memory(caller).context, filters=self.filters(), max_tokens=budget // len(scopes))
        return "\n".join(filter(None, (context(self.query, **scope) for scope in scopes)))


class ListNotes(PeriodTool):
    """List notes, the last written first. Use it to review what is stored, or to get all notes of one kind, tag or
    period, such as a project's tasks. `next_offset` is there while there are more."""

    name, title = "list", "List notes"

    limit: Limit = 20

    def run(self, caller: Caller) -> Answer:
        listing = partial(
            self.memory(caller).get_all,
            filters=self.filters(),
            limit=self.offset + self.limit + 1,
            order=self.order,
            **self.window(),
        )
        notes = self.gathered(caller, lambda scope: listing(**scope), self.order or "newest")
        return self.paged(list(map(brief_note, notes)), self.limit)
