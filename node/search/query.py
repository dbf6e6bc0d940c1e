"""A query as the caller gave it, and the one parse of its text that the index and the planner share."""

import re
from typing import NamedTuple

from mnemule.crdt.hlc import to_ms
from mnemule.node.base.times import from_ms
from mnemule.node.base.windows import ALL_TIME, Window
from mnemule.node.facts.knowledge import Knowledge
from mnemule.palace.source import DAY_MS, Period, Scope, Visibility
from mnemule.palace.text.wording import Wording, read_wording
from mnemule.trace.extract.statements import Question

QUESTION_MAX_CHARACTERS = 1000

_WORD = re.compile(r"\w+(?:[-./\\]\w+)*")
# Loading the language packs would slow a new process's first search. Only facts, or one of these words, need them.
_MAY_NAME_PERIOD = re.compile(
    r"\b(?:\d{4}|ago|last|past|today|yesterday"
    r"|january|february|march|april|may|june|july|august|september|october|november|december)\b"
)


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

    @property
    def visibility(self) -> Visibility:
        until_ms = min((each for each in (self.until_ms, self.window.until_ms) if each is not None), default=None)
        return Visibility(self.scope, self.today, until_ms, self.project, self.or_no_project, self.window.since_ms)


class ParsedQuery(NamedTuple):
    wording: Wording
    period: Period | None  # The days that it names, such as those of "last week".
    question: Question | None = None  # What it asks of the facts. None if the scope has no facts.
    words: tuple[str, ...] = ()  # As they are written, for finding the names of entities.


def parse(query: Query, knowledge: Knowledge) -> ParsedQuery:
    """Reads the text of a query. Nothing else does, so the index and the planner can't disagree about it."""
    wording = read_wording(query.text)
    owner = knowledge.owner(query.scope)
    has_facts = bool(owner.name) and not knowledge.of(owner).index.is_empty()
    dated = bool(_MAY_NAME_PERIOD.search(query.text.lower()))
    if not has_facts and not dated:
        return ParsedQuery(wording, None)

    text = query.text[:QUESTION_MAX_CHARACTERS]
    question, window = knowledge.node.device.extractor.read_query(text, owner.name, from_ms(query.now_ms), dated)
    period = Period(to_ms(window.start) // DAY_MS, to_ms(window.end) // DAY_MS - 1) if window else None
    return ParsedQuery(wording, period, question if has_facts else None, tuple(_WORD.findall(text)))
