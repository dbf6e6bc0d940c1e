"""The targets that read a caller's text: dates, filters, rules, messages and files."""

import gzip
import io
import json
import zipfile
from contextlib import ExitStack, suppress
from datetime import UTC, datetime, timedelta, timezone
from functools import cache
from typing import Any

from mnemule.crdt.errors import UsageError
from mnemule.crdt.hlc import to_ms
from mnemule.node.base.filters import select
from mnemule.node.base.times import parse_time
from mnemule.node.importers.dates import DATE_ORDERS, read_time, settle_order
from mnemule.sim.fuzz import nodes
from mnemule.sim.fuzz.draws import Draws, text_of
from mnemule.trace.extract.extractor import Extractor
from mnemule.trace.extract.statements import Setting
from mnemule.trace.facts import rules

DATES = (
    *("2024-03-15", "2024-03-15T10:30:00.25+05:30", "15.03.2024 10:30", "01/02/24", "Fri, 15 Mar 2024 10:30:00 GMT"),
    *("March 15th, 2024 at 10:30 p.m.", "2024年3月15日", "45366,5", "1710498600000", "20240315103000", "9999-12-31"),
)
MESSAGES = (
    "I moved to Porto on 3 March 2019, and I've worked at Bexmoor for 12 years. My sister Tam is 34.",
    "Pump 3 was in bay 2 until last Tuesday; the oil interval of generator 2 is 250 hours, not 200.",
    "im allergic to kiwi?? next month i'll start at the depot, 2 weeks ago we adopted a cat named Io",
    "Ich wohne seit 2020 in Köln. Vivo en León desde hace tres años. J'habite à Lyon. İzmir'de yaşıyorum.",
    "Where did my sister's boss live between May 2020 and the 5th of June? How many times in the last 99 days?",
)
RULES = (*rules.BUILT_IN[2:4], 'near(X, "bay 2") :- in(X, _), by(X, Y), X != Y.')
FILTERS = (
    '{"user_id": "u", "AND": [{"n": {"gte": 1, "lt": 2.5}}, {"OR": [{"tags": ["a"]}, {"NOT": [{"flag": "*"}]}]}]}',
    '{"created_at": {"gt": "2024-03-15"}, "memory": {"icontains": "pump", "nin": [null], "ne": {}}, "run_id": 7}',
)
_ITEM = {"memory": "Pump 3", "user_id": "u", "n": 2, "tags": ["a", 1.5], "flag": True, "deep": {"a": None}}
_MOMENTS = (
    datetime(2024, 2, 29, 12, tzinfo=UTC),
    datetime.min.replace(tzinfo=timezone(timedelta(hours=23))),
    datetime.max.replace(tzinfo=timezone(-timedelta(hours=23))),
)
_SUFFIXES = (".json", ".csv", ".md", ".txt")
_CHAT = {"author": {"role": "user"}, "content": {"content_type": "text", "parts": ["Hi"]}, "create_time": 1.7e9}
_UUID = "6f1c2a3e-0000-4000-8000-000000000001"
_RECORDS: tuple[Any, ...] = (
    {"text": "Pump 3", "user": "u", "date": "2024-03-15", "time": "10:30", "metadata": {"a": [1]}, "role": "user"},
    {"results": [{"id": _UUID, "memory": "Hi", "hash": "0", "created_at": "2024-03-15", "expiration_date": None}]},
    [{"id": "c", "title": "t", "current_node": "m", "mapping": {"m": {"parent": None, "message": _CHAT}}}],
    [{"uuid": "c", "name": "t", "chat_messages": [{"uuid": "m", "sender": "human", "text": "Hi", "content": []}]}],
    {"type": "user", "sessionId": "s", "uuid": "m", "message": {"role": "user", "content": [{"text": "Hi"}]}},
    {"type": "entity", "name": "Tam", "entityType": "person", "observations": ["Likes tea"]},
    {"type": "relation", "from": "Tam", "to": "Io", "relationType": "owns"},
    {"uuid": "e", "fact": "Tam owns Io", "name": "OWNS", "source_node_uuid": "a", "target_node_uuid": "b"},
    {"ids": ["a"], "documents": ["Hi"], "metadatas": [{"date": "2024-03-15"}]},
)


def dates(data: bytes) -> None:
    """A date is refused, or has an offset and reads back as itself."""
    text, found = text_of(data), []
    for order in (None, *DATE_ORDERS):
        with suppress(UsageError):
            found.append(read_time(text, order))
    with suppress(UsageError):
        settle_order(enumerate(text.splitlines()))
    with suppress(UsageError):
        found.append(parse_time(text, "the date", end_of_day=True))
    for moment in filter(None, found):
        assert moment.utcoffset() is not None
        assert to_ms(parse_time(moment.isoformat(), "the date")) == to_ms(moment)


def filters(data: bytes) -> None:
    """A filter is refused up front, or else gives a verdict on any note; and its negation gives the other."""
    try:
        given = json.loads(data)
    except (ValueError, RecursionError):
        draws = Draws(data)
        given = draws.bent(draws.bent(json.loads(draws.choice(FILTERS))))
    try:
        plain, negated = (select("u", None, None, each) for each in (given or {}, {"NOT": [given or {}]}))
    except UsageError:
        return
    for moment in _MOMENTS:
        fields = _ITEM | {"created_at": moment.isoformat()}
        assert plain.test(fields) is not negated.test(fields)


def rule(data: bytes) -> None:
    try:
        parsed = rules.parse(text_of(data))
    except UsageError:
        return
    assert rules.parse(parsed.text) == parsed


def extractor(data: bytes) -> None:
    """Any text can be read at any date, and each statement points into it."""
    text, said_at = text_of(data), _MOMENTS[len(data) % len(_MOMENTS)]
    first = Extractor().statements(text, Setting("Ines", "user", said_at))
    for statement in (*first, *Extractor().statements(text, Setting("Tam", "assistant", said_at, "Ines", first))):
        assert 0 <= statement.span[0] < statement.span[1] <= len(text)
        assert statement.subject
        assert statement.value or statement.negated
    Extractor().read_query(text, "Ines", said_at)


def importer(data: bytes) -> None:
    """A file is refused with nothing stored, or its notes come in once. The first byte chooses its suffix."""
    draws = Draws(data)
    kind = draws.below(2 * len(_SUFFIXES))
    if kind < len(_SUFFIXES):
        content, suffix = data[1:], _SUFFIXES[kind]
    else:
        content, suffix = json.dumps(draws.bent(draws.bent(draws.choice(_records()))), default=str).encode(), ".json"
    with ExitStack() as stack:
        folder = nodes.scratch(stack)
        memory, path = nodes.opened(stack, folder, "a"), folder / f"notes{suffix}"
        path.write_bytes(content)
        try:
            first = memory.import_from(path, "u")
        except UsageError:
            assert not memory.log()
            return
        digest, again = memory.digest(), memory.import_from(path, "u")
        assert (again["added"], again["known"], memory.digest()) == (0, first["added"] + first["known"], digest)
        json.dumps(first, ensure_ascii=False).encode()
        memory.export(folder / "export.jsonl")


@cache
def _records() -> list[Any]:
    return [*_RECORDS, *map(json.loads, nodes.history().export.splitlines())]


def importer_seeds() -> list[bytes]:
    table = b'sep=;\r\nUser;Date;Note\r\nu;15.03.2024;"Pump ""3""\r\nleaks"\r\n'
    prose = b"---\ndate: 2024-03-15\n---\n# Pumps\n\n- 2024-03-16: one\n  - two\n\n> three\n\n```\nfour\n```\n"
    with zipfile.ZipFile(zipped := io.BytesIO(), "w") as archive:
        archive.writestr(zipfile.ZipInfo("a/notes.csv"), table, zipfile.ZIP_DEFLATED)
    pickled = b"\x80\x04}\x94\x8c\x01a}\x94\x8c\x04data\x8c\x02Hiss}\x86."
    files = [json.dumps(record).encode() for record in _records()]
    files += [zipped.getvalue(), gzip.compress(files[0], mtime=0), pickled]
    texts = [b"\1" + table, b"\1" + table.decode().encode("utf-16"), b"\2" + prose, b"\3" + prose]
    return [*(b"\0" + file for file in files), *texts, *(bytes([4, at, 9, 1, 9, 1]) for at in range(len(_records())))]
