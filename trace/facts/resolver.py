"""Resolving one owner's registers in one snapshot, whole or in excerpts, from what earlier snapshots have left."""

import re
from collections import defaultdict
from collections.abc import Collection, Hashable
from functools import partial
from typing import Any, NamedTuple

from mnemule.crdt.assertions import fold
from mnemule.crdt.opset import OpSet
from mnemule.crdt.registers import Register, SeenBy, Version
from mnemule.trace.facts import overrulings
from mnemule.trace.facts.excerpts import Excerpt, NoExcerptError, Outline, outline_of
from mnemule.trace.facts.fact_index import FactIndex
from mnemule.trace.facts.parts import Keys, Part, PartReader
from mnemule.trace.facts.register_cache import RegisterCache
from mnemule.trace.facts.sites import site_key, with_sites_inferred
from mnemule.trace.facts.standpoints import Owner
from mnemule.trace.log.op_log import Log

# A cached register is checked against the ops that came since: at most this many more than it has itself.
CATCH_UP_MAX_OPS = 64
# Once excerpts have read this share of a register, it is resolved whole, which serves every later need.
WHOLE_FROM_SHARE = 0.5
# Each of these diets holds beside any other. Of the rest, such as vegan and vegetarian, one retires the other.
_RESTRICTION = re.compile(r".*[- ]free|low[- ].*|halal|kosher|teetotal|keto|paleo|coeliac|celiac")

# A method of `Excerpt` that takes versions, with its arguments.
Step = tuple[Any, ...]
# For each owner, a register for each circle and site. Notes without a user are read together.
_Resolved = dict[Owner, list[Register]]


class _Cached(NamedTuple):
    epoch: Hashable
    end: int  # The log's, when it was last checked.
    parts: dict[int, Part]  # By position.
    paths: dict[bytes, OpSet]
    registers: _Resolved | None  # None where only the whole register will do, or only the parts are kept.

    @property
    def size(self) -> int:
        return len(self.parts) + 1


class _Long(NamedTuple):
    """A long register, while it is read in excerpts."""

    outline: Outline
    earlier: dict[int, Part]  # What the last snapshot read of it, and still holds.
    read: _Cached  # What this one has.


class Resolver:
    def __init__(
        self, log: Log, index: FactIndex, reader: PartReader, cache: RegisterCache, topic: Hashable, epoch: Hashable
    ) -> None:
        """Readers with one `topic` share their registers. A change of `epoch` may have changed any register."""
        self._log = log
        self._index = index
        self._reader = reader
        self._cache = cache
        self._topic = topic
        self._epoch = epoch
        self._whole: dict[Keys, _Cached] = {}
        self._long: dict[Keys, _Long | None] = {}

    def whole(self, keys: Keys) -> _Resolved:
        self._as_long(keys)  # Its outline, if it has one, spares it the texts that edits have written over.
        if keys not in self._whole:
            self._whole[keys] = self._refreshed(keys)
        return self._whole[keys].registers or {}

    def enough_for(self, keys: Keys, *steps: Step) -> _Resolved:
        """Returns a register as the excerpt that these steps take gives it, or else whole."""
        if (long := self._as_long(keys)) is None:
            return self.whole(keys)
        cached = self._cached(keys, steps)
        if cached is None or cached.end != self._log.end:
            cached = self._excerpted(keys, long, steps)
            self._cache.put((self._topic, keys, steps), cached)
            self._cache.put((self._topic, keys, "parts"), long.read)
        return self.whole(keys) if cached.registers is None else cached.registers

    def outline(self, keys: Keys) -> Outline | None:
        """Returns the outline of a register that is read in excerpts, and else None."""
        long = self._as_long(keys)
        return long.outline if long else None

    def seen_by(self, keys: Keys) -> SeenBy:
        long = self._as_long(keys)
        known = long.read if long else self._whole.get(keys)
        return partial(self._reader.seen_by, known.paths if known else {})

    def _cached(self, keys: Keys, what: Hashable) -> _Cached | None:
        cached: _Cached | None = self._cache.get((self._topic, keys, what))
        return cached if cached is not None and cached.epoch == self._epoch else None

    def _unchanged(self, cached: _Cached | None, most_ops: int) -> dict[int, Part]:
        """Returns the cached parts that still hold, unless finding them would take more than so many ops."""
        if cached is None or not 0 <= self._log.end - cached.end <= most_ops:
            return {}
        return cached.parts if cached.end == self._log.end else self._reader.unchanged(cached.parts, cached.end)

    def _as_long(self, keys: Keys) -> _Long | None:
        """Returns None for a register that is short, or that is as quickly had whole."""
        if keys in self._whole:
            return None
        if keys not in self._long:
            self._long[keys] = self._opened(keys)
        long = self._long[keys]
        is_mostly_read = long and long.outline.lanes and len(long.read.parts) > WHOLE_FROM_SHARE * long.outline.size
        return None if is_mostly_read else long

    def _opened(self, keys: Keys) -> _Long | None:
        whole = self._cached(keys, "whole")
        if whole and whole.end == self._log.end:
            self._whole[keys] = whole
            return None
        outline = outline_of(self._index.series(keys), self._reader.stating_beside)
        if outline is None:
            return None
        earlier = self._unchanged(whole, CATCH_UP_MAX_OPS)
        if whole and len(earlier) == len(whole.parts) and not self._index.positions_from(keys, whole.end):
            return None
        read = self._cached(keys, "parts")
        earlier = earlier or self._unchanged(read, CATCH_UP_MAX_OPS)
        return _Long(outline, earlier, _Cached(self._epoch, self._log.end, {}, {}, None))

    def _excerpted(self, keys: Keys, long: _Long, steps: tuple[Step, ...]) -> _Cached:
        parts: dict[int, Part] = {}

        def versions_at(position: int) -> list[Version]:
            part = long.read.parts.get(position) or long.earlier.get(position) or self._reader.part(position, keys)
            if part is None:
                return []
            if part.replacement and any(version.says.single for version in part.versions):
                raise NoExcerptError  # It may never have held, by the word of a note that lies elsewhere in time.
            parts[position] = long.read.parts[position] = part
            return part.versions

        seen_by = partial(self._reader.seen_by, long.read.paths)
        try:
            excerpt = Excerpt(self._log, long.outline, versions_at, seen_by)
            for take, *arguments in steps if long.outline.lanes else ():
                take(excerpt, *arguments)
            excerpt.check()
        except NoExcerptError:
            return _Cached(self._epoch, self._log.end, {}, {}, None)
        return _Cached(self._epoch, self._log.end, parts, {}, _resolved(parts.values(), seen_by))

    def _refreshed(self, keys: Keys) -> _Cached:
        cached = self._cached(keys, "whole") or _Cached(self._epoch, -1, {}, {}, {})
        if cached.end == self._log.end:
            return cached
        known = self._unchanged(cached, len(cached.parts) + CATCH_UP_MAX_OPS) if cached.parts else {}
        long = self._long.get(keys)
        if known and len(known) == len(cached.parts):
            positions = {*known, *self._index.positions_from(keys, cached.end)}
        elif long:
            positions = long.outline.positions()
        else:
            positions = {position for key in keys for position in self._index.each_position(key)}
        if long:
            known = long.earlier | long.read.parts | known
        parts = {at: part for at in positions if (part := known.get(at) or self._reader.part(at, keys))}
        entry = cached._replace(end=self._log.end, parts=parts)
        if parts != cached.parts:
            entry = entry._replace(registers=_resolved(parts.values(), partial(self._reader.seen_by, entry.paths)))
        # A note that is damaged, or still lacks its add, may be mended at any time.
        if parts and len(parts) == len(positions):
            self._cache.put((self._topic, keys, "whole"), entry)
        return entry


def _resolved(parts: Collection[Part], seen_by: SeenBy) -> _Resolved:
    by_circle = defaultdict[tuple[Owner, bytes], list[Version]](list)
    for part in parts:
        for version in part.versions:
            by_circle[part.owner, version.circle].append(version)
    by_place = defaultdict[tuple[Owner, bytes, str, str], list[Version]](list)
    for (owner, circle), versions in by_circle.items():
        for version in with_sites_inferred(versions):
            by_place[owner, circle, site_key(version.site), _strand(version)].append(version)
    replacements = {part.note: part.replacement for part in parts if part.replacement}
    registers = defaultdict(list)
    for (owner, *_), versions in sorted(by_place.items(), key=lambda entry: entry[0][1:]):
        registers[owner].append(overrulings.resolved(versions, replacements, seen_by))
    return dict(registers)


def _strand(version: Version) -> str:
    """Returns the part of its register in which a version is resolved. Most registers have only one."""
    if version.says.relation != "diet":
        return ""
    value = fold(version.says.value)
    return value.replace(" ", "-") if _RESTRICTION.fullmatch(value) else ""
