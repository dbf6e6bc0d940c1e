"""The bodies of the ops that write notes. See docs/internals/format-op.md."""

import functools
import math
from collections.abc import Mapping
from datetime import date, datetime
from types import MappingProxyType
from typing import Any, NamedTuple

import msgpack

from mnemule.crdt.assertions import Assertion, read_assertions
from mnemule.crdt.ops import ADD_CLAIMS_MAX_BYTES, CREATING_KINDS, ID_BYTES, NOTE_KINDS, SALT_BYTES, Kind, Op

TEXT = "t"
EXPIRY = "x"
METADATA_PREFIX = "m."
PINNED = METADATA_PREFIX + "pinned"
SITE = METADATA_PREFIX + "site"
METADATA_MAX_DEPTH = 32
DEFAULT_ROLE = "user"
# Users' rules are notes of this agent and of no user, so they replicate, and are edited and deleted, like any.
RULES_AGENT = "mnemule.rules"
# In place of a register's name: a verdict on what no update can change.
WHOLE = "*"
TOPICS_MAX_PER_NOTE = 32


class Origin(NamedTuple):
    """What an add fixes for the life of a note."""

    user_id: str | None = None
    agent_id: str | None = None
    run_id: str | None = None
    role: str | None = None  # None is DEFAULT_ROLE.
    actor_id: str | None = None
    said_at: str | None = None  # None leaves the dating to the op's stamp.
    project: str | None = None
    topics: tuple[str, ...] = ()  # Labels by which a user's notes are counted and listed.

    @property
    def is_of_a_rule(self) -> bool:
        return self.agent_id == RULES_AGENT and self.user_id is None


class SourceMark(NamedTuple):
    """What an importer notes about the source of a write, so that importing again can bring its corrections."""

    changed_ms: int = 0  # When the source says that it last changed. 0 if it doesn't say.
    file_ms: int = 0  # When its file was last saved.
    path: str = ""  # The file, for a record that is known by its place in one.
    slot: str = ""  # The record's id in its source, where the note's own id doesn't come from that alone.
    rewritten: bool = False  # The caller's function had its say on the text.


_ORIGIN_KEYS = "uarongpk"
_NO_ORIGIN = Origin()
_PACK_START_BYTES = 400  # The default asks the system for 256 KB each time.
_PLAIN_KEYS = frozenset(TEXT + _ORIGIN_KEYS[:-1])  # All that most notes have.
_TEXTS = frozenset({str})
NO_TRIALS = (0, 0)
TRIALS_MAX = 1 << 32
NO_FLAGS: Mapping[str, str] = MappingProxyType({})


class Edit(NamedTuple):
    registers: Mapping[str, Any]  # The text, the expiry date and each metadata key that is written.
    saw: tuple[bytes, ...] = ()  # The ids of the ops on this note that it comes after.
    origin: Origin = _NO_ORIGIN
    facts: tuple[Assertion, ...] = ()  # What its text states.
    flags: Mapping[str, str] = NO_FLAGS  # By register, why a guard quarantined it.
    sandboxed: bool = False
    # Successes and failures: one for a trial; for an import, those that its source had counted.
    trials: tuple[int, int] = NO_TRIALS
    # Set by a fold of duplicates. On its repeat: the writes that it stands in for. On its deletes: that repeat.
    folds: tuple[bytes, ...] = ()
    # On an update or a delete, it says that the change is the source's, and no person's.
    source: SourceMark | None = None
    api_key: str | None = None  # The name of the server's key that wrote it.

    def pack(self, salt: bytes) -> bytes:
        """Returns the body of an op that makes this edit."""
        return salt + new_packer().pack(self.fields())

    def fields(self) -> dict[str, object]:
        """Returns the map that follows the salt in a body."""
        fields = _origin_fields(self.origin).copy()
        if self.saw:
            fields["s"] = self.saw
        if self.facts:
            fields["f"] = [fact.fields() for fact in self.facts]
        if self.flags:
            fields["q"] = dict(self.flags)
        if self.sandboxed:
            fields["b"] = True
        if self.trials != NO_TRIALS:
            fields["y"] = self.trials
        if self.folds:
            fields["w"] = self.folds
        if self.source:
            fields["v"] = self.source
        if self.api_key:
            fields["z"] = self.api_key
        fields.update(self.registers)
        return fields


def new_packer() -> msgpack.Packer:
    """Returns a packer for the fields of edits. It can be used again and again, by one thread."""
    return msgpack.Packer(buf_size=_PACK_START_BYTES)  # type: ignore[call-arg]


_PLAIN_REST = Edit({})[3:]


def plain_edit(registers: Mapping[str, Any], origin: Origin) -> Edit:
    """Returns the edit of a new note that has nothing but these. It is twice as quick as the constructor."""
    return tuple.__new__(Edit, (registers, (), origin) + _PLAIN_REST)  # noqa: RUF005


@functools.lru_cache(maxsize=16)
def _origin_fields(origin: Origin) -> dict[str, object]:
    return {key: value for key, value in zip(_ORIGIN_KEYS, origin, strict=True) if value is not None and value != ()}


def read_edit(op: Op) -> Edit | None:
    """Returns the op's body, or None if it is erased, void, of another kind or makes no sense. Nodes judge alike."""
    return _read(op) if op.claims.kind in NOTE_KINDS and op.note is not None else None


def read_record(op: Op) -> Edit | None:
    """Returns the body of an entry of the audit trail, which has a text and metadata as a note does."""
    return _read(op) if op.claims.kind == Kind.RECORD else None


def _read(op: Op) -> Edit | None:
    if op.body is None or op.void:
        return None
    if len(op.packed_claims) > ADD_CLAIMS_MAX_BYTES and op.creates:
        return None
    try:
        fields = msgpack.unpackb(op.body[SALT_BYTES:])
        return _checked(fields, op.claims.kind) if type(fields) is dict else None
    except ValueError:
        return None


def _checked(fields: dict[Any, Any], kind: int) -> Edit:
    """Raises ValueError for one that makes no sense."""
    if (
        kind in CREATING_KINDS
        and _PLAIN_KEYS.issuperset(fields)
        and TEXT in fields
        and _TEXTS.issuperset(map(type, fields.values()))
    ):
        return plain_edit({TEXT: fields.pop(TEXT)}, _plain_origin(*fields.items()))
    registers = _registers(fields, text_needed=kind in CREATING_KINDS)
    facts = read_assertions(fields["f"]) if "f" in fields and (TEXT in registers or kind == Kind.ENRICH) else ()
    flags, sandboxed = _flags(fields["q"]) if "q" in fields else NO_FLAGS, "b" in fields
    trials = _trials(fields["y"]) if "y" in fields else NO_TRIALS
    api_key = fields["z"] if type(fields.get("z")) is str else None
    if kind == Kind.ADD:
        return Edit(registers, (), _origin(fields), facts, flags, sandboxed, trials, api_key=api_key)
    saw = _op_ids(fields.get("s", []))
    source = _source_mark(fields["v"]) if "v" in fields else None
    if kind == Kind.IMPORT:
        return Edit(registers, saw, _origin(fields), facts, flags, sandboxed, trials, source=source, api_key=api_key)
    if kind in (Kind.UPDATE, Kind.RECORD):
        return Edit(registers, saw, _NO_ORIGIN, facts, flags, sandboxed, source=source, api_key=api_key)
    return Edit(
        {},
        saw,
        facts=facts if kind == Kind.ENRICH else (),
        flags=flags if kind == Kind.QUARANTINE else NO_FLAGS,
        trials=trials if kind == Kind.TRIAL else NO_TRIALS,
        folds=_op_ids(fields.get("w", [])) if kind in (Kind.REPEAT, Kind.DELETE) else (),
        source=source if kind == Kind.DELETE else None,
    )


def _op_ids(given: object) -> tuple[bytes, ...]:
    if type(given) is not list or any(type(op_id) is not bytes or len(op_id) != ID_BYTES for op_id in given):
        raise ValueError
    return tuple(given)


def _source_mark(given: object) -> SourceMark:
    """Returns an importer's mark. One that can't be read still says that the write is an importer's."""
    if type(given) is list and tuple(map(type, given[:5])) == (int, int, str, str, bool):
        return SourceMark(*given[:5])
    return SourceMark()


def _registers(fields: dict[Any, Any], text_needed: bool) -> dict[str, Any]:
    registers = {key: value for key, value in fields.items() if key in (TEXT, EXPIRY) or _is_metadata_key(key)}
    if type(registers.get(TEXT, None if text_needed else "")) is not str:
        raise ValueError
    if len(registers) > (TEXT in registers) and not is_json(registers, METADATA_MAX_DEPTH):
        raise ValueError
    if (expiry := registers.get(EXPIRY)) is not None:
        date.fromisoformat(expiry if type(expiry) is str else "")
    return registers


def _origin(fields: dict[Any, Any]) -> Origin:
    labels = list(map(fields.get, _ORIGIN_KEYS[:-1]))
    topics = fields.get("k", [])
    if type(topics) is not list or not set(map(type, labels)) <= {str, type(None)}:
        raise ValueError
    origin = Origin._make((*labels, tuple(t for t in topics[:TOPICS_MAX_PER_NOTE] if type(t) is str) if topics else ()))
    if origin.said_at is not None and datetime.fromisoformat(origin.said_at).tzinfo is None:
        raise ValueError
    return origin


@functools.lru_cache(maxsize=16)
def _plain_origin(*labels: tuple[str, str]) -> Origin:
    """Neighbours in the log mostly have the same."""
    return _origin(dict(labels))


def _trials(given: object) -> tuple[int, int]:
    if type(given) is list and len(given) == 2 and all(type(n) is int and 0 <= n < TRIALS_MAX for n in given):
        return given[0], given[1]
    return NO_TRIALS


def _flags(given: object) -> Mapping[str, str]:
    """Returns the reasons for a quarantine, by register. One that can't be read still quarantines the note."""
    if type(given) is dict and given and set(map(type, (*given, *given.values()))) == {str}:
        return given
    return {WHOLE: "its verdict can't be read"}


def _is_metadata_key(key: object) -> bool:
    return type(key) is str and key.startswith(METADATA_PREFIX)


def is_json(value: object, depth: int) -> bool:
    if type(value) is dict:
        return depth > 0 and all(type(key) is str and is_json(item, depth - 1) for key, item in value.items())
    if type(value) is list:
        return depth > 0 and all(is_json(item, depth - 1) for item in value)
    return math.isfinite(value) if type(value) is float else value is None or type(value) in (str, int, bool)
