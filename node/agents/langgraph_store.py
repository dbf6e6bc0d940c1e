"""LangGraph's `BaseStore` on a node. Users import it from `mnemule.langgraph`."""

import itertools
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from datetime import datetime
from typing import Any

import anyio.to_thread
from langgraph.store.base import (
    BaseStore,
    GetOp,
    InvalidNamespaceError,
    Item,
    ListNamespacesOp,
    MatchCondition,
    Op,
    PutOp,
    Result,
    SearchItem,
    SearchOp,
    get_text_at_path,
)

from mnemule import AsyncMemory, Memory, UsageError
from mnemule.crdt.errors import quoted
from mnemule.node.agents.keyed_notes import Entry, KeyedNotes, Namespace, Put, plain_value
from mnemule.node.agents.langgraph_filters import compile_filter
from mnemule.node.base import arguments
from mnemule.node.base.home import PathLike

DEFAULT_USER = "langgraph"
_WHOLE_VALUE = "$"
_ANY_LABEL = "*"


class MnemuleStore(BaseStore):
    """A LangGraph store whose items are notes, and so reach every node that this one syncs with.

    If two nodes put one key before they sync, both then give the later value. A put outlives a delete that hadn't
    seen it. Time to live is not supported.
    """

    def __init__(
        self,
        memory: Memory | AsyncMemory | PathLike | None = None,
        *,
        user_id: str = DEFAULT_USER,
        index: Mapping[str, Any] | None = None,
    ) -> None:
        """Opens the store.

        Args:
            memory: An open `Memory`, or the folder of one to open. Default: the user's own store.
            user_id: The user whose notes the items are. Each user, and each project, has a store of its own.
            index: LangGraph's index configuration. Its `fields` say what a query searches, by default every text in
                a value. `embed` and `dims` have no effect, since the node has its own encoder.
        """
        if isinstance(memory, AsyncMemory):
            memory = memory.memory
        self.memory = memory if isinstance(memory, Memory) else Memory(memory)
        self._notes = KeyedNotes(self.memory._node, user_id)
        self._fields = (index or {}).get("fields") or [_WHOLE_VALUE]

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        """Runs the reads and then the writes, as LangGraph's own stores do. The writes are one transaction."""
        ops = list(ops)
        puts = [self._put(op) for op in ops if isinstance(op, PutOp)]
        results = [None if isinstance(op, PutOp) else self._read(op) for op in ops]
        if puts:
            self._notes.write(list({(put.namespace, put.key): put for put in puts}.values()))
        return results

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        """Runs `batch` in a worker thread."""
        return await anyio.to_thread.run_sync(self.batch, list(ops))

    def erase(self, namespace: Namespace, key: str | None = None) -> None:
        """Removes every value that a key ever had, from all nodes. With no key, all in and below the namespace go.

        `put` and `delete` leave earlier values in the node's history.
        """
        if not _checked(namespace):
            raise InvalidNamespaceError("name the namespace to erase")
        if note_ids := self._notes.note_ids(tuple(namespace), key):
            self.memory.erase(note_ids)

    def _put(self, op: PutOp) -> Put:
        if op.ttl is not None:
            raise NotImplementedError("MnemuleStore has no time to live, since a device's clock may be wrong")
        if op.value is None:
            return Put(_checked(op.namespace), str(op.key), None)
        value = plain_value(op.value)
        fields = self._fields if op.index is None else op.index or []
        return Put(_checked(op.namespace), str(op.key), value, "\n".join(_texts(value, fields)))

    def _read(self, op: Op) -> Result:
        if isinstance(op, GetOp):
            entry = self._notes.get(_checked(op.namespace), str(op.key))
            return entry and Item(**_item_fields(entry))
        if isinstance(op, SearchOp):
            return self._search(op)
        if isinstance(op, ListNamespacesOp):
            return self._namespaces(op)
        raise UsageError(f"unknown operation: {type(op).__name__}")

    def _search(self, op: SearchOp) -> list[SearchItem]:
        is_wanted = compile_filter(op.filter)
        with closing(self._ranked(_checked(op.namespace_prefix), op.query)) as entries:
            page = itertools.islice((entry for entry in entries if is_wanted(entry.value)), *_bounds(op))
            return [SearchItem(**_item_fields(entry), score=entry.score) for entry in page]

    def _ranked(self, prefix: Namespace, query: str | None) -> Generator[Entry]:
        """Yields the entries that match the query and then the rest, since a LangGraph search never leaves any out."""
        matched = set()
        if query and query.strip():
            with closing(self._notes.matching(prefix, query)) as entries:
                for entry in entries:
                    matched.add((entry.namespace, entry.key))
                    yield entry
        with closing(self._notes.newest(prefix)) as entries:
            yield from (entry for entry in entries if (entry.namespace, entry.key) not in matched)

    def _namespaces(self, op: ListNamespacesOp) -> list[Namespace]:
        conditions = op.match_conditions or ()
        if unknown := {condition.match_type for condition in conditions} - {"prefix", "suffix"}:
            raise UsageError(f"a namespace is matched by its prefix or its suffix, not {quoted(unknown.pop())}")
        start = next((condition.path for condition in conditions if condition.match_type == "prefix"), ())
        known_start = _checked(tuple(itertools.takewhile(lambda label: label != _ANY_LABEL, start)))
        in_use = {entry.namespace for entry in self._notes.newest(known_start)}
        matching = (each for each in in_use if all(_meets(each, condition) for condition in conditions))
        return sorted({namespace[: op.max_depth] for namespace in matching})[slice(*_bounds(op))]


def _checked(namespace: Sequence[str]) -> Namespace:
    if isinstance(namespace, str) or not all(isinstance(label, str) for label in namespace):
        raise InvalidNamespaceError(f"a namespace is a tuple of texts, not {quoted(namespace)}")
    return tuple(namespace)


def _bounds(op: SearchOp | ListNamespacesOp) -> tuple[int, int]:
    start = arguments.count(op.offset, "offset")
    return start, arguments.count(start + arguments.count(op.limit, "limit"), "limit")


def _meets(namespace: Namespace, condition: MatchCondition) -> bool:
    extra = len(namespace) - len(condition.path)
    labels = namespace if condition.match_type == "prefix" else namespace[extra:]
    return extra >= 0 and all(
        wanted in (_ANY_LABEL, label) for wanted, label in zip(condition.path, labels, strict=False)
    )


def _texts(value: dict[str, Any], fields: Sequence[str]) -> Iterator[str]:
    for field in [fields] if isinstance(fields, str) else fields:
        yield from _leaves(value) if field == _WHOLE_VALUE else get_text_at_path(value, field)


def _leaves(value: Any) -> Iterator[str]:
    """Yields the texts and numbers in a value. Its field names and JSON's brackets would only blur a search."""
    if isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _leaves(part)
    elif value is not None and not isinstance(value, bool):
        yield str(value)


def _item_fields(entry: Entry) -> dict[str, Any]:
    return {
        "namespace": entry.namespace,
        "key": entry.key,
        "value": entry.value,
        "created_at": datetime.fromisoformat(entry.first_put_at),
        "updated_at": datetime.fromisoformat(entry.put_at),
    }
