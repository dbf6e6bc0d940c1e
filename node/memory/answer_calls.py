"""The calls of `Memory` that answer questions, give a prompt its context, count notes and report faults."""

from collections.abc import Mapping
from datetime import date
from typing import Any, overload

from mnemule.node import answers, experience, search
from mnemule.node.base import arguments
from mnemule.node.base.filters import select
from mnemule.node.base.times import When, from_ms, parse_time
from mnemule.node.base.windows import Window, window_of
from mnemule.node.core.node import Node
from mnemule.node.results.answers import Answer, FaultReport


def _scratchpad(found: "search.hits.Search", budget: int) -> list[str]:
    """Returns the lines of the run's scratchpad. They say how it stands now, so a question about the past gets none."""
    if found.query.scope.run is None or found.query.until_ms is not None:
        return []

    return experience.scratchpad.scratchpad_lines(
        found.knowledge.views, found.query.scope, found.knowledge.sight, budget
    )


class AnswerCalls:
    """Answers."""

    _node: Node

    def ask(
        self,
        question: str,
        *,
        user_id: str | None = None,
        agent_id: str | None = None,
        run_id: str | None = None,
        filters: Mapping[str, Any] | None = None,
        reference_date: When | None = None,
        time_zone: str | None = None,
    ) -> Answer:
        """Answers a question from the notes, with no LLM, and cites them. When it is unsure, `answer` is None.

        Args:
            question: Such as "When was pump 3 last serviced?", "Is it working?" or "How often did it fail in 2026?".
            user_id, agent_id, run_id, filters: As for `search`.
            reference_date: The time at which it is asked, if not now. Later entries of a log are left out.
            time_zone: The zone of days and months, such as "Africa/Nairobi". Default: each note's own offset.
        Returns: The `answer`; its `kind`, which is last, first, current, count, list or lookup; the `notes` that it
            rests on, the deciding one first; and `how` the question was read.
        Raises: ValidationError without a scope; UsageError for a blank question.

        >>> _ = memory.add("Pump 3 serviced", user_id="ops", timestamp="2026-04-18")
        >>> memory.ask("When was pump #3 last serviced?", user_id="ops")["answer"]
        '2026-04-18'
        """
        node = self._node
        selection = select(user_id, agent_id, run_id, filters)
        text = arguments.filled_text(question, "the question", arguments.QUERY_MAX_BYTES)
        query = search.hits.query_of(node, text, selection.scope, reference_date=reference_date)
        zone = answers.zones.checked_zone(time_zone)
        now = from_ms(query.now_ms) if reference_date is None else parse_time(reference_date, "reference_date")
        now = answers.zones.local_time(now, zone)
        # This node's clock may be behind those of the nodes that wrote the entries.
        until = date.max if reference_date is None else now.date()
        node.log.palace.await_recent_vectors()
        with node.store.read() as views:
            return answers.answers.answer(answers.log.logbook.Logbook(node, views, query, selection, zone), now, until)

    def context(
        self,
        query: str,
        *,
        user_id: str | None = None,
        agent_id: str | None = None,
        run_id: str | None = None,
        filters: Mapping[str, Any] | None = None,
        max_tokens: int = 2500,
        as_of: When | None = None,
        reference_date: When | None = None,
    ) -> str:
        """Returns text for a prompt: what must never be missed, then the facts and the notes that bear on a query.

        It starts with the run's scratchpad, the allergies and the pinned notes, and then what `ask` would cite.

        Args:
            query, user_id, agent_id, run_id, filters, as_of, reference_date: As for `search`.
            max_tokens: The most tokens, by an estimate on the high side.
        Raises: ValidationError without a scope; UsageError for a blank query.

        >>> "ines lives_in Ghent" in memory.context("Where do I live?", user_id="ines")
        True
        """
        selection = select(user_id, agent_id, run_id, filters)
        budget = arguments.count(max_tokens, "max_tokens")
        asked = search.hits.query_of(self._node, query, selection.scope, as_of, reference_date)
        with search.hits.search(self._node, asked) as found:
            scratchpad = _scratchpad(found, answers.briefing.scratchpad_budget(budget))
            return answers.briefing.compose(found, selection, budget, scratchpad)

    @overload
    def count(
        self,
        query: str | None = None,
        *,
        user_id: str | None = None,
        agent_id: str | None = None,
        run_id: str | None = None,
        filters: Mapping[str, Any] | None = None,
        since: When | None = None,
        until: When | None = None,
        by: None = None,
        time_zone: str | None = None,
    ) -> int: ...

    @overload
    def count(
        self,
        query: str | None = None,
        *,
        user_id: str | None = None,
        agent_id: str | None = None,
        run_id: str | None = None,
        filters: Mapping[str, Any] | None = None,
        since: When | None = None,
        until: When | None = None,
        by: str,
        time_zone: str | None = None,
    ) -> dict[str, int]: ...

    def count(
        self,
        query: str | None = None,
        *,
        user_id: str | None = None,
        agent_id: str | None = None,
        run_id: str | None = None,
        filters: Mapping[str, Any] | None = None,
        since: When | None = None,
        until: When | None = None,
        by: str | None = None,
        time_zone: str | None = None,
    ) -> int | dict[str, int]:
        """Counts the notes of a scope, or those that have every word of a query.

        Args:
            query: Words, each of which may have another ending, spelling or shorthand. Meaning plays no part.
            user_id, agent_id, run_id, filters, since, until: As for `search`.
            by: "month", "node", "user" or a metadata key. Notes without that key count under "(none)".
            time_zone: As for `ask`.
        Returns: A number or, with `by`, a number for each group.
        Raises: ValidationError without a scope; UsageError for a blank query.

        >>> memory.count("Ghent", user_id="ines"), memory.count(user_id="ines", by="node")
        (1, {'ridge': 1})
        """
        node = self._node
        selection = select(user_id, agent_id, run_id, filters)
        group = None if by is None else arguments.filled_text(by, "by", arguments.LABEL_MAX_BYTES)
        zone = answers.zones.checked_zone(time_zone)
        asked = search.hits.query_of(node, "*" if query is None else query, selection.scope, since=since, until=until)
        with node.store.read() as views:
            logbook = answers.log.logbook.Logbook(node, views, asked, selection, zone)
            counts = answers.counts
            return counts.count(logbook, query) if group is None else counts.by_group(logbook, query, group)

    def faults(
        self,
        *,
        user_id: str | None = None,
        agent_id: str | None = None,
        run_id: str | None = None,
        filters: Mapping[str, Any] | None = None,
        since: When | None = None,
        until: When | None = None,
        time_zone: str | None = None,
    ) -> FaultReport:
        """Reports the things that are down, and how many failures each site had in each month.

        Args:
            user_id, agent_id, run_id, filters: As for `search`.
            since, until: Only the failures of this time. With `until`, the faults are those that were open then.
            time_zone: As for `ask`.
        Returns: `open` has each thing's `site`, the day `since` which it is down, and the latest `note` that says so.
            `failures` has a number for each `site` and `month` that had any. "Still down" is no new failure.
        Raises: ValidationError without a scope.

        >>> _ = memory.add("Pump 3 broke down", user_id="ops", timestamp="2026-02-02", metadata={"site": "ridge"})
        >>> memory.faults(user_id="ops")["failures"]
        [{'site': 'ridge', 'month': '2026-02', 'failures': 1}]
        """
        node = self._node
        selection = select(user_id, agent_id, run_id, filters)
        window = window_of(since, until)
        zone = answers.zones.checked_zone(time_zone)
        # An outage that began before `since` is no failure of that time, so the earlier entries are read too.
        asked = search.hits.query_of(node, "*", selection.scope)._replace(window=Window(until_ms=window.until_ms))
        with node.store.read() as views:
            return answers.faults.report(answers.log.logbook.Logbook(node, views, asked, selection, zone), window)
