"""A note read as an entry of a log: where and when it was, and its clauses."""

from collections.abc import Callable, Iterator, Mapping
from datetime import UTC, date, datetime, time
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from mnemule.node.answers.language.clauses import Clause
from mnemule.node.answers.language.event_rules import read_clauses
from mnemule.node.answers.language.periods import Period, TimePhrases, told_period
from mnemule.node.answers.language.texts import Text, read_text
from mnemule.node.answers.language.words import Name, Word
from mnemule.node.results import Item
from mnemule.palace.segments.labels import VALUE_MAX_CHARS, name_words
from mnemule.palace.text.analysis import terms

# A longer note is a document or a chat's turn. It may well speak of things that did not happen when it was written.
ENTRY_MAX_CHARS = 600
READ_MAX_CHARS = 4000
DEFINITION_MAX_WORDS = 7

# A metadata key with one of these words says where a note's things are, or which machine they are part of.
_SITE_WORDS = frozenset({"site", "location", "ship", "vessel", "farm", "clinic", "plant", "facility", "depot"})
_SITE_WORDS |= {"standort", "schiff", "sitio", "ubicacion", "planta", "buque", "lieu", "navire"}
_MACHINE_WORDS = frozenset({"asset", "machine", "equipment", "unit", "aircraft", "tail", "vehicle", "host", "rig"})
PLACE_WORDS = _SITE_WORDS | _MACHINE_WORDS
_AUTHOR_KEYS = frozenset({"author", "by", "technician", "tech", "engineer", "mechanic", "operator", "who"})
_KEY_ENDINGS = frozenset({"id", "no", "number", "name", "tag", "code"})


class Place(NamedTuple):
    """What tells two things of one name apart. Notes with no site share one place."""

    site: str | None = None
    machine: str | None = None
    project: str | None = None
    circle: str | None = None

    def __str__(self) -> str:
        return " ".join(filter(None, self)) or "no site"

    @property
    def key(self) -> tuple[str, ...]:
        """The form in which places are compared."""
        return _keys(self)


@lru_cache(maxsize=256)
def _keys(place: Place) -> tuple[str, ...]:
    return tuple("".join(name_words(part or "")) for part in place)


@lru_cache(maxsize=256)
def place_field(key: str) -> str | None:
    """Returns the field of `Place` that a metadata key fills: "machine" for "Asset ID", None for "priority"."""
    first, *rest = name_words(key) or [""]
    if not _KEY_ENDINGS.issuperset(rest):
        return None
    return "site" if first in _SITE_WORDS else "machine" if first in _MACHINE_WORDS else None


def labels_in(metadata: Mapping[str, Any] | None) -> Iterator[tuple[str, str]]:
    """Yields the keys and values of the metadata that a question can name."""
    for key, value in (metadata or {}).items():
        for each in value if isinstance(value, list) else [value]:
            if type(each) is int or (isinstance(each, str) and len(each) <= VALUE_MAX_CHARS and each.strip()):
                yield key, str(each)


class Parsed(NamedTuple):
    """What a text says. Notes with one text share it, so nothing may change it."""

    text: Text
    clauses: list[Clause]


def parse(written: str, shorthand: Mapping[str, frozenset[str]]) -> Parsed:
    text = read_text(written, shorthand=shorthand)
    return Parsed(text, read_clauses(text))


class Entry:
    """One note. Its text is read only when that is needed."""

    def __init__(
        self,
        item: Item,
        written_at: datetime,
        row: int,
        order: int,
        time_phrases: TimePhrases,
        parser: Callable[[str], Parsed],
    ) -> None:
        self.item = item
        self.written_at = written_at
        self.row = row
        self._order = order
        self._time_phrases = time_phrases
        self._parser = parser

    @cached_property
    def _parsed(self) -> Parsed:
        return self._parser(self.item["memory"][:READ_MAX_CHARS])

    @property
    def text(self) -> Text:
        return self._parsed.text

    @property
    def clauses(self) -> list[Clause]:
        return self._parsed.clauses

    @cached_property
    def statements(self) -> list[Word]:
        """Its words, but for those of its questions."""
        return [word for clause in self.clauses if not clause.is_question for word in clause.words]

    @property
    def is_brief(self) -> bool:
        """Whether it reads as a record of what happened, and not as a document or a conversation."""
        return len(self.item["memory"]) <= ENTRY_MAX_CHARS and self.item["role"] != "tool"

    @property
    def is_conversation(self) -> bool:
        """Whether it is a turn of a chat, where one occasion may be spoken of again and again."""
        return "run_id" in self.item and ("actor_id" in self.item or self.item["role"] == "assistant")

    @property
    def is_definition(self) -> bool:
        """Whether it explains the log's words, as in "u/s means broken", and so tells of no event."""
        return any(
            clause.has("means") and clause.words[0].stem and len(clause.words) <= DEFINITION_MAX_WORDS
            for clause in self.clauses
        )

    @property
    def is_correction(self) -> bool:
        return any(clause.has("correction") for clause in self.clauses)

    @property
    def author(self) -> str | None:
        labels = (value for key, value in labels_in(self.item["metadata"]) if key.lower() in _AUTHOR_KEYS)
        return self.item.get("actor_id") or next(labels, None)

    @cached_property
    def label_names(self) -> list[Name]:
        """The numbered things that its metadata names, other than as a place."""
        values = (value for key, value in labels_in(self.item["metadata"]) if not place_field(key))
        return [name for value in values if any(map(str.isdigit, value)) for name in read_text(value).names]

    @cached_property
    def place(self) -> Place:
        labels = sorted(labels_in(self.item["metadata"]), key=lambda label: label[0] == "site")
        fields = {field: value for key, value in labels if (field := place_field(key))}
        return Place(**fields, project=self.item.get("project"), circle=self.item.get("circle"))

    @cached_property
    def label_stems(self) -> frozenset[str]:
        """The stems of its metadata values and of its speaker's name."""
        values = [self.item.get("actor_id", ""), *(value for _, value in labels_in(self.item["metadata"]))]
        stems = {term for value in values for term in terms(value)}
        synonyms = self.text.vocabulary.synonym_stems
        return frozenset(synonyms.get(stem, stem) for stem in stems)

    @cached_property
    def days(self) -> Period:
        """When what it tells happened. That is the day on which it was written, unless it names another."""
        written = Period(self.written_at.date(), self.written_at.date())
        eventful = [clause for clause in self.clauses if clause.events]
        if not self.clauses or any(clause.has("now") for clause in self.clauses):
            return written
        stop = (eventful or self.clauses)[0].stop
        return told_period(self.text, stop, self.written_at, self._time_phrases) or written

    @property
    def day(self) -> date:
        return self.days.first

    @property
    def happened_at(self) -> datetime:
        is_of_its_day = self.day == self.written_at.date()
        return self.written_at if is_of_its_day else datetime.combine(self.day, time.min, UTC)

    @property
    def when(self) -> str:
        """Its date, or its range of dates if it is no more exact than "last month"."""
        return str(self.day) if self.days.first == self.days.last else f"{self.days.first} to {self.days.last}"

    @property
    def place_in_time(self) -> tuple[date, datetime, int]:
        return self.day, self.written_at, self._order

    def sentence_of(self, clause: Clause) -> str:
        """Returns the whole text of a brief entry, and else the sentence that a clause is in."""
        if self.is_brief:
            return " ".join(self.item["memory"].split())
        starts = [each.first for each in self.clauses if each.starts_sentence]
        first = max(start for start in starts if start <= clause.first)
        stop = min((start for start in starts if start > clause.first), default=len(self.text.words))
        return " ".join(self.text.spelled(first, stop).split())
