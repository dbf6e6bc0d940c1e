"""Search: the palace ranks, facts add their say, and each hit is read from the log and checked against its hash."""

import functools
import heapq
import itertools
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from mnemule.crdt.errors import UsageError, quoted
from mnemule.crdt.notes import Note
from mnemule.node.base import arguments
from mnemule.node.base.filters import Selection
from mnemule.node.base.times import parse_ms
from mnemule.node.base.windows import ALL_TIME, Order, checked_order, window_of
from mnemule.node.core import items, lookup
from mnemule.node.core.index_source import TraceSource, key_of, searched_text
from mnemule.node.core.node import Node
from mnemule.node.facts.knowledge import Knowledge, scope_holds
from mnemule.node.results import Item, ScoreDetails
from mnemule.node.search import planner, things
from mnemule.node.search.bearing import Bearing, Bearings
from mnemule.node.search.fact_support import with_facts
from mnemule.node.search.narrowing import narrowed
from mnemule.node.search.query import Query, parse
from mnemule.node.search.succession import Succession
from mnemule.palace.query.hit import Hit
from mnemule.palace.source import Scope
from mnemule.palace.text.analysis import terms
from mnemule.trace.views.note_views import Views

# A note that fits the query's things badly waits for better ones, but only so many are read ahead of it.
READ_AHEAD_MAX_NOTES = 100
# In order of time, a hit that lacks some of the query's words must score this share of the best.
CLOSE_SHARE = 0.75
CLOSE_MAX_HITS = 200


class _Found(NamedTuple):
    hit: Hit
    note: Note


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
        circle=node.store.circle,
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
    """One search in one snapshot: the index's hits, fused with what the facts say, and what holds now put first."""

    def __init__(self, node: Node, views: Views, query: Query) -> None:
        self.knowledge = Knowledge(
            node, views, query.until_ms, show_expired=query.today is None, agent_id=query.scope.agent
        )
        self._views = views
        self.query = query
        parsed = parse(query, self.knowledge)
        self._inquiry = parsed.inquiry
        self._things = parsed.things
        self.terms = frozenset(parsed.inquiry.wording.terms)
        self.plan = planner.plan(self.knowledge, query.scope, parsed)
        self._looks_back = parsed.looks_back
        self._finder = node.log.palace.finder(TraceSource(views), query.visibility)
        self.corpus = self._finder.corpus
        self._bearings = Bearings(self._finder, parsed.inquiry)
        self._is_wanted = functools.partial(_is_wanted, self.knowledge, query)
        self._succession = Succession(self.knowledge, self._finder, self._is_wanted)
        self._in_place_of: dict[bytes, Note] = {}
        self._hits = self._finder.hits(parsed.inquiry)

    def items(
        self,
        selection: Selection,
        floor: float = 0.0,
        explain: bool = False,
        order: object = None,
        sifted: Callable[[Iterator[Hit]], Iterator[Hit]] = iter,
    ) -> Iterator[Item]:
        """Yields the hits that the selection admits, best first, reading each only when asked. Call it only once.

        With an `order`, it gives those that really match the query, by their time. `sifted` drops hits unread.
        """
        order = checked_order(order)
        ranked = sifted(with_facts(self._views, self.plan, self._hits_for(selection)))
        hits = itertools.takewhile(lambda hit: hit.score >= floor, ranked)
        if order:
            found = self._by_time(hits, order)
        else:
            found = self._current_first(self._by_fit(hits) if self._things else self._read(hits), selection)
        for hit, note in found:
            if hit.score >= floor and selection.admits(item := self._item(note, hit.score)):
                if explain:
                    item["score_details"] = _details(hit, floor)
                yield item

    def bearing(self, item: Item) -> Bearing:
        """Returns what a note has in common with the query."""
        note = self._note_of(item)
        return self._bearings.of(key_of(self._views, note), note)

    def bears_on(self, item: Item) -> bool:
        """Whether a note has enough in common with the query to be shown unasked, or to answer it.

        One that `items` has put before an older note bears on whatever that does.
        """
        note = self._note_of(item)
        notes = filter(None, (note, self._in_place_of.get(note.id)))
        return any(self._bearings.of(key_of(self._views, each), each).is_strong for each in notes)

    def changed_by(self, item: Item) -> Item | None:
        """Returns the later note that replaces this one or probably changes it, or None."""
        note = self._note_of(item)
        later = self._succession.replacement(note)
        later = later or next(iter(self._succession.guesses(key_of(self._views, note), note, self._inquiry)), None)
        return self._item(later, item.get("score") or 0.0) if later else None

    def _hits_for(self, selection: Selection) -> Iterator[Hit]:
        if selection.is_unfiltered:
            return self._hits
        hits_among = functools.partial(self._finder.hits_among, self._inquiry)
        return narrowed(self.knowledge.node, self._views, selection, self._hits, hits_among, self.corpus.notes)

    def _read(self, hits: Iterable[Hit]) -> Iterator[_Found]:
        for hit in hits:
            if (note := self._views.note_of(hit.key)) and self._is_wanted(note):
                yield _Found(hit, note)

    def _by_fit(self, hits: Iterable[Hit]) -> Iterator[_Found]:
        """Yields the hits' notes, best first, with lower scores for those that aren't about the query's things."""
        waiting: list[tuple[float, int, _Found]] = []
        lowest = 1.0
        for place, (hit, note) in enumerate(self._read(hits)):
            while waiting and (-waiting[0][0] >= hit.score or len(waiting) > READ_AHEAD_MAX_NOTES):
                found = heapq.heappop(waiting)[2]
                lowest = found.hit.score
                yield found
            score = min(hit.score * things.fit(self._things, searched_text(note)), lowest)
            heapq.heappush(waiting, (-score, place, _Found(hit.scored(score), note)))
        yield from (found for _, _, found in sorted(waiting))

    def _current_first(self, ranked: Iterable[_Found], selection: Selection) -> Iterator[_Found]:
        """Yields the notes, each after those that hold in its place. It guesses at those only for the first."""
        given: set[bytes] = set()
        may_guess = not self._looks_back
        for hit, note in ranked:
            if (note_id := note.id) in given:
                continue
            given.add(note_id)
            successors = self._successors(note)
            if may_guess and (selection.is_unfiltered or selection.admits(items.item(self._views.log, note))):
                may_guess = False
                guesses = self._guesses(hit, note, successors[0][1] if successors else note)
                successors = [*(("change", guess) for guess in guesses), *successors]
            for signal, successor in successors:
                if successor.id not in given:
                    given.add(successor.id)
                    self._in_place_of[successor.id] = note
                    yield _Found(Hit(hit.key, hit.score, (signal,), (hit.score,)), successor)
            yield _Found(hit, note)

    def _guesses(self, hit: Hit, note: Note, latest: Note) -> list[Note]:
        """Returns the likely changes to the `latest` word on a hit, unless the hit itself is far from the query."""
        if "facts" not in hit.names and self._bearings.is_faint(hit.key, note):
            return []
        key = hit.key if latest is note else key_of(self._views, latest)
        return self._succession.guesses(key, latest, self._inquiry)

    def _successors(self, note: Note) -> list[tuple[str, Note]]:
        """Returns the notes that are known to hold in place of this one, each after the name of its signal."""
        found = []
        if note.remarks and not self._looks_back and (newer := self._succession.replacement(note)):
            found.append(("change", newer))
        if (stated := self.knowledge.of_note(note)) and not self.plan.question.looks_back:
            # A note may state several facts, and the query may be about one that still holds.
            heirs = self._succession.heirs(stated)
            found += [("facts", heir) for heir in heirs if not self.terms.isdisjoint(terms(heir.text))]
        return found

    def _by_time(self, hits: Iterable[Hit], order: Order) -> Iterator[_Found]:
        """Yields, in order of time, the notes that have all of the query's words and those that come close."""
        wording = self._inquiry.wording
        asked = dict.fromkeys(terms(things.with_bare_numbers(wording.text)))
        needed = [term for term in asked if term not in wording.request_terms]
        chosen = _complete_or_close(hits, self._finder.keys_with_all(needed))
        keys = self._finder.in_order_of_time(chosen)
        for hit, note in self._read(map(chosen.__getitem__, reversed(keys) if order == "newest" else keys)):
            is_about_them = not self._things or things.fit(self._things, searched_text(note)) >= things.ABBREVIATED
            is_named = self._inquiry.asks_only_when or hit.signals.get("keywords", 0) > 0
            if is_about_them and (is_named or not self._bearings.is_faint(hit.key, note)):
                yield _Found(hit, note)

    def _item(self, note: Note, score: float) -> Item:
        item = items.item_in_sight(self._views, note, self.knowledge.sight)
        item["score"] = score
        item["facts"], item["superseded"] = [], "replaced_by" in item
        if stated := self.knowledge.of_note(note):
            item["facts"] = list(map(self.knowledge.show, dict.fromkeys(belief for _, belief in stated)))
            item["superseded"] |= any(self._succession.is_retired(*pair) for pair in stated)
        return item

    def _note_of(self, item: Item) -> Note:
        return lookup.in_reach(self._views, item["id"], self.knowledge.sight)


def _is_wanted(knowledge: Knowledge, query: Query, note: Note) -> bool:
    """Whether the log shows a note as live and in scope. The index is only a view, and may be behind."""
    if query.window != ALL_TIME and not query.window.holds(note.said_ms):
        return False
    return knowledge.sight.admits(note) and scope_holds(query.scope, note.origin[:3])


def _complete_or_close(hits: Iterable[Hit], complete: set[int]) -> dict[int, Hit]:
    """Returns, by key, the hits that are among the complete ones or that score nearly as well as the best."""
    chosen: dict[int, Hit] = {}
    unseen, bar = len(complete), 0.0
    for place, hit in enumerate(hits):
        bar = bar or CLOSE_SHARE * hit.score
        is_close = hit.score >= bar and place < CLOSE_MAX_HITS
        if not is_close and not unseen:
            break
        if is_close or hit.key in complete:
            chosen[hit.key] = hit
            unseen -= hit.key in complete
    return chosen


def _details(hit: Hit, threshold: float) -> ScoreDetails:
    signals = hit.signals
    return ScoreDetails(
        signals=signals,
        semantic_score=signals.get("hologram", 0.0) + signals.get("meaning", 0.0),
        bm25_score=signals.get("keywords", 0.0),
        entity_boost=signals.get("facts", 0.0),
        raw_score=hit.score,
        max_possible_score=1.0,
        final_score=hit.score,
        threshold=threshold,
    )
