"""What an importer hands to the store."""

import json
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from blake3 import blake3

from mnemule.crdt.assertions import Assertion
from mnemule.crdt.edits import SourceMark
from mnemule.crdt.ops import id_of


class GivenFact(NamedTuple):
    """A fact that the source states outright, such as a graph's edge. Its span is the whole note."""

    subject: str
    relation: str
    value: str
    valid_from: datetime | None = None
    valid_to: datetime | None = None
    negated: bool = False
    single: bool | None = None  # None leaves it to the language packs, and is False if they don't know it.


class GivenLoan(NamedTuple):
    """The facts of a note that took words from other notes, as an export lists them."""

    facts: tuple[Assertion, ...]
    lenders: tuple[bytes, ...]


class Record(NamedTuple):
    id: bytes  # 16 bytes that come from the source alone, so they are the same on every node.
    text: str
    user_id: str | None = None
    agent_id: str | None = None
    run_id: str | None = None
    role: str = "user"
    actor_id: str | None = None
    created_at: datetime | None = None  # With an offset. None dates it now.
    metadata: Mapping[str, Any] | None = None
    expiration_date: str | None = None
    infer: bool = True  # Whether to extract facts from the text.
    facts: Sequence[GivenFact] = ()
    project: str | None = None
    circle: str | None = None  # The one that it was exported from.
    topics: Sequence[str] = ()
    quarantined: str | None = None  # The reason, if the source had quarantined it.
    sandboxed: bool = False
    episodic: bool = False
    trials: tuple[int, int] = (0, 0)  # Successes and failures.
    loan: GivenLoan | None = None
    replaced_by: bytes | None = None  # The id of the note that replaces it, which need not be here yet.
    is_in_order: bool = True  # Whether it was said after the record before it, to which a "she" may then refer.
    is_chat: bool = False  # Nobody typed it for keeping, so its secrets are redacted.
    is_exported: bool = False  # It is a note of another store, and so may be as large as any that a store can hold.
    changed_at: datetime | None = None  # When the source last changed it, if that is later than `created_at`.
    source: SourceMark | None = None
    corrects: bytes | None = None  # The note of which it is the source's present version, if that is here.
    # Stands for its id in its source. It goes in the header, so that it tells a later version of an erased record.
    slot_tag: bytes | None = None
    trusts_its_slot: bool = True  # False for a mere row number, unless its file is known to be the same table.


def derived_id(*parts: object) -> bytes:
    """Returns a record's id. Changing this, or any reader's key, makes all that was imported come in again."""
    return id_of(blake3(json.dumps(["mnemule import", *parts], sort_keys=True, default=str).encode()).digest())
