"""Who this node is, and what time it believes. Both change in the same transaction as the ops that change them."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeGuard

from mnemule.crdt.errors import DamagedError
from mnemule.crdt.hlc import Clock
from mnemule.crdt.runs import SEED_BYTES, Signer
from mnemule.trace.db.tables import Tables

Random = Callable[[int], bytes]

CURRENT = "identity"
# A repair needs a chain's key to sign the ops before a damaged one, so the last few keys are kept.
FORMER = "former identities"
FORMER_MAX_IDENTITIES = 8
CLOCK = "clock"


class Identity(NamedTuple):
    name: str
    seed: bytes
    node: bytes

    def signer(self) -> Signer:
        return Signer(self.seed, self.name)


def read_identity(tables: Tables) -> Identity:
    stored = tables.meta(CURRENT)
    if not _has_types(stored, str, bytes, bytes):
        raise DamagedError("the store's record of its own node is damaged; run `mnemule verify --repair`")
    return Identity(*stored)


def own_identities(tables: Tables) -> list[Identity]:
    """Returns this node's identity, and then its former ones, as far as they are sound."""
    return identities_in({name: tables.meta(name) for name in (CURRENT, FORMER)})


def identities_in(meta: Mapping[str, Any]) -> list[Identity]:
    """Returns the sound identities among values that were read from a page that may be damaged."""
    former = meta.get(FORMER)
    stored = [meta.get(CURRENT), *(former if isinstance(former, list) else ())]
    shaped = (Identity(*fields) for fields in stored if _has_types(fields, str, bytes, bytes))
    return [each for each in shaped if len(each.seed) == SEED_BYTES and each.signer().author.node == each.node]


def recency_of(meta: Mapping[str, Any]) -> tuple[bool, int, int]:
    """Returns a key that sorts copies of `meta` from the earliest to the latest."""
    known = len(identities_in(meta))
    return known > 0, meta[CLOCK][0] if _has_types(meta.get(CLOCK), int, int) else 0, known


def renew_identity(tables: Tables, random: Random, name: str | None = None) -> None:
    """Takes a new node id, and so starts new chains. The old ones end on signed ops and travel like anyone's."""
    _take_new(tables, random, name or read_identity(tables).name, own_identities(tables))


def start_anew(tables: Tables, random: Random, found: list[Identity], fallback_name: str) -> None:
    """Takes a new node id after a salvage, under the name that the node had if that was `found`."""
    known = list(dict.fromkeys([*own_identities(tables), *found]))
    _take_new(tables, random, known[0].name if known else fallback_name, known)
    if not _has_types(tables.meta(CLOCK), int, int):
        write_clock(tables, Clock())


def read_clock(tables: Tables) -> Clock:
    return tables.remembered(CLOCK, lambda: _stored_clock(tables))


def _stored_clock(tables: Tables) -> Clock:
    stored = tables.meta(CLOCK, [0, 0])
    if not _has_types(stored, int, int):
        raise DamagedError("the store's record of its clock is damaged; run `mnemule verify --repair`")
    return Clock(*stored)


def write_clock(tables: Tables, clock: Clock) -> None:
    tables.set_meta(CLOCK, clock)


def _take_new(tables: Tables, random: Random, name: str, former: list[Identity]) -> None:
    seed = random(SEED_BYTES)
    tables.set_meta(CURRENT, Identity(name, seed, Signer(seed, name).author.node))
    if former:
        tables.set_meta(FORMER, former[:FORMER_MAX_IDENTITIES])


def _has_types(fields: object, *types: type) -> TypeGuard[list[Any]]:
    return isinstance(fields, list) and tuple(map(type, fields)) == types
