"""Facts as they travel in an op. They are extracted once, by the author, so nodes with other packs still agree."""

import unicodedata
from enum import IntEnum
from functools import lru_cache
from typing import Any, NamedTuple

from blake3 import blake3

from mnemule.crdt.ops import ID_BYTES, id_of

FACTS_MAX_PER_OP = 1000
ENRICHED_MAX_PERCENT = 85
EVENT = "event"
_SINGLE, _NEGATED, _DATED, _RESTATES = 1, 2, 4, 128
_TENSE_SHIFT, _SOURCE_SHIFT = 3, 5
EARLIEST_MS, LATEST_MS = -62_135_596_800_000, 253_402_300_799_999  # Years 1 and 9999.


class Tense(IntEnum):
    CURRENT = 0
    PAST = 1
    PLANNED = 2


class Source(IntEnum):
    TEXT = 0
    ASSERTED = 1
    IMPORTED = 2
    ENRICHED = 3


class Assertion(NamedTuple):
    subject: str
    relation: str
    value: str
    start: int
    end: int
    percent: int  # Confidence.
    single: bool
    negated: bool = False
    dated: bool = False  # Its time was given, by the text or with the message.
    tense: Tense = Tense.CURRENT
    source: Source = Source.TEXT
    from_ms: int | None = None  # None: from when it was said.
    to_ms: int | None = None
    # On each branch, the last op that had written this register. It comes after those and their ancestors.
    saw: tuple[bytes, ...] = ()
    restates: bool = False  # Its words tell of no change: if its value holds already, those beside it stay.

    @property
    def register(self) -> tuple[str, str]:
        return fold(self.subject), self.relation

    @property
    def gist(self) -> tuple[object, ...]:
        return self.register, fold(self.value), self.negated, self.tense

    def fields(self) -> list[object]:
        flags = self.single * _SINGLE | self.negated * _NEGATED | self.dated * _DATED | self.restates * _RESTATES
        flags |= self.tense << _TENSE_SHIFT | self.source << _SOURCE_SHIFT
        # An offset can carry the calendar's first or last day beyond it, and readers refuse such a time.
        window = (ms and max(EARLIEST_MS, min(ms, LATEST_MS)) for ms in (self.from_ms, self.to_ms))
        return [*self[:6], flags, *window, self.saw]


@lru_cache(maxsize=4096)
def fold(text: str) -> str:
    """Returns the form in which subjects and values are compared."""
    if not text.isascii():
        letters = unicodedata.normalize("NFKD", text.casefold().replace("ı", "i"))
        text = "".join(letter for letter in letters if not "\u0300" <= letter <= "\u036f")
    return " ".join(text.lower().split())


def fact_id(op_id: bytes, index: int) -> bytes:
    return id_of(blake3(b"mnemule fact" + op_id + index.to_bytes(2)).digest())


def read_assertions(listed: Any) -> tuple[Assertion, ...]:
    """Returns the facts in a body. One that makes no sense is left out, and costs the note nothing."""
    return tuple(filter(None, map(_assertion, listed[:FACTS_MAX_PER_OP]))) if type(listed) is list else ()


def _assertion(fields: Any) -> Assertion | None:
    if (
        type(fields) is not list
        or len(fields) < 10
        or tuple(map(type, fields[:7])) != (str, str, str, int, int, int, int)
    ):
        return None
    subject, relation, value, start, end, percent, flags, from_ms, to_ms, saw = fields[:10]
    tense, source = flags >> _TENSE_SHIFT & 3, Source(flags >> _SOURCE_SHIFT & 3)
    if (
        not 0 <= start <= end
        or tense > Tense.PLANNED
        or any(
            ms is not None and (type(ms) is not int or not EARLIEST_MS <= ms <= LATEST_MS) for ms in (from_ms, to_ms)
        )
        or type(saw) is not list
        or any(type(seen) is not bytes or len(seen) != ID_BYTES for seen in saw)
    ):
        return None
    percent = max(0, min(percent, ENRICHED_MAX_PERCENT if source == Source.ENRICHED else 100))
    marks = bool(flags & _SINGLE), bool(flags & _NEGATED), bool(flags & _DATED)
    restates = bool(flags & _RESTATES)
    triple = subject, relation, value
    return Assertion(*triple, start, end, percent, *marks, Tense(tense), source, from_ms, to_ms, tuple(saw), restates)
