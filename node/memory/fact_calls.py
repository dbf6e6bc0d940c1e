"""The calls of `Memory` that deal in facts."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from mnemule.crdt.assertions import Source
from mnemule.crdt.edits import Origin
from mnemule.crdt.errors import UsageError
from mnemule.node import facts, history
from mnemule.node.base import arguments
from mnemule.node.base.arguments import LABEL_MAX_BYTES, SCOPE_FIELDS, filled_text, required_scope
from mnemule.node.base.times import When, parse_ms
from mnemule.node.core.items import id_text
from mnemule.node.core.node import Node
from mnemule.node.results import Audit, Conflict, Dossier, Enriched, Fact, Message, Moment, RuleEntry
from mnemule.node.results.facts import Settled
from mnemule.trace.facts.registers import Horizon

if TYPE_CHECKING:
    from mnemule.node.facts.knowledge import Knowledge


def _site(site: object) -> str | None:
    return None if site is None else filled_text(site, "the site", LABEL_MAX_BYTES)


def _subject(entity: object) -> str | None:
    return None if entity is None else filled_text(entity, "the subject", LABEL_MAX_BYTES)


class FactCalls:
    """Facts."""

    _node: Node

    @contextmanager
    def _knowledge(
        self, agent_id: object = None, as_of: When | None = None, known_at: When | None = None
    ) -> Iterator["Knowledge"]:
        as_of_ms = parse_ms(as_of, "as_of", end_of_day=True)
        known_ms = parse_ms(known_at, "known_at", end_of_day=True)
        with self._node.store.read() as views:
            yield facts.knowledge.Knowledge(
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
        site: str | None = None,
    ) -> list[Fact]:
        """Returns the facts that hold now, or at another time.

        Args:
            user_id, agent_id, run_id: The scope.
            subject, relation: Only the facts that have these.
            as_of: The time at which they held.
            known_at: Goes only by what had been written by then.
            history: Includes retired and planned facts.
            site: Only the facts about this site's things.
        Raises: ValidationError without a scope.

        >>> [(fact["subject"], fact["relation"], fact["value"]) for fact in memory.facts(user_id="ines")]
        [('ines', 'lives_in', 'Ghent')]
        """
        wanted = facts.listings.Wanted(required_scope(user_id, agent_id, run_id), _site(site))
        name = None if relation is None else facts.assertions.relation_name(relation)
        with self._knowledge(agent_id, as_of, known_at) as knowledge:
            return facts.listings.facts(knowledge, wanted, _subject(subject), name, history)

    def about(
        self,
        entity: str,
        *,
        user_id: str | None = None,
        agent_id: str | None = None,
        run_id: str | None = None,
        site: str | None = None,
    ) -> Dossier:
        """Returns what is known of a person or thing: its facts, its dependencies both ways, and its ten newest notes.

        Args:
            entity: Its name, in any spelling.
            user_id, agent_id, run_id: The scope.
            site: Only this site's facts and notes.
        Returns: Those parts. If nothing is known they are empty, and `near_names` has what may have been meant.
        Raises: ValidationError without a scope.

        >>> memory.about("Ghent", user_id="ines")["mentions"][0]["subject"]
        'ines'
        """
        wanted = facts.listings.Wanted(required_scope(user_id, agent_id, run_id), _site(site))
        name = filled_text(entity, "the entity", LABEL_MAX_BYTES)
        with self._knowledge(agent_id) as knowledge:
            return facts.dossiers.dossier(knowledge, wanted, name)

    def timeline(
        self,
        *,
        user_id: str | None = None,
        agent_id: str | None = None,
        run_id: str | None = None,
        subject: str | None = None,
        since: When | None = None,
        until: When | None = None,
        site: str | None = None,
    ) -> list[Moment]:
        """Returns dated events, plans, and the starts and ends of facts, earliest first.

        Args:
            user_id, agent_id, run_id: The scope.
            subject: Only those about this person or thing.
            since, until: Only those between these times.
            site: Only those about this site's things.
        Raises: ValidationError without a scope.

        >>> _ = memory.add("I work at Larkfield.", user_id="omar", timestamp="2025-01-10")
        >>> [(moment["at"][:10], moment["kind"]) for moment in memory.timeline(user_id="omar")]
        [('2025-01-10', 'began')]
        """
        wanted = facts.listings.Wanted(required_scope(user_id, agent_id, run_id), _site(site))
        window = parse_ms(since, "since"), parse_ms(until, "until", end_of_day=True)
        with self._knowledge(agent_id) as knowledge:
            return facts.timelines.timeline(knowledge, wanted, _subject(subject), *window)

    def conflicts(self) -> list[Conflict]:
        """Returns the values that nodes wrote unaware of each other. An update or `settle_fact` settles one.

        Raises: StorageError if the store can't be used.

        >>> memory.conflicts()
        []
        """
        with self._knowledge() as knowledge:
            return facts.conflicts.conflicts(knowledge)

    def settle_fact(self, conflict_id: str, value: str, *, if_version: str | None = None) -> Settled:
        """Keeps one value of a conflict between facts, from the time that it was said. Later rivals are set aside.

        Args:
            conflict_id: The conflict's `id`.
            value: Its winner or one of its losers. Any other value holds from now.
            if_version: The conflict's `version`. Nothing is settled if the conflict has changed since.
        Returns: The fact, and the id of the note that settles it. Deleting that note brings the conflict back.
        Raises: StaleVersionError if the conflict has changed; NotFoundError if there is none with that id.

        >>> for conflict in memory.conflicts():
        ...     _ = memory.settle_fact(conflict["id"], conflict["losers"][0], if_version=conflict["version"])
        >>> memory.conflicts()
        []
        """
        fact_id = id_text(facts.conflicts.settle(self._node, conflict_id, value, if_version))
        with self._knowledge() as knowledge:
            note, known = history.audit.locate_fact(knowledge, fact_id)
            return Settled(fact=knowledge.show_known(known), note_id=id_text(note.id))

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
        site: str | None = None,
    ) -> Fact:
        """States a fact outright, in a short note of its own, and returns the fact.

        Args:
            subject, relation, value: What it says.
            user_id, agent_id, run_id: The scope.
            valid_from, valid_to: When it began and ended.
            negated: States that it does not hold.
            single: Whether it retires the relation's other values. For an unknown relation, the default is yes.
            confidence: From 0 to 1.
            site: The site whose thing it is about, if not this node's.
        Raises: ValidationError without a scope; RefusedError if a guard refuses its words.

        >>> memory.assert_fact("pump 3", "located_in", "bay 7", user_id="ops")["state"]
        'current'
        """
        origin = Origin(*required_scope(user_id, agent_id, run_id))
        fact = facts.assertions.given(
            self._node, subject, relation, value, Source.ASSERTED, valid_from, valid_to, negated, single, confidence
        )
        node = self._node if site is None else self._node.with_policy(site=_site(site))
        fact_id = id_text(facts.assertions.write(node, origin, fact))
        with self._knowledge(agent_id) as knowledge:
            return knowledge.show_known(history.audit.locate_fact(knowledge, fact_id)[1])

    def retract_fact(self, fact_id: str, *, agent_id: str | None = None) -> Message:
        """Ends a fact from now on. Its note and its history stay; deleting the note withdraws it altogether.

        Args:
            fact_id: The fact's id.
            agent_id: The agent that retracts it, whose sandbox is read too.
        Returns: A message.
        Raises: NotFoundError for an unknown id; UsageError if the fact doesn't hold now.

        >>> memory.retract_fact(memory.facts(user_id="ines")[0]["id"])
        {'message': 'Fact retracted successfully!'}
        """
        with self._knowledge(agent_id) as knowledge:
            note, known = history.audit.locate_fact(knowledge, fact_id)
            if known.rule is None and not knowledge.affirms(known.grounds[0]):
                raise UsageError(
                    f"fact {fact_id} doesn't hold now, so there is nothing to end; delete its note instead"
                )
        facts.denials.deny(self._node, note, known, arguments.scope_id(agent_id, "agent_id"))
        return {"message": "Fact retracted successfully!"}

    def audit(self, id: str, *, agent_id: str | None = None) -> Audit:
        """Returns what a fact or a note rests on: its words, its note, the signed change, and the facts around it.

        Args:
            id: The id of a fact or a note.
            agent_id: As for `get`.
        Raises: NotFoundError for an unknown or hidden id.

        >>> memory.audit(note_id)["quote"]
        'I live in Ghent.'
        """
        with self._knowledge(agent_id) as knowledge:
            return history.audit.audit(knowledge, id)

    def owner(self, id: str) -> dict[str, str | None]:
        """Returns the scope of a note or a fact.

        Args:
            id: Its id.
        Raises: NotFoundError for an unknown id.

        >>> memory.owner(note_id)
        {'user_id': 'ines', 'agent_id': None, 'run_id': None}
        """
        with self._knowledge() as knowledge:
            return dict(zip(SCOPE_FIELDS, history.audit.origin_of(knowledge, id)[:3], strict=True))

    def add_rule(self, text: str) -> RuleEntry:
        """Adds a rule that derives facts from each user's other facts, on every node, and returns it with its id.

        Args:
            text: The rule. Names with a capital are variables.
        Raises: UsageError if it can't be parsed; RefusedError if a guard refuses its words.

        >>> _ = memory.add_rule("home_of(Y, X) :- lives_in(X, Y).")
        >>> memory.facts(user_id="ines", relation="home_of")[0]["subject"]
        'Ghent'
        """
        return facts.rules.add(self._node, text)

    def remove_rule(self, rule_id: str) -> Message:
        """Removes a rule, and so the facts that it derived.

        Args:
            rule_id: The id from `add_rule` or `rules`.
        Returns: A message.
        Raises: NotFoundError for an unknown id; UsageError if it is not a rule's.

        >>> memory.remove_rule(memory.add_rule("home_of(Y, X) :- lives_in(X, Y).")["id"])
        {'message': 'Rule removed successfully!'}
        """
        facts.rules.remove(self._node, rule_id)
        return {"message": "Rule removed successfully!"}

    def rules(self) -> list[RuleEntry]:
        """Returns every rule. A built-in one has no `id`, and one that is being skipped has a `problem`.

        Raises: StorageError if the store can't be used.

        >>> [rule for rule in memory.rules() if rule["problem"]]
        []
        """
        return facts.rules.listing(self._node)

    def enrich(
        self,
        reader: Callable[[str], Any] | None = None,
        *,
        endpoint: str | None = None,
        model: str | None = None,
        api_key: str | None = None,
        user_id: str | None = None,
        agent_id: str | None = None,
        run_id: str | None = None,
        limit: int | None = None,
    ) -> Enriched:
        """Has a model, or your own function, find facts in the notes that gave none.

        Args:
            reader: A function from a note's text to a list of dicts with `subject`, `relation`, `value` and `quote`.
            endpoint, model, api_key: Instead of `reader`: an OpenAI-compatible URL, the model there, and its key.
            user_id, agent_id, run_id: The scope.
            limit: The most notes to read.
        Returns: Counts, the facts that were `rejected`, and the notes that `failed`, which the next call tries again.
        Raises: UsageError unless just one of `reader` and `endpoint` is given. A dead endpoint only ends the run.

        >>> _ = memory.add("Lisbon, at last!", user_id="omar")
        >>> found = [{"subject": "I", "relation": "lives_in", "value": "Lisbon", "quote": "Lisbon"}]
        >>> memory.enrich(lambda text: found, user_id="omar")["facts"]
        1
        """
        if callable(reader) == (endpoint is not None):
            raise UsageError("enrich takes either a function or an endpoint")
        scope = required_scope(user_id, agent_id, run_id)
        count = None if limit is None else arguments.count(limit, "limit")
        return facts.enrichment.enrich(
            self._node, reader or facts.endpoint.Endpoint(endpoint or "", model, api_key), scope, count
        )
