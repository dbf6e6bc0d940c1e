"""Reads what a question asks: its kind, the event and the period, and the words that say what it is about."""

from dataclasses import dataclass, replace
from datetime import datetime
from enum import Enum
from typing import Literal

from mnemule.node.answers.periods import ALL_DAYS, Period, asked_period
from mnemule.node.answers.words import CONTINUES, Text, Word, read_text
from mnemule.node.results.answers import Kind
from mnemule.trace.extract.extractor import Extractor

QUESTION_MAX_CHARS = 1000


class Matter(Enum):
    """What a question asks about its topic. Each value words it for `how`."""

    FAILURE = "failure"
    REPAIR = "repair"
    SERVICE = "service"
    PART = "replacement"
    STATE = "state"
    READING = "reading"
    MENTION = "mention"
    OWN_WORDS = "entry"  # Whatever the question's own words say, such as "watered the fern".


Wanted = Literal["date", "who", "sentence", "yes_no"]

# Words of these classes are the frame of a question, and no part of its topic.
_FRAME = (
    "light",
    "person",
    "not",
    "no_longer",
    "refusal",
    "still",
    "again",
    "contrast",
    "now",
    "done",
    "link",
    "generic",
)
# These are too, unless the question is answered by its own words.
_EVENTS = ("fault", "still_down", "mended", "back", "working", "fine", "service", "part", "new")
_TOPICAL = frozenset({"ask:premises", "ask:reading", "ask:period"})


@dataclass(frozen=True)
class Question:
    text: Text
    kind: Kind
    matter: Matter
    wanted: Wanted
    period: Period
    topical: list[int]  # The places of the words that say what it is about.
    telling: list[int]  # Those, and the words for its event.
    dated: set[int]  # The places of the words that name the period.
    quantity: str | None = None
    asks_if_down: bool = False  # "Is it broken?", to which "Yes" means the opposite of what it does to "Is it working?"
    is_beyond: bool = False  # It asks for a sum, a comparison or an exception.
    may_be_a_lookup: bool = False  # If no entry answers it, any note's sentence may.

    def at_any_time(self) -> "Question":
        return replace(self, period=ALL_DAYS)

    def has(self, *classes: str) -> bool:
        return any(word.is_a(*classes) for place, word in enumerate(self.text.words) if place not in self.dated)


def read_question(written: str, now: datetime, extractor: Extractor, shorthand: dict[str, frozenset[str]]) -> Question:
    """Reads a question. Relative dates count from `now`, and `shorthand` is what the log has defined."""
    text = read_text(written[:QUESTION_MAX_CHARS], is_question=True, shorthand=shorthand)
    period, dated = asked_period(text, now, extractor)
    text = text._replace(names=[name for name in text.names if dated.isdisjoint(range(name.first, name.stop))])
    return _Reader(text, period, dated).question()


class _Reader:
    def __init__(self, text: Text, period: Period, dated: set[int]) -> None:
        self._text = text
        self._period = period
        self._dated = dated
        self._words = [word for place, word in enumerate(text.words) if place not in dated]

    def question(self) -> Question:
        kind, matter = self._kind_and_matter()
        quantity = self._quantity() if matter == Matter.READING else None
        is_denied = self._has("not", "no_longer") and matter in (Matter.SERVICE, Matter.PART, Matter.REPAIR)
        is_marked = self._has("ask:last", "ask:first") and matter != Matter.OWN_WORDS
        is_about_a_thing = bool(self._text.names) and (matter != Matter.OWN_WORDS and quantity is not None)
        return Question(
            self._text,
            kind,
            matter,
            self._wanted(),
            self._period,
            self._topical(matter, quantity),
            self._topical(Matter.OWN_WORDS, None),
            self._dated,
            quantity,
            asks_if_down=self._asks_about_a_fault(),
            is_beyond=kind != "lookup" and (self._has("ask:beyond") or is_denied),
            may_be_a_lookup=kind != "count" and not is_marked and not is_about_a_thing,
        )

    def _has(self, *classes: str) -> bool:
        return any(word.is_a(*classes) for word in self._words)

    def _kind_and_matter(self) -> tuple[Kind, Matter]:
        event = self._event()
        has_name = bool(self._text.names)
        is_ordered = self._has("ask:last", "ask:first")
        order: Kind = "first" if self._has("ask:first") else "last"
        if self._has("ask:habit", "ask:future") and not self._has("ask:past"):
            return "lookup", Matter.OWN_WORDS
        if self._has("ask:times") or (self._has("ask:count") and (event or self._has("ask:note", "ask:mention"))):
            return "count", self._counted(event)
        if self._has("ask:count") and self._has("defect", "check", "remedy", "upkeep"):
            return "count", Matter.OWN_WORDS
        if self._has("ask:when", "ask:who") and not self._has("ask:status"):
            if self._has("ask:who") and event == Matter.STATE:
                return "lookup", Matter.OWN_WORDS
            if is_ordered or (self._is_past() and (event or has_name)):
                return order, Matter.MENTION if self._has("ask:mention") else self._dated_matter(event)
            return "lookup", Matter.OWN_WORDS
        if self._asks_for_a_reading(event):
            return "first" if order == "first" else "current", Matter.READING
        if self._asks_for_a_list(event):
            return "list", self._listed(event)
        if self._asks_for_a_state(event):
            return "current", Matter.STATE
        if (is_ordered and (event or has_name or (order == "last" and self._is_past()))) or (has_name and event):
            return (order, self._dated_matter(event)) if is_ordered or self._is_past() else ("lookup", Matter.OWN_WORDS)
        if has_name and self._has("ask:what") and not self._is_past() and not self._has("ask:why"):
            return "current", Matter.READING
        return "lookup", Matter.OWN_WORDS

    def _event(self) -> Matter | None:
        if self._has("part") or (self._has("new") and not self._has("fault", "service", "mended")):
            return Matter.PART
        if self._has("service"):
            return Matter.SERVICE
        if self._has("mended", "back"):
            return Matter.REPAIR
        if self._asks_about_a_fault():
            return Matter.FAILURE
        return Matter.STATE if self._has("working", "fine", "ask:usable", "ask:status") else None

    def _asks_about_a_fault(self) -> bool:
        is_denied = self._has("not", "no_longer") and self._has("working", "function")
        return is_denied or self._has("fault", "ask:fault", "refusal")

    def _is_past(self) -> bool:
        is_present = self._has("ask:present") and not self._has("ask:past")
        return not is_present or any(word.is_a("ask:date") for word in self._words)

    def _counted(self, event: Matter | None) -> Matter:
        if self._has("ask:mention") or (self._has("ask:note") and event is None):
            return Matter.MENTION
        if (
            event in (Matter.FAILURE, Matter.STATE)
            and not self._has("ask:times", "ask:past")
            and self._has("ask:present")
        ):
            return Matter.STATE if not self._has("ask:occurrence") else Matter.FAILURE
        return Matter.OWN_WORDS if event in (None, Matter.STATE) else event

    def _dated_matter(self, event: Matter | None) -> Matter:
        if event is None and self._text.names and (self._has("ask:reading") or self._ends_in_a_quantity()):
            return Matter.READING
        return Matter.OWN_WORDS if event is None else event

    def _listed(self, event: Matter | None) -> Matter:
        is_of_the_past = self._has("ask:past") or (self._period != ALL_DAYS and not self._has("ask:now"))
        if event == Matter.FAILURE and not is_of_the_past:
            return Matter.STATE
        return Matter.OWN_WORDS if event is None else event

    def _asks_for_a_reading(self, event: Matter | None) -> bool:
        if event in (Matter.PART, Matter.SERVICE, Matter.FAILURE, Matter.REPAIR) or self._has("ask:why"):
            return False
        if self._words and self._words[0].is_a("ask:yes_no") and not self._has("ask:request"):
            return False
        return self._ends_in_a_quantity() or (self._has("ask:reading") and bool(self._text.names))

    def _ends_in_a_quantity(self) -> bool:
        return self._quantity() is not None

    def _quantity(self) -> str | None:
        """Returns the last quantity that is asked for, and isn't part of a name such as "pressure switch"."""
        following = [*self._words[1:], None]
        pairs = zip(self._words, following, strict=False)
        found = [word.quantity for word, after in pairs if word.quantity and not (after and after.is_a("component"))]
        return found[-1] if found else None

    def _asks_for_a_list(self, event: Matter | None) -> bool:
        if self._has("ask:last", "ask:first", "ask:why"):
            return False
        if self._text.names:
            return self._has("ask:list") or (event == Matter.PART and self._has("ask:parts"))
        if event in (Matter.FAILURE, Matter.SERVICE, Matter.REPAIR, Matter.PART):
            return (self._has("ask:which", "ask:list", "ask:what") and not self._has("person")) or self._has(
                "ask:list", "ask:fault"
            )
        return event == Matter.STATE and self._has("ask:which", "ask:list") and self._has("working")

    def _asks_for_a_state(self, event: Matter | None) -> bool:
        if event not in (Matter.STATE, Matter.FAILURE, Matter.REPAIR):
            return False
        if self._has("ask:status", "ask:now"):
            return True
        if self._has("ask:last", "ask:first") or (
            event == Matter.STATE and self._has("ask:what") and not self._text.names
        ):
            return False
        return (
            event == Matter.STATE or not self._has("ask:past") or (event == Matter.REPAIR and self._has("ask:perfect"))
        )

    def _wanted(self) -> Wanted:
        if self._has("ask:when"):
            return "date"
        if self._has("ask:who"):
            return "who"
        is_open = self._has("ask:what", "ask:which", "ask:why", "ask:status")
        return "yes_no" if self._has("ask:yes_no", "ask:usable") and not is_open else "sentence" if is_open else "date"

    def _topical(self, matter: Matter, quantity: str | None) -> list[int]:
        places = []
        head: Word | None = None
        is_purpose = False
        for place, word in enumerate(self._text.words):
            if word.classes != CONTINUES:
                head = word
            if head and head.is_a("ask:usable") and matter == Matter.STATE:
                is_purpose = True
            if place in self._dated or not word.stem or word.is_in_name or head is None:
                continue
            is_proper = word.text[0].isupper() and not self._text.written.isupper()
            if _is_topical(head, matter, quantity) and not (is_purpose and self._text.names and not is_proper):
                places.append(place)
        return places


def _is_topical(word: Word, matter: Matter, quantity: str | None) -> bool:
    if matter == Matter.READING and (word.is_a("ask:reading") or (quantity and word.quantity == quantity)):
        return False
    if any(name.startswith("ask:") and name not in _TOPICAL for name in word.classes):
        return False
    if matter in (Matter.MENTION, Matter.OWN_WORDS):
        return not word.is_a(*_FRAME)
    if word.is_a("function") and not word.is_a("component") and matter in (Matter.STATE, Matter.FAILURE):
        return False
    return not word.is_a(*_FRAME, *_EVENTS)
