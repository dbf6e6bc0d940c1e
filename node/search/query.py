"""A query as the caller gave it, and the one parse of its text that the index and the planner share."""

import functools
import re
from typing import NamedTuple

from mnemule.crdt.hlc import to_ms
from mnemule.node.base.times import from_ms
from mnemule.node.base.windows import ALL_TIME, Window
from mnemule.node.facts.knowledge import Knowledge
from mnemule.node.search import periods
from mnemule.node.search.things import things_asked
from mnemule.palace.query.inquiry import Inquiry, NamedNode
from mnemule.palace.query.places import names_in
from mnemule.palace.segments.labels import name_words
from mnemule.palace.source import DAY_MS, Period, Scope, Visibility
from mnemule.palace.text.wording import read_wording
from mnemule.trace.extract.statements import Question
from mnemule.trace.log.op_log import Log

QUESTION_MAX_CHARACTERS = 1000

_WORD = re.compile(r"\w+(?:[-./\\]\w+)*")


class Query(NamedTuple):
    """The checked arguments of a search. Those that the index's `Visibility` has too are described there."""

    text: str
    scope: Scope
    now_ms: int  # What relative dates in the text count from.
    today: int | None
    until_ms: int | None
    project: str | None
    or_no_project: bool
    window: Window = ALL_TIME  # Unlike `until_ms`, it bounds only the notes, not the time at which facts are judged.
    circle: bytes | None = None

    @property
    def visibility(self) -> Visibility:
        until_ms = min((each for each in (self.until_ms, self.window.until_ms) if each is not None), default=None)
        return Visibility(
            self.scope, self.today, until_ms, self.project, self.or_no_project, self.window.since_ms, self.circle
        )


class ParsedQuery(NamedTuple):
    inquiry: Inquiry  # What it asks of the index.
    things: tuple[str, ...]  # The keys of the numbered things that it names.
    looks_back: bool
    question: Question | None = None  # What it asks of the facts. None if the scope has no facts.
    words: tuple[str, ...] = ()  # As they are written, for finding the names of entities.


def parse(query: Query, knowledge: Knowledge) -> ParsedQuery:
    """Reads the text of a query. Nothing else does, so the index and the planner can't disagree about it."""
    text = periods.with_iso_dates(query.text[:QUESTION_MAX_CHARACTERS])
    inquiry = Inquiry(read_wording(query.text), nodes=_named_nodes(knowledge.views.log, text))
    parsed = ParsedQuery(inquiry, things_asked(text), periods.looks_back(text))
    owner = knowledge.owner(query.scope)
    has_facts = bool(owner.name) and not knowledge.of(owner).index.is_empty()
    dated = periods.may_name_period(text)
    if not has_facts and not dated:
        return parsed

    question, window = knowledge.node.device.extractor.read_query(text, owner.name, from_ms(query.now_ms), dated)
    if window:
        period = Period(to_ms(window.start) // DAY_MS, to_ms(window.end) // DAY_MS - 1)
        inquiry = inquiry._replace(period=period, asks_only_when=periods.has_no_subject(inquiry.wording.terms))
        parsed = parsed._replace(inquiry=inquiry, looks_back=parsed.looks_back or period.last < query.now_ms // DAY_MS)
    if question.asks in ("past", "before", "after"):
        parsed = parsed._replace(looks_back=True)
    return parsed._replace(question=question if has_facts else None, words=tuple(_WORD.findall(text)))


def _named_nodes(log: Log, text: str) -> tuple[NamedNode, ...]:
    """Returns the nodes whose names are in a text. With only one node there is nothing to choose between."""
    nodes = list(log.node_names())
    if len(nodes) < 2:
        return ()
    named = set(map(" ".join, names_in(text)))
    return tuple(NamedNode(words, node) for node, name in nodes if (words := _words_of(name)) in named)


@functools.lru_cache(maxsize=4096)
def _words_of(name: str) -> str:
    return " ".join(name_words(name))
