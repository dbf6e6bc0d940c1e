"""The calls of `Memory` that deal in facts."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from mnemule.crdt.assertions import Source
from mnemule.crdt.edits import Origin
from mnemule.crdt.errors import UsageError
from mnemule.node.base import arguments
from mnemule.node.base.arguments import LABEL_MAX_BYTES, SCOPE_FIELDS, filled_text, required_scope
from mnemule.node.base.filters import select
from mnemule.node.base.times import When, parse_ms
from mnemule.node.core.items import id_text
from mnemule.node.core.node import Node
from mnemule.node.facts import assertions, enrichment, listings, rules
from mnemule.node.facts.endpoint import Endpoint
from mnemule.node.facts.enrichment import Reader
from mnemule.node.facts.knowledge import Knowledge
from mnemule.node.history import audit
from mnemule.node.results import Audit, Conflict, Dossier, Enriched, Fact, Message, Moment, RuleEntry
from mnemule.node.results.pages import first_page
from mnemule.node.search import context, hits
from mnemule.palace.source import Scope
from mnemule.trace.facts.registers import Horizon

DOSSIER_NOTES = 10


def _name(entity: object) -> str | None:
    return None if entity is None else filled_text(entity, "the subject", LABEL_MAX_BYTES)


def _scratchpad(search: hits.Search, scope: Scope, budget: int) -> list[str]:
    """It says how a run stands now, so a question about the past gets none."""
    if scope.run is None or search.query.until_ms is not None:
        return []
    from mnemule.node.experience.scratchpad import scratchpad_lines  # Most prompts name no run.

    return scratchpad_lines(search.knowledge.views, scope, search.knowledge.sight, context.scratchpad_budget(budget))


class FactCalls:
    _node: Node

    @contextmanager
    def _knowledge(
        self, agent_id: object = None, as_of: When | None = None, known_at: When | None = None
    ) -> Iterator[Knowledge]:
        as_of_ms, known_ms = parse_ms(as_of, "as_of", end_of_day=True), parse_ms(known_at, "known_at", end_of_day=True)
        with self._node.store.read() as views:
            yield Knowledge(
                self._node, views, as_of_ms, Horizon(known_ms), agent_id=arguments.scope_id(agent_id, "agent_id")
            )

    def facts(
        self,
        *,
        user_id: str | None = None,
        agent_id: str | None = None,
        run_id: str | None = None,
        subject: str | None = None,
        relation: str | None = None,
        as_of: When | None = None,
        known_at: When | None = None,
        history: bool = False,
    ) -> list[Fact]:
        """Those that hold now or at `as_of`, going by what had been written by `known_at`; or else all there were."""
        scope = required_scope(user_id, agent_id, run_id)
        name = None if relation is None else assertions.relation_name(relation)
        with self._knowledge(agent_id, as_of, known_at) as knowledge:
            return listings.facts(knowledge, scope, _name(subject), name, history)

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
        """Text for a prompt: a run's scratchpad, then the facts and the notes that bear on the query."""
        selection, budget = select(user_id, agent_id, run_id, filters), arguments.count(max_tokens, "max_tokens")
        asked = hits.query_of(self._node, query, selection.scope, as_of, reference_date)
        with hits.search(self._node, asked) as search:
            return context.compose(search, selection, budget, _scratchpad(search, selection.scope, budget))

    def about(
        self, entity: str, *, user_id: str | None = None, agent_id: str | None = None, run_id: str | None = None
    ) -> Dossier:
        """What is known of a person or thing, what it depends on and what depends on it."""
        selection, name = select(user_id, agent_id, run_id, None), filled_text(entity, "the entity", LABEL_MAX_BYTES)
        with hits.search(self._node, hits.query_of(self._node, name, selection.scope)) as search:
            notes = first_page(search.items(selection), DOSSIER_NOTES)
            dossier = listings.dossier(search.knowledge, selection.scope, name, list(notes))
        if notes.has_more:
            dossier["has_more"] = True
        return dossier

    def timeline(
        self,
        *,
        user_id: str | None = None,
        agent_id: str | None = None,
        run_id: str | None = None,
        subject: str | None = None,
        since: When | None = None,
        until: When | None = None,
    ) -> list[Moment]:
        """Dated events, and the starts and ends of facts, earliest first."""
        scope = required_scope(user_id, agent_id, run_id)
        window = parse_ms(since, "since"), parse_ms(until, "until", end_of_day=True)
        with self._knowledge(agent_id) as knowledge:
            return listings.timeline(knowledge, scope, _name(subject), *window)

    def conflicts(self) -> list[Conflict]:
        """Values that were written concurrently. An update of that field, or stating the fact again, settles one."""
        with self._knowledge() as knowledge:
            return listings.conflicts(knowledge)

    def assert_fact(
        self,
        subject: str,
        relation: str,
        value: str,
        *,
        user_id: str | None = None,
        agent_id: str | None = None,
        run_id: str | None = None,
        valid_from: When | None = None,
        valid_to: When | None = None,
        negated: bool = False,
        single: bool | None = None,
        confidence: float = 1.0,
    ) -> Fact:
        """States a fact outright, in a note of its own. `single` says whether it retires other values."""
        node, origin = self._node, Origin(*required_scope(user_id, agent_id, run_id))
        fact = assertions.given(
            node, subject, relation, value, Source.ASSERTED, valid_from, valid_to, negated, single, confidence
        )
        fact_id = id_text(assertions.write(node, origin, fact))
        with self._knowledge(agent_id) as knowledge:
            return knowledge.show_known(audit.locate_fact(knowledge, fact_id)[1])

    def retract_fact(self, fact_id: str, *, agent_id: str | None = None) -> Message:
        """Ends a fact from now on. Its note and its history stay; deleting the note withdraws it altogether."""
        with self._knowledge(agent_id) as knowledge:
            note, known = audit.locate_fact(knowledge, fact_id)
            if known.rule is None and not knowledge.affirms(known.grounds[0]):
                raise UsageError(
                    f"fact {fact_id} doesn't hold now, so there is nothing to end; delete its note instead"
                )
        assertions.deny(self._node, note, known, arguments.scope_id(agent_id, "agent_id"))
        return {"message": "Fact retracted successfully!"}

    def audit(self, id: str, *, agent_id: str | None = None) -> Audit:
        """Why a fact, or a note, is believed: its words, note, op, node and hashes, and the facts around it."""
        with self._knowledge(agent_id) as knowledge:
            return audit.audit(knowledge, id)

    def owner(self, id: str) -> dict[str, str | None]:
        """The scope ids of a note or a fact."""
        with self._knowledge() as knowledge:
            return dict(zip(SCOPE_FIELDS, audit.origin_of(knowledge, id)[:3], strict=True))

    def add_rule(self, text: str) -> RuleEntry:
        """A rule for the whole fleet, such as `serves(X, Z) :- feeds(X, Y), serves(Y, Z).`"""
        return rules.add(self._node, text)

    def remove_rule(self, rule_id: str) -> Message:
        rules.remove(self._node, rule_id)
        return {"message": "Rule removed successfully!"}

    def rules(self) -> list[RuleEntry]:
        return rules.listing(self._node)

    def enrich(
        self,
        reader: Reader | None = None,
        *,
        endpoint: str | None = None,
        model: str | None = None,
        api_key: str | None = None,
        user_id: str | None = None,
        agent_id: str | None = None,
        run_id: str | None = None,
        limit: int | None = None,
    ) -> Enriched:
        """Has your function, or a model at an OpenAI-compatible endpoint, read the notes that gave no facts."""
        if callable(reader) == (endpoint is not None):
            raise UsageError("enrich takes either a function or an endpoint")
        scope, count = (
            required_scope(user_id, agent_id, run_id),
            None if limit is None else arguments.count(limit, "limit"),
        )
        return enrichment.enrich(self._node, reader or Endpoint(endpoint or "", model, api_key), scope, count)
