"""Choosing the few versions of a long register that decide the beliefs which a reader asks for.

Resolving an excerpt gives those beliefs just as resolving the whole register would. Its other beliefs may lack
versions, and are never shown. See docs/internals/facts.md.
"""

import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from mnemule.crdt.assertions import EARLIEST_MS, LATEST_MS, Tense, fold
from mnemule.crdt.registers import SeenBy, Version, overlap
from mnemule.trace.facts.sites import site_key
from mnemule.trace.log.op_log import Log
from mnemule.trace.views.series import Series
from mnemule.trace.views.series_rows import Row, Sort, has_a_lane, sort_of

LANES_MAX = 64
LOOSE_MAX_NOTES = 64
# Past so many ops for each lane, and this share of the register, it is quicker to resolve it all and keep that.
READ_MAX_OPS = 64
READ_MAX_SHARE = 1 / 16
START, END = Row(2 * EARLIEST_MS, 0), Row(2 * LATEST_MS, 0)


class NoExcerptError(Exception):
    """Only the whole register can tell."""


class Lane(NamedTuple):
    series: Series
    name: bytes

    @property
    def sort(self) -> Sort:
        return sort_of(self.name)

    def rows_from(self, start: Row) -> Iterator[Row]:
        return self.series.rows_from(self.name, start)

    def rows_before(self, stop: Row) -> Iterator[Row]:
        return self.series.rows_before(self.name, stop)

    def rows_between(self, since_ms: int, until_ms: int) -> Iterator[Row]:
        return itertools.takewhile(lambda row: row.at_ms <= until_ms, self.rows_from(Row(since_ms, 0)))


class Outline(NamedTuple):
    """A long register, under all the spellings of its subject."""

    series: list[Series]
    lanes: list[Lane]
    loose: list[int]  # The positions of the ops that state it and have to be read, wherever they lie in time.

    @property
    def size(self) -> int:
        return sum(series.size() for series in self.series)

    def positions(self) -> set[int]:
        return {*self.loose, *(row.position for lane in self.lanes for row in lane.rows_from(START))}


def outline_of(each_series: list[Series], stating_beside: Callable[[int], list[int]]) -> Outline | None:
    """Returns the outline of a register, or None if it is short or its series are of no use.

    `stating_beside` gives the positions of the ops that state the facts of the note which an op writes.
    """
    if not any(series.size() for series in each_series):
        return None
    outline, loose = Outline([], [], []), list[int]()
    for series in each_series:
        if series.is_up_to_date():
            outline.series.append(series)
            outline.lanes.extend(Lane(series, name) for name in series.lanes())
            loose += series.loose()
        elif (filed := series.filed_if_few()) is not None:
            loose += filed
        else:
            return None
    if len(loose) > LOOSE_MAX_NOTES:
        return None
    outline.loose.extend(sorted({stating for position in loose for stating in stating_beside(position)}))
    return outline


class Excerpt:
    """Gathers versions. Each method raises NoExcerptError where only the whole register can tell."""

    def __init__(
        self, log: Log, outline: Outline, versions_at: Callable[[int], list[Version]], seen_by: SeenBy
    ) -> None:
        """`versions_at` gives what the op at a position says in the register, as far as the reader sees it."""
        self._log = log
        self._outline = outline
        self._versions_at = versions_at
        self._seen_by = seen_by
        self._allowance = READ_MAX_OPS * min(len(outline.lanes), 4) + READ_MAX_SHARE * outline.size
        self._taken = {position: versions_at(position) for position in outline.loose}
        self._loose = self._versions()
        self._loose_notes = {version.note for version in self._loose}
        self._passed: set[Row] = set()
        beside = {Sort.BESIDE in lane.sort for lane in outline.lanes if Sort.PLANNED not in lane.sort}
        self._is_many_valued = True in beside
        is_foreseen = not outline.lanes or all(map(self._is_foreseen, self._loose))
        if len(beside) > 1 or len(outline.lanes) > LANES_MAX or not is_foreseen:
            raise NoExcerptError

    def take_holding(self, as_of_ms: int | None) -> None:
        """Takes what decides the beliefs that hold at this time, or now."""
        if self._is_many_valued:
            raise NoExcerptError
        self._take_around(END)
        if as_of_ms is not None:
            self._take_around(Row(as_of_ms + 1, 0))

    def take_stated(self, position: int, as_of_ms: int | None) -> None:
        """Takes what decides the beliefs that an op states, and those that hold in their place."""
        for version in self._take(position):
            if self._is_many_valued:
                self._take_value(version)
            else:
                self._take_around(Row(version.from_ms, position))
        if not self._is_many_valued:
            self.take_holding(as_of_ms)

    def take_between(self, since_ms: int, until_ms: int) -> None:
        """Takes what decides the beliefs that begin or end within this time."""
        rows = (row for lane in self._outline.lanes for row in lane.rows_between(since_ms, until_ms))
        within = [version for row in rows for version in self._take(row.position)]
        self._passed.update(Row(v.from_ms, at) for at, versions in self._taken.items() for v in versions)
        if self._is_many_valued:
            for version in (*within, *self._loose):
                self._take_value(version)
        self._take_around(Row(since_ms, 0))
        self._take_around(Row(until_ms + 1, 0))

    def take_last_words(self) -> None:
        """Takes what decides the conflicts. Only the last version of a lane, or a loose one, can be left unanswered."""
        if not self._is_many_valued:
            self._take_around(END)
            return
        lasts = (next(lane.rows_before(END)) for lane in self._outline.lanes)
        places = [*(self._log.place_of(row.position) for row in lasts), *(loose.place for loose in self._loose)]
        # Values that hold beside each other are in conflict only with another branch's denial.
        if len({place.branch for place in places}) > 1 and any(loose.says.negated for loose in self._loose):
            raise NoExcerptError

    def take_surroundings(self) -> None:
        """Widens the excerpt, so that each version in it so far is in its true belief and has its true successors."""
        if any(Sort.LATE in lane.sort for lane in self._outline.lanes):
            raise NoExcerptError
        for position, versions in list(self._taken.items()):
            for version in versions:
                self._take_around(Row(version.from_ms, position))

    def check(self) -> None:
        """Raises NoExcerptError if what it has taken shows that versions elsewhere may have a say."""
        if not self._outline.lanes:
            return
        versions = self._versions()
        sites = {version.site for version in versions if version.site}
        # Which spelling of a site is shown would depend on the earliest version.
        is_spelled_two_ways = len(set(map(site_key, sites))) < len(sites)
        if is_spelled_two_ways or not self._is_in_order(versions):
            raise NoExcerptError

    def _versions(self) -> list[Version]:
        return list(itertools.chain.from_iterable(self._taken.values()))

    def _is_foreseen(self, loose: Version) -> bool:
        """Whether a loose version bears on no others than those that an excerpt takes for it."""
        says = loose.says
        if self._is_many_valued:
            return says.negated or not says.single  # `_take_value` looks at what a denial ends.
        return has_a_lane(says) and (says.single or says.tense == Tense.PLANNED)

    def _take(self, position: int) -> list[Version]:
        if position not in self._taken:
            if len(self._taken) > self._allowance:
                raise NoExcerptError
            self._taken[position] = self._versions_at(position)
        return self._taken[position]

    def _take_value(self, version: Version) -> None:
        """Takes all that was said of a value that holds beside others."""
        value = fold(version.says.value)
        if any(loose.says.negated and overlap(value, fold(loose.says.value)) for loose in self._loose):
            raise NoExcerptError
        positions = (position for series in self._outline.series for position in series.with_value(value))
        for position in itertools.chain(positions, self._outline.loose):
            alike = [other for other in self._take(position) if fold(other.says.value) == value]
            # Neighbours show whether a wrong clock has moved it, and which sites there are.
            for other in alike if self._can_be_out_of_order() else ():
                self._take_around(Row(other.from_ms, position))

    def _take_around(self, point: Row) -> None:
        """Takes the rows of every lane on both sides of a version, or of a time with the position 0."""
        for lane in self._outline.lanes:
            # Only within a lane do positions tell the order of versions that have one time.
            if point == END or next(lane.rows_from(point), None) == point:
                start, tied_ms = point, None
            else:
                start, tied_ms = Row(point.at_ms, 0), point.at_ms
            self._take_to_a_change(lane, lane.rows_before(start), None, is_backwards=True)
            self._take_to_a_change(lane, lane.rows_from(start), tied_ms, is_backwards=False)

    def _take_to_a_change(self, lane: Lane, rows: Iterable[Row], tied_ms: int | None, is_backwards: bool) -> None:
        """Takes rows until the value has changed twice, which leaves the nearest belief and its neighbour whole.

        Of values that end no others, one is enough.
        """
        ends_others = not lane.sort & (Sort.BESIDE | Sort.PLANNED)
        values: list[str] = []
        for row in rows:
            if not self._log.is_in_view(row.position):
                return
            if Sort.PLANNED not in lane.sort:
                self._passed.add(row)
            for version in sorted(self._take(row.position), key=lambda each: each.rank, reverse=is_backwards):
                is_of_the_row = version.from_ms == row.at_ms != tied_ms and version.note not in self._loose_notes
                is_weighty = not version.is_hearsay and version.says.tense == Tense.CURRENT
                value = fold(version.says.value)
                if is_of_the_row and (is_weighty or not ends_others) and value not in values[-1:]:
                    values.append(value)
            if len(values) >= (3 if ends_others else 1):
                return

    def _can_be_out_of_order(self) -> bool:
        return len(self._outline.lanes) > 1 or bool(self._loose)

    def _is_in_order(self, versions: list[Version]) -> bool:
        """Whether no version comes after one with a later time, for having seen it. Then time alone gives the order."""
        if not self._can_be_out_of_order():
            return True
        places = [(row.at_ms, self._log.place_of(row.position)) for row in self._passed]
        places += [(loose.from_ms, loose.place) for loose in self._loose if loose.says.tense != Tense.PLANNED]
        places.sort()
        # By branch, the first op among those with a later time than the version in hand.
        firsts: dict[int, int] = {}
        for version in sorted(versions, key=lambda each: each.from_ms, reverse=True):
            while places and places[-1][0] > version.from_ms:
                branch, _, seq = places.pop()[1]
                firsts[branch] = min(seq, firsts.get(branch, seq))
            seen = self._seen_by(version) if firsts and version.follows_what_it_saw else ()
            if any(branch in firsts and firsts[branch] <= last for branch, _, last in seen):
                return False
        return True
