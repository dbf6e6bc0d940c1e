"""Values under a namespace and a key, kept as notes so that they replicate.

A put adds a note and deletes those that it found under the same key, so reading a key takes no longer for its having
been put often. Puts that did not see each other leave several live notes. Every node then takes the newest of them
for the value, and the next put deletes them all.
"""

import json
import logging
from collections.abc import Generator, Iterator, Mapping
from typing import Any, NamedTuple

from mnemule.crdt.edits import METADATA_PREFIX, TEXT, TOPICS_MAX_PER_NOTE, Edit, Origin
from mnemule.crdt.errors import UsageError, quoted
from mnemule.crdt.notes import Note
from mnemule.crdt.ops import Kind
from mnemule.node.agents.strength import strength_of
from mnemule.node.base import arguments
from mnemule.node.base.filters import select
from mnemule.node.base.times import created_at
from mnemule.node.core import circles, lookup
from mnemule.node.core.items import id_text
from mnemule.node.core.node import Node
from mnemule.node.core.screen import screened
from mnemule.node.search import hits
from mnemule.palace.source import Scope
from mnemule.trace.views.note_views import Views
from mnemule.trace.write.writer import Writer

Namespace = tuple[str, ...]

VALUE_MAX_BYTES = 2 * 1024 * 1024
SEARCHES_MAX_COUNT = 32
# A note has a topic for each prefix of its namespace, the empty one included, and two more.
NAMESPACE_MAX_LABELS = TOPICS_MAX_PER_NOTE - 3
# The first word of each kind of topic. The rest of a topic is a JSON list of labels.
_KEY, _AT, _UNDER = "key", "at", "under"
_VALUE = METADATA_PREFIX + "value"
_PUTS = METADATA_PREFIX + "puts"  # How many notes its writer had seen under the key, itself included.
_FIRST_PUT_AT = METADATA_PREFIX + "first_put_at"

logger = logging.getLogger("mnemule")


class Put(NamedTuple):
    namespace: Namespace
    key: str
    value: dict[str, Any] | None  # From `plain_value`. None deletes the key.
    text: str = ""  # What a search finds it by.


class Entry(NamedTuple):
    namespace: Namespace
    key: str
    value: dict[str, Any]
    first_put_at: str
    put_at: str
    score: float | None = None


def plain_value(value: object) -> dict[str, Any]:
    """Returns a value as JSON has it. Raises UsageError for one that can't be stored."""
    if not isinstance(value, Mapping):
        raise UsageError(f"a value must be a dict, not {type(value).__name__}")
    try:
        plain: dict[str, Any] = arguments.metadata_registers({"value": dict(value)}, VALUE_MAX_BYTES)[_VALUE]
    except UsageError as error:
        raise UsageError(f"the value can't be stored as a note's metadata: {error}") from None
    return plain


class KeyedNotes:
    """The keys of one user, in the project that the node works in."""

    def __init__(self, node: Node, user_id: str) -> None:
        # A note's agent id is its namespace here, so that the index can narrow a search to it. That is no agent.
        self._node = node.with_policy(sandbox=False)
        self._user_id = arguments.required_scope(user_id, None, None).user

    def get(self, namespace: Namespace, key: str) -> Entry | None:
        with self._node.store.read() as views:
            note = self._holder(views, _topic(_KEY, *namespace, key))
            return note and _entry(note)

    def newest(self, prefix: Namespace) -> Generator[Entry]:
        """Yields the entries in a namespace and those below it, the last put first. Close it when done."""
        given = set()
        with self._node.store.read() as views:
            for note in filter(self._is_shown, views.newest_in_topic(self._user_id, _topic(_UNDER, *prefix))):
                if _key_topic(note) not in given:
                    given.add(_key_topic(note))
                    yield _entry(note)

    def matching(self, prefix: Namespace, query: str) -> Generator[Entry]:
        """Yields the entries that bear on a query, best first, from a namespace and below it. Close it when done."""
        under = _topic(_UNDER, *prefix)
        agent_ids = self._agent_ids_to_search(prefix)
        if len(agent_ids) == 1:
            yield from self._hits(agent_ids[0], under, query, by_strength=False)
            return
        # Each search scales its scores by its own best hit, so several are merged by a measure that doesn't.
        found = [entry for agent_id in agent_ids for entry in self._hits(agent_id, under, query, by_strength=True)]
        yield from sorted(found, key=lambda entry: -(entry.score or 0))

    def _agent_ids_to_search(self, prefix: Namespace) -> list[str | None]:
        """Returns the agent ids of the namespaces under a prefix, or None for all if that is quicker than each."""
        topics = (_topic(_AT, *prefix), _topic(_UNDER, *prefix), _topic(_UNDER))
        with self._node.store.read() as views:
            at, under, in_all = (views.count_topic_ops(self._user_id, topic) for topic in topics)
            if at == under:
                return [_agent_id(prefix)] if at else []
            if 2 * under > in_all:
                return [None]
            found = dict.fromkeys(note.origin.agent_id for note in views.newest_in_topic(self._user_id, topics[1]))
        return list(found) if len(found) <= SEARCHES_MAX_COUNT else [None]

    def _hits(self, agent_id: str | None, under: str, query: str, by_strength: bool) -> Iterator[Entry]:
        asked = hits.query_of(self._node, query, Scope(self._user_id, agent_id, None))
        with hits.search(self._node, asked) as search:
            views = search.knowledge.views
            for item in search.items(select(self._user_id, None, None, {"searchable": True})):
                note = lookup.find(views, item["id"], self._node.sight())
                holder = self._holder(views, _key_topic(note)) if note and under in note.origin.topics else None
                if note and holder and holder.id == note.id:
                    score = min(strength_of(search.bearing(item)), 1.0) if by_strength else item["score"]
                    yield _entry(note)._replace(score=score)

    def write(self, puts: list[Put]) -> None:
        """Carries out puts of different keys, all or none."""
        node = circles.for_new_notes(self._node)  # A put must not delete the same key of another circle.
        additions = [put for put in puts if put.value is not None]
        self._check_deletes([put for put in puts if put.value is None], node.store.circle)
        with node.store.read() as views:
            drafts = [self._edit(views, put) for put in additions]
        edits = screened(node, drafts)
        # While a value is in quarantine, readers keep the one that they had.
        held = {_topic_of(put) for put, edit in zip(additions, edits, strict=True) if edit.flags}

        def write(writer: Writer) -> list[bytes]:
            for topic in map(_topic_of, puts):
                for note in [] if topic in held else self._live(writer.views, topic):
                    writer.edit(note, Kind.DELETE)
            fleet = node.fleet()
            return [writer.add(fleet, edit).id for edit in edits]

        for put, edit, note_id in zip(additions, edits, node.write(write), strict=True):
            if edit.flags:
                logger.warning(
                    "The value for %s is quarantined: %s. It takes effect after `mnemule release %s`.",
                    quoted((*put.namespace, put.key)),
                    next(iter(edit.flags.values())),
                    id_text(note_id),
                )

    def _check_deletes(self, deletes: list[Put], circle: bytes | None) -> None:
        """Raises UsageError if a key would still be read after its delete, since another circle has it too."""
        if circle == self._node.store.circle:
            return
        with self._node.store.read() as views:
            for put in deletes:
                notes = filter(self._is_shown, views.newest_in_topic(self._user_id, _topic_of(put)))
                if any(note.circle != circle for note in notes):
                    raise UsageError(
                        f"{quoted((*put.namespace, put.key))} is in another circle than the one that this store "
                        "writes; delete it with a store on `memory.in_circle(NAME)`"
                    )

    def note_ids(self, prefix: Namespace, key: str | None) -> list[str]:
        """Returns the ids of every note that ever held a value for a key, or for any key in or below a namespace."""
        topic = _topic(_UNDER, *prefix) if key is None else _topic(_KEY, *prefix, key)
        with self._node.store.read() as views:
            notes = [*views.newest_in_topic(self._user_id, topic), *views.notes_touched_by(Kind.DELETE)]
        return sorted({id_text(note.id) for note in notes if topic in note.origin.topics and self._is_ours(note)})

    def _edit(self, views: Views, put: Put) -> Edit:
        if len(put.namespace) > NAMESPACE_MAX_LABELS:
            raise UsageError(f"the namespace has {len(put.namespace)} labels, over the limit of {NAMESPACE_MAX_LABELS}")
        key_topic = _topic_of(put)
        prefixes = (_topic(_UNDER, *put.namespace[:length]) for length in range(len(put.namespace) + 1))
        topics = (key_topic, _topic(_AT, *put.namespace), *prefixes)
        for topic in topics:
            arguments.checked_text(topic, "the namespace with its key", arguments.LABEL_MAX_BYTES)
        # The key is in the metadata as well, where the screen reads it and a person can filter by it.
        registers = arguments.metadata_registers({"item": put.key, "searchable": bool(put.text.strip())})
        registers[_VALUE] = put.value
        registers[_PUTS] = views.count_topic_ops(self._user_id, key_topic) + 1
        if before := self._holder(views, key_topic):
            registers[_FIRST_PUT_AT] = _entry(before).first_put_at
        text = put.text.strip() or "/".join((*put.namespace, put.key))
        registers[TEXT] = arguments.checked_text(text, "the indexed text", VALUE_MAX_BYTES)
        return Edit(registers, origin=Origin(self._user_id, _agent_id(put.namespace), topics=topics))

    def _holder(self, views: Views, key_topic: str) -> Note | None:
        """Returns the note that holds a key's value."""
        return next(filter(self._is_shown, views.newest_in_topic(self._user_id, key_topic)), None)

    def _live(self, views: Views, key_topic: str) -> list[Note]:
        """Returns all of a key's live notes. If the newest was put with every other in view, it is the only one."""
        notes = filter(self._is_ours, views.newest_in_topic(self._user_id, key_topic))
        newest = next(notes, None)
        if newest is None:
            return []
        put = newest.writes[0].edit
        saw_all = put.registers.get(_PUTS) == views.count_topic_ops(self._user_id, key_topic)
        return [newest] if saw_all and not put.flags else [newest, *notes]

    def _is_ours(self, note: Note) -> bool:
        return (note.origin.user_id, note.origin.project) == (self._user_id, self._node.policy.writes_to)

    def _is_shown(self, note: Note) -> bool:
        return self._is_ours(note) and self._node.sight().admits(note)


def _topic(kind: str, *labels: str) -> str:
    return f"{kind} {json.dumps(labels, ensure_ascii=False, separators=(',', ':'))}"


def _topic_of(put: Put) -> str:
    return _topic(_KEY, *put.namespace, put.key)


def _key_topic(note: Note) -> str:
    return note.origin.topics[0]


def _agent_id(namespace: Namespace) -> str:
    return "/" + "/".join(label.strip() for label in namespace)


def _entry(note: Note) -> Entry:
    *namespace, key = json.loads(_key_topic(note).removeprefix(_KEY))
    put_at = created_at(note)
    first_put_at = note.value(_FIRST_PUT_AT) if _FIRST_PUT_AT in note.versions else put_at
    return Entry(tuple(namespace), key, note.value(_VALUE), first_put_at, put_at)
