"""The query planner: which facts answer a question, and which lie near it in the graph."""

import math
from typing import NamedTuple

from mnemule.crdt.assertions import EVENT, Tense, fold
from mnemule.crdt.hlc import to_ms
from mnemule.crdt.registers import Belief
from mnemule.node.facts.knowledge import Knowledge, in_scope
from mnemule.node.search.query import ParsedQuery
from mnemule.palace.source import Scope
from mnemule.palace.text.analysis import is_stop_word, terms
from mnemule.trace.extract.statements import Question
from mnemule.trace.facts import graph
from mnemule.trace.facts.derivation import Known
from mnemule.trace.facts.registers import Facts

NAME_MAX_WORDS = 4
# An entity with more edges than this is next to everything, and so says nothing about a query.
HUB_MIN_EDGES = 48
FOLLOWED_MAX_ENTITIES = 16


class Plan(NamedTuple):
    question: Question
    answers: list[Known]  # In order of time.
    steps: list[Known]  # The links that led to them.
    nearby: list[tuple[Belief, float]]
    asks_for_a_kind: bool = False  # As "What food do I like?" does, while "What do I like?" asks for all.


def plan(knowledge: Knowledge, scope: Scope, parsed: ParsedQuery) -> Plan:
    """Finds the facts that bear on a query. A reader outside any project sees all notes, so it asks every project."""
    question = parsed.question
    if question is None:
        return Plan(Question(), [], [], [])
    owner = knowledge.owner(scope)
    found = Plan(question, [], [], [])
    named = _named_entities(knowledge.of(owner), parsed.words)
    if not named and not question.relations:
        return found
    projects = knowledge.views.projects(owner.user_id) if owner.project is None else []
    for each in (owner, *(owner._replace(project=project) for project in projects)):
        planner = _Planner(knowledge, knowledge.of(each), scope, question, parsed.inquiry.wording.terms)
        answers, steps = planner.follow(named)
        found.answers.extend(answers)
        found.steps.extend(steps)
        found.nearby.extend(planner.nearby(named))
    if projects:
        found.answers.sort(key=lambda known: known.from_ms)
    wording = parsed.inquiry.wording
    # One term may stand for each relation. Any more say what kind of value is sought.
    others = set(wording.terms).difference(wording.request_terms, *map(terms, named))
    return found._replace(asks_for_a_kind=len(others) > len(question.relations))


def _named_entities(facts: Facts, words: tuple[str, ...]) -> list[str]:
    """Returns the longest runs of the query's words that are a known subject or value."""
    named = []
    start = 0
    # A name neither starts nor ends with a word like "the", unless it is a capital, as in "pump A".
    telling = [not is_stop_word(word) or (word.isupper() and word != "I") for word in words]
    while start < len(words):
        ends = range(min(start + NAME_MAX_WORDS, len(words)), start, -1) if telling[start] else ()
        end = next((end for end in ends if telling[end - 1] and facts.index.degree(" ".join(words[start:end]), 1)), 0)
        if end:
            named.append(" ".join(words[start:end]))
        start = end or start + 1
    return named


class _Planner:
    def __init__(
        self, knowledge: Knowledge, facts: Facts, scope: Scope, question: Question, query_terms: tuple[str, ...]
    ) -> None:
        self._knowledge = knowledge
        self._facts = facts
        self._question = question
        self._scope = scope
        self._terms = query_terms

    def follow(self, named: list[str]) -> tuple[list[Known], list[Known]]:
        """Follows the question's relations from its subjects. Returns the answers, and the links that led to them."""
        question, steps = self._question, []
        entities = list(question.subjects)
        for relation in question.relations[:-1]:
            links = [known for entity in entities for known in self._current(entity, relation)]
            steps += links
            # Someone who was never named is known only as "sam's sister".
            unnamed = [each for each in entities if any(each.startswith(f"{other}'s ") for other in entities)]
            entities = [*(known.value for known in links[:FOLLOWED_MAX_ENTITIES]), *unnamed]
        answers = []
        for relation in question.relations[-1:]:
            answers = [known for entity in entities for known in self._asked(entity, relation)]
            if not question.subjects:  # "Who works at Bexmoor?" names the value.
                beliefs = [b for name in named for b in self._facts.with_value(name) if b.says.relation == relation]
                answers = list(map(Known.stated, self._in_time(self._usable(beliefs))))
        return (answers, steps) if answers else (self._by_attribute(named), [])

    def _by_attribute(self, named: list[str]) -> list[Known]:
        """Returns the facts of named entities whose attribute shares most terms with the query.

        Writers name attributes as they please, so "firmware version" has to find `firmware`.
        """
        asked = set(self._terms) - {term for name in named for term in terms(name)}
        answers = []
        for entity in (name for name in named if not self._is_hub(name)):
            attributes = {belief.says.relation for belief in self._facts.beliefs(entity) if belief.says.single}
            shared = {name: len(asked.intersection(terms(name.replace("_", " ")))) for name in sorted(attributes)}
            best = max(shared.values(), default=0)
            answers += [known for name in shared if shared[name] == best > 0 for known in self._asked(entity, name)]
        return answers

    def _is_hub(self, entity: str) -> bool:
        return self._facts.index.degree(entity, HUB_MIN_EDGES) == HUB_MIN_EDGES

    def nearby(self, named: list[str]) -> list[tuple[Belief, float]]:
        """Returns the facts around the named entities, each ranked by how close it lies to them in the graph."""
        if not (seeds := set(map(fold, named))):
            return []

        def edges_of(entity: str) -> list[Belief]:
            # Every first-person fact meets at the owner, which links nothing in particular.
            if (entity == fold(self._facts.owner.name) and entity not in seeds) or self._is_hub(entity):
                return []
            beliefs = self._usable([*self._facts.beliefs(entity), *self._facts.with_value(entity)])
            return [belief for belief in beliefs if belief.says.relation != EVENT and self._knowledge.holds(belief)]

        # A note that names a seed is found by its words. The owner's say "I", and the others lie a hop away.
        spelled_out = seeds - {fold(self._facts.owner.name)}
        ranks = graph.edge_ranks(named, graph.edges_near(named, edges_of))
        return [(belief, rank) for belief, rank in ranks if spelled_out.isdisjoint(graph.ends(belief))]

    def _usable(self, beliefs: list[Belief]) -> list[Belief]:
        return [belief for belief in beliefs if not belief.says.negated and in_scope(belief, self._scope)]

    def _current(self, entity: str, relation: str) -> list[Known]:
        if stated := self._usable(self._knowledge.holding(self._facts.owner, entity, relation)):
            return list(map(Known.stated, stated))
        derived = self._knowledge.derived(self._facts.owner, relation, entity)
        return [known for known in derived if all(in_scope(ground, self._scope) for ground in known.grounds)]

    def _asked(self, entity: str, relation: str) -> list[Known]:
        if self._question.looks_back:
            return list(map(Known.stated, self._in_time(self._usable(self._facts.beliefs(entity, relation)))))
        holding = self._knowledge.holding(self._facts.owner, entity, relation)
        denials = [belief for belief in holding if belief.says.negated and in_scope(belief, self._scope)]
        # With no value left, the note that ended the last one is the answer.
        return self._current(entity, relation) or list(map(Known.stated, denials[-1:]))

    def _in_time(self, beliefs: list[Belief]) -> list[Belief]:
        """Returns those of a register's beliefs that held at the time which the question asks about, oldest first."""
        question, as_of_ms = self._question, self._knowledge.as_of_ms
        begun = (belief for belief in beliefs if as_of_ms is None or (belief.from_ms or 0) <= as_of_ms)
        beliefs = [belief for belief in begun if belief.says.tense != Tense.PLANNED]
        beliefs.sort(key=lambda belief: -math.inf if belief.from_ms is None else belief.from_ms)
        if question.since or question.until:
            since_ms = to_ms(question.since) if question.since else -math.inf
            until_ms = to_ms(question.until) if question.until else math.inf
            held = [belief for belief in beliefs if belief.held_during(since_ms, until_ms)]
            return held[-1:] if question.asks == "before" and held and held[-1].says.single else held
        if question.pivot and question.asks in ("before", "after"):
            pivot = f" {fold(question.pivot)} "
            places = [at for at, belief in enumerate(beliefs) if pivot in f" {fold(belief.says.value)} "]
            if places:
                return beliefs[: places[-1]][-1:] if question.asks == "before" else beliefs[places[0] + 1 :][:1]
        if question.asks in ("past", "before"):
            return [belief for belief in beliefs if not self._knowledge.holds(belief)] or beliefs
        return list(filter(self._knowledge.holds, beliefs)) if question.asks in ("current", "count") else beliefs
