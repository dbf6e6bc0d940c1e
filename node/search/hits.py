"""Search: the palace ranks, facts add their say, and each hit is read from the log and checked against its hash."""

import heapq
import itertools
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from mnemule.crdt.assertions import Tense
from mnemule.crdt.errors import UsageError, quoted
from mnemule.crdt.notes import Note
from mnemule.crdt.registers import Belief, Version
from mnemule.node.base import arguments
from mnemule.node.base.filters import Selection
from mnemule.node.base.times import parse_ms
from mnemule.node.base.windows import checked_order, window_of
from mnemule.node.core import items, lookup
from mnemule.node.core.index_source import TraceSource
from mnemule.node.core.node import Node
from mnemule.node.facts.knowledge import Knowledge, scope_holds
from mnemule.node.results import Item, ScoreDetails
from mnemule.node.search import changes, planner
from mnemule.node.search.bearing import Bearing, Bearings
from mnemule.node.search.query import Query, parse
from mnemule.palace.source import Hit, Scope
from mnemule.palace.text.analysis import terms
from mnemule.trace.views.note_views import Views

Stated = list[tuple[Version, Belief]]

# Facts are weighed against this many of the palace's best hits. A note further down counts as unmatched.
FUSED_HITS = 50
ANSWER_WEIGHT = 1.0
LIST_WEIGHT = 0.15  # One of many values says less than the only one.
STEP_SHARE = 0.6
NEARBY_WEIGHT = 0.1
NOTES_MAX_PER_FACT = 3


def query_of(
    node: Node,
    text: object,
    scope: Scope,
    as_of: object = None,
    reference_date: object = None,
    expired: bool = False,
    since: object = None,
    until: object = None,
) -> Query:
    """Checks a caller's arguments, and returns them as a query within the node's project."""
    reference_ms = parse_ms(reference_date, "reference_date")
    now_ms = node.store.now_ms()
    return Query(
        arguments.filled_text(text, "the query", arguments.QUERY_MAX_BYTES),
        scope,
        now_ms if reference_ms is None else reference_ms,
        lookup.today(now_ms, expired),
        parse_ms(as_of, "as_of", end_of_day=True),
        node.policy.writes_to,
        or_no_project=node.policy.project is None and node.policy.home_project is not None,
        window=window_of(since, until),
    )


def checked_threshold(threshold: object) -> float:
    floor = 0 if threshold is None else threshold
    if not isinstance(floor, int | float) or not 0 <= floor <= 1:
        raise UsageError(f"threshold must be a number from 0 to 1, not {quoted(threshold)}")
    return floor


@contextmanager
def search(node: Node, query: Query) -> Iterator["Search"]:
    node.log.palace.await_recent_vectors()
    with node.store.read() as views:
        yield Search(node, views, query)


class Search:
    """One search in one snapshot: the index's hits, fused with what the facts say."""

    def __init__(self, node: Node, views: Views, query: Query) -> None:
        self.knowledge = Knowledge(
            node, views, query.until_ms, show_expired=query.today is None, agent_id=query.scope.agent
        )
        self._views = views
        self._followed: set[Belief] = set()
        self.query = query
        parsed = parse(query, self.knowledge)
        self.terms = frozenset(parsed.wording.terms)
        self.plan = planner.plan(self.knowledge, query.scope, parsed)
        self._finder = node.log.palace.finder(TraceSource(views), query.visibility)
        self.corpus = self._finder.corpus
        self._bearings = Bearings(self._finder, parsed.wording)
        self._hits = self._finder.hits(parsed.wording, parsed.period)

    def items(
        self, selection: Selection, floor: float = 0.0, explain: bool = False, order: object = None
    ) -> Iterator[Item]:
        """Yields the hits that the selection admits, best first, reading each only when asked. Call it only once.

        With an `order`, it gives those that really bear on the query, by their time.
        """
        order = checked_order(order)
        found = self._current_first(itertools.takewhile(lambda hit: hit.score >= floor, self._fused()))
        if order:
            strong = (each for each in found if self._bearings.of(self._key(each[1]), each[1]).is_strong)
            found = iter(
                sorted(strong, key=lambda each: (each[1].said_ms, each[1].add.claims.stamp), reverse=order == "newest")
            )
        for hit, note, stated in found:
            if selection.admits(item := self._item(note, stated, hit.score)):
                if explain:
                    item["score_details"] = _details(hit, floor)
                yield item

    def bearing(self, item: Item) -> Bearing:
        """Returns what a note has in common with the query."""
        return self._bearings.of(*self._keyed(item))

    def bears_on(self, item: Item) -> bool:
        """Whether a note has enough in common with the query to be shown unasked, or to answer it."""
        return self.bearing(item).is_strong

    def changed_by(self, item: Item) -> Item | None:
        """Returns the later note that probably changes this one, or None."""
        found = changes.later_change(self._finder, self._views, self._keyed(item), self.query.text, self._is_wanted)
        return self._item(found[1], self.knowledge.of_note(found[1]), item.get("score") or 0.0) if found else None

    def _item(self, note: Note, stated: Stated, score: float) -> Item:
        item = items.item(self._views.log, note)
        item["score"] = score
        item["facts"], item["superseded"] = [], False
        if stated:
            item["facts"] = list(map(self.knowledge.show, dict.fromkeys(belief for _, belief in stated)))
            item["superseded"] = any(self._is_retired(*pair) for pair in stated)
        return item

    def _keyed(self, item: Item) -> tuple[int, Note]:
        note = lookup.in_reach(self._views, item["id"], self.knowledge.sight)
        return self._key(note), note

    def _key(self, note: Note) -> int:
        return self._views.creations(note.id)[0][0]

    def _fused(self) -> Iterator[Hit]:
        if not (support := self._support()):
            return self._hits
        scale = 1 / (1 + max(support.values()))
        best = {hit.key: hit for hit in itertools.islice(self._hits, FUSED_HITS)}
        hits = [*best.values(), *(Hit(key, 0.0, {}) for key in support if key not in best)]
        hits.sort(key=lambda hit: -min((hit.score + support.get(hit.key, 0.0)) * scale, 1.0))
        fused = (_fuse(hit, support.get(hit.key, 0.0), scale) for hit in hits)
        rest = (_fuse(hit, 0.0, scale) for hit in self._hits if hit.key not in support)
        return heapq.merge(fused, rest, key=lambda hit: -hit.score)

    def _support(self) -> dict[int, float]:
        """Returns, by note key, how strongly the facts speak for each note."""
        plan = self.plan
        weights = defaultdict[bytes, float](float)
        if not plan.answers and not plan.nearby:
            return {}
        direct = all(ground.says.single for known in plan.answers for ground in known.grounds)
        weight = ANSWER_WEIGHT if direct else LIST_WEIGHT
        backed = [(ground, weight) for known in plan.answers[-FUSED_HITS:] for ground in known.grounds]
        backed += [(ground, weight * STEP_SHARE) for known in plan.steps for ground in known.grounds]
        backed += [(belief, NEARBY_WEIGHT * rank) for belief, rank in plan.nearby]
        for belief, share in backed:
            for version in belief.versions[-NOTES_MAX_PER_FACT:]:
                weights[version.note] = max(weights[version.note], share)
        return {made[0][0]: share for note, share in sorted(weights.items()) if (made := self._views.creations(note))}

    def _current_first(self, hits: Iterator[Hit]) -> Iterator[tuple[Hit, Note, Stated]]:
        """Yields the hits' notes.

        One whose fact is retired follows the note with the current value, if that matches too.
        """
        given: set[bytes] = set()
        for hit in hits:
            note = self._views.note_of(hit.key)
            if note and note.id not in given and self._is_wanted(note):
                given.add(note.id)
                stated = self.knowledge.of_note(note)
                for successor in self._successors(stated) if stated and not self.plan.question.looks_back else ():
                    if successor.id not in given and not self.terms.isdisjoint(terms(successor.text)):
                        given.add(successor.id)
                        by_facts = Hit(hit.key, hit.score, {"facts": hit.score})
                        yield by_facts, successor, self.knowledge.of_note(successor)
                yield hit, note, stated

    def _is_wanted(self, note: Note) -> bool:
        """Whether the log shows a note as live and in scope. The index is only a view, and may be behind."""
        if not self.query.window.holds(note.said_ms):
            return False
        return self.knowledge.sight.admits(note) and scope_holds(self.query.scope, note.origin[:3])

    def _successors(self, stated: Stated) -> Iterator[Note]:
        for version, belief in stated:
            if self._is_retired(version, belief) and (heir := self._heir(belief)):
                successor = self._views.note(heir.versions[-1].note)
                if successor and self._is_wanted(successor):
                    yield successor

    def _heir(self, belief: Belief) -> Belief | None:
        """Returns the belief that now holds in place of a retired one, or None if an earlier hit has led to it."""
        while belief not in self._followed:
            self._followed.add(belief)
            if self.knowledge.holds(belief):
                return belief
            belief = belief.retired_by or belief
        return None

    def _is_retired(self, version: Version, belief: Belief) -> bool:
        return version.says.tense == Tense.CURRENT and not self.knowledge.holds(belief)


def _details(hit: Hit, threshold: float) -> ScoreDetails:
    return ScoreDetails(
        signals=dict(hit.signals),
        semantic_score=hit.signals.get("hologram", 0.0) + hit.signals.get("meaning", 0.0),
        bm25_score=hit.signals.get("keywords", 0.0),
        entity_boost=hit.signals.get("facts", 0.0),
        raw_score=hit.score,
        max_possible_score=1.0,
        final_score=hit.score,
        threshold=threshold,
    )


def _fuse(hit: Hit, support: float, scale: float) -> Hit:
    signals = {**hit.signals, "facts": support} if support else hit.signals
    score = min((hit.score + support) * scale, 1.0)
    return Hit(hit.key, score, {name: share * scale for name, share in signals.items()})
