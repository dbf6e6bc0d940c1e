"""Reads what a question asks: its kind, the event and the period, and the words that say what it is about."""

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from enum import Enum
from functools import cached_property
from typing import Literal

from mnemule.node.answers.periods import ALL_DAYS, Period, asked_period
from mnemule.node.answers.texts import Text, read_text
from mnemule.node.answers.words import CONTINUES, Word
from mnemule.node.results.answers import Kind
from mnemule.trace.extract.extractor import Extractor

QUESTION_MAX_CHARS = 1000

# Words of these classes are the frame of a question, and no part of its topic.
_FRAME = (
    *("light", "person", "not", "none", "no_longer", "refusal", "still", "again"),
    *("contrast", "now", "done", "link", "generic", "article", "possessive", "intent", "supposition", "recovery"),
)
# These are too, unless the question is answered by its own words.
_EVENTS = ("fault", "still_down", "mended", "back", "working", "fine", "service", "part", "new")
# These are the only classes of questions whose words may be part of the topic.
_TOPICAL = frozenset(
    {
        "ask:premises",
        "ask:reading",
        "ask:period",
        "ask:numbered",
        "ask:coded",
        "ask:category",
        "ask:coloured",
        "ask:past",
        "ask:function",
    }
)


class Matter(Enum):
    """What a question asks about its topic. Each value words it for `how`."""

    FAILURE = "failure"
    REPAIR = "repair"
    PROBLEM = "problem"  # A failure, or a mere defect.
    SERVICE = "service"
    PART = "replacement"
    STATE = "state"
    READING = "reading"
    MENTION = "note"  # Any note about it, whatever that says.
    OWN_WORDS = "entry"  # Whatever the question's own words say, such as "watered the fern".


_WORK = (Matter.SERVICE, Matter.PART, Matter.REPAIR)


def read_question(
    written: str, now: datetime, extractor: Extractor, shorthand: Mapping[str, frozenset[str]]
) -> "Question":
    """Reads a question. Relative dates count from `now`, and `shorthand` is what the log has defined."""
    text = read_text(written[:QUESTION_MAX_CHARS], is_question=True, shorthand=shorthand)
    period, dated = asked_period(text, now, extractor)
    names = [name for name in text.names if dated.isdisjoint(range(name.first, name.stop))]
    return Question(text._replace(names=names), period, dated | set(_asides(text)))


def _asides(text: Text) -> Iterator[int]:
    """Yields the places of words such as "going by the latest check", which say only where to look."""
    is_aside = False
    for place, word in enumerate(text.words):
        is_aside = word.is_a("ask:source") or (
            is_aside and word.key.isalnum() and not word.is_a("ask:what", "ask:when")
        )
        if is_aside and not word.is_in_name and not text.is_proper(place):
            yield place


def _is_a_state(word: Word) -> bool:
    """Whether a word asks if a thing does its job, so that the words after it only say what that is."""
    return word.is_a("ask:usable") or (word.is_a("working", "function") and word.is_ongoing)


@dataclass
class Question:
    text: Text
    period: Period
    taken: set[int]  # The places of the words that name the period, or are an aside.

    @cached_property
    def _words(self) -> list[Word]:
        return [word for place, word in enumerate(self.text.words) if place not in self.taken]

    def has(self, *classes: str) -> bool:
        return any(word.is_a(*classes) for word in self._words)

    @property
    def kind(self) -> Kind:
        return self._reading[0]

    @property
    def matter(self) -> Matter:
        return self._reading[1]

    @property
    def wanted(self) -> Literal["date", "who", "duration", "sentence", "yes_no"]:
        """The form that the answer should have."""
        if self.has("ask:when"):
            return "date"
        if self.has("ask:who"):
            return "who"
        if self.has("ask:duration") and self.matter == Matter.FAILURE:
            return "duration"
        if self.has("ask:what", "ask:which", "ask:why", "ask:status"):
            return "sentence"
        return "yes_no" if self.has("ask:yes_no", "ask:usable", "ask:whether") or self.kind == "current" else "date"

    @cached_property
    def quantity(self) -> str | None:
        """The quantity whose reading is asked for, if any."""
        return self._named_quantity if self.matter == Matter.READING else None

    @cached_property
    def asks_if_down(self) -> bool:
        """Whether it asks about a fault, so that "Yes" means the opposite of what it does to "Is it working?"."""
        is_denied = self.has("not", "no_longer") and self.has("working", "function")
        # In "Is it working down at Ridge?" and "Is it working or broken?", working is what is asked.
        return is_denied or (self.has("fault", "ask:fault", "refusal") and not self.has("working"))

    @property
    def is_beyond(self) -> bool:
        """Whether it asks for a sum, a comparison or an exception."""
        is_denied = self.has("not", "no_longer") and self.matter in (*_WORK, Matter.OWN_WORDS, Matter.MENTION)
        return self.has("ask:beyond") or (is_denied and self.kind != "current")

    @property
    def counts_objects(self) -> bool:
        """Whether it asks how many things, such as tyres, and not how many times."""
        return self.kind == "count" and not self.has("ask:times", "ask:note", "ask:occurrence", "defect", "ailment")

    @property
    def may_be_a_lookup(self) -> bool:
        """Whether any note's sentence may answer it, if no entry does."""
        if self.is_beyond and (self.text.names or self._event):
            return False
        if self.kind == "list" and self.matter == Matter.MENTION:
            return not self.text.names and self.period == ALL_DAYS
        if self.kind == "count":
            return self.counts_objects and self.matter == Matter.OWN_WORDS and not self.text.names
        if self.has("ask:last", "ask:first") and self.kind != "current":
            return False
        return not self.text.names or (self._event is None and self.quantity is None)

    @cached_property
    def topical(self) -> list[int]:
        """The places of the words that say what it is about."""
        return list(self._places_of_topic(self.matter))

    @property
    def telling(self) -> list[int]:
        """The places of those words, and of the words for its event or quantity."""
        return list(self._places_of_topic(Matter.OWN_WORDS))

    @cached_property
    def _reading(self) -> tuple[Kind, Matter]:
        if self.has("ask:habit", "ask:future") and not self.has("ask:past", "ask:perfect"):
            return "lookup", Matter.OWN_WORDS
        if self._asks_for_a_count():
            return "count", self._counted()
        if self.has("ask:when", "ask:who") and not self.has("ask:status"):
            return self._dated()
        if self.has("ask:duration") and self._event == Matter.FAILURE:
            return self._order, Matter.FAILURE
        if self.has("ask:news") and self._event is None:
            is_ordered = self.has("ask:last", "ask:first")
            return self._order if is_ordered else "list", Matter.MENTION
        if self._asks_for_a_reading():
            return "first" if self.has("ask:first") else "current", Matter.READING
        if self._asks_for_a_list():
            return "list", self._listed()
        if self._asks_for_a_state():
            return "current", Matter.STATE
        return self._otherwise()

    @cached_property
    def _event(self) -> Matter | None:
        if self.has("part") or (self.has("new") and not self.has("fault", "service", "mended", "ailment")):
            return Matter.PART
        if self.has("service"):
            return Matter.SERVICE
        if self.has("ailment"):
            return None
        if self.has("mended", "back"):
            return Matter.REPAIR
        if self.asks_if_down:
            return Matter.FAILURE
        if self.has("ask:problem") and (self.text.names or self.has("ask:when", "ask:count", "ask:times")):
            return Matter.PROBLEM
        return (
            Matter.STATE
            if self.has("working", "fine", "ask:usable", "ask:status") or self._asks_if_it_works()
            else None
        )

    @cached_property
    def _asks_if_it_can_be_used(self) -> bool:
        """Whether it asks what someone can do with a thing: "Can people draw water from pump 3?"."""
        words, names = self.text.words, self.text.names
        if not names or self.has("ask:request", "ask:what", "ask:when", "ask:who", "ask:count", "ask:times"):
            return False
        before = words[: names[0].first]
        start = next((place for place, word in enumerate(before) if word.is_a("ask:can")), len(before))
        # In "Can pump 3 be moved?", the thing follows at once.
        return any(word.is_content or word.is_a("person") for word in before[start + 1 : -1])

    def _asks_if_it_works(self) -> bool:
        """Whether it is "Is it up?" or "Does it work?", where the same words elsewhere say something else."""
        words = self._words
        if self._asks_if_it_can_be_used:
            return True
        if not words or not words[0].is_a("ask:present") or self.has("person"):
            return False
        pairs = itertools.pairwise(words)
        is_up = any(word.is_a("ask:up") and not before.is_past for before, word in pairs)
        does_its_job = bool(self.text.names) and any(word.is_a("function") and word.is_ongoing for word in words)
        return is_up or does_its_job or (words[0].is_a("ask:auxiliary") and self.has("ask:function"))

    @property
    def _order(self) -> Kind:
        return "first" if self.has("ask:first") else "last"

    @property
    def _is_of_the_present(self) -> bool:
        return self.has("ask:present", "ask:usable", "ask:can") and not self.has("ask:past", "ask:date")

    @cached_property
    def _named_quantity(self) -> str | None:
        """The last quantity that it names, other than in a name such as "pressure switch"."""
        pairs = zip(self._words, [*self._words[1:], None], strict=False)
        found = [word.quantity for word, after in pairs if word.quantity and not (after and after.is_a("component"))]
        return found[-1] if found else None

    def _asks_for_a_count(self) -> bool:
        if self.has("ask:times"):
            return True
        if not self.has("ask:count") or (self._named_quantity and not self.has("ask:note", "ask:occurrence")):
            return False
        if self._event or self.has("ask:note", "ask:mention", "defect", "check", "remedy", "upkeep"):
            return True
        # "How many baths has Rex had this year?", but not "How many cats have we got?"
        is_of_events = self.has("ask:past") and (self.has("ask:perfect") or bool(self.text.names))
        return is_of_events or (self.period != ALL_DAYS and (self.has("ask:occurrence") or bool(self.text.names)))

    def _counted(self) -> Matter:
        event = self._event
        if self.has("ask:mention") or (self.has("ask:note") and event is None and not self._has_a_verb()):
            return Matter.MENTION
        is_of_things = self._is_of_the_present and not self.has("ask:times", "ask:occurrence")
        if event in (Matter.FAILURE, Matter.STATE) and is_of_things:
            return Matter.STATE
        return Matter.OWN_WORDS if event in (None, Matter.STATE) else event

    def _has_a_verb(self) -> bool:
        return any(word.is_past and word.is_a("check", "remedy", "upkeep") for word in self._words)

    def _dated(self) -> tuple[Kind, Matter]:
        """Reads a question that asks when, or who."""
        event = self._event
        if self.has("ask:who") and event == Matter.STATE:
            return "lookup", Matter.OWN_WORDS
        is_of_an_entry = not self._is_of_the_present and (event or self.text.names or self.has("ask:how_long_ago"))
        if not self.has("ask:last", "ask:first") and not is_of_an_entry:
            return "lookup", Matter.OWN_WORDS
        if self.has("ask:mention"):
            return self._order, Matter.MENTION
        if event is None and self.text.names and (self.has("ask:reading") or self._named_quantity):
            return self._order, Matter.READING
        if event is None and self.has("ask:who") and self.has("ask:now") and self.has("ask:put"):
            return self._order, Matter.PART  # "Who put in the current battery?"
        return self._order, event or Matter.OWN_WORDS

    def _asks_for_a_reading(self) -> bool:
        if self._event in (*_WORK, Matter.FAILURE) or self.has("ask:why"):
            return False
        if self._words and self._words[0].is_a("ask:yes_no") and not self.has("ask:request"):
            return False
        return bool(self._named_quantity or (self.text.names and self.has("ask:reading", "ask:amount", "ask:count")))

    def _asks_for_a_list(self) -> bool:
        event = self._event
        if self.has("ask:last", "ask:first", "ask:why"):
            return False
        if self.text.names:
            return self.has("ask:list") or (event == Matter.PART and self.has("ask:parts"))
        if event in (Matter.FAILURE, *_WORK):
            is_of_things = self.has("ask:which", "ask:what") and not self.has("person")
            return is_of_things or self.has("ask:list", "ask:open")
        return event == Matter.STATE and self.has("ask:which", "ask:list") and self.has("working")

    def _listed(self) -> Matter:
        is_of_the_past = self.has("ask:past", "ask:occurrence") or (
            self.period != ALL_DAYS and not self._is_of_the_present
        )
        if self._event == Matter.FAILURE and not is_of_the_past and not self.text.names:
            return Matter.STATE
        return self._event or Matter.OWN_WORDS

    def _asks_for_a_state(self) -> bool:
        event = self._event
        if event not in (Matter.STATE, Matter.FAILURE, Matter.REPAIR):
            return False
        if self.has("ask:status", "ask:now"):
            return True
        if self.has("ask:last", "ask:first") or (self.has("ask:what", "ask:why", "ask:which") and not self.text.names):
            return False
        if event == Matter.REPAIR:
            return not self.has("ask:past") or (self.has("ask:perfect") and self.period == ALL_DAYS)
        is_of_a_day = self.period.first == self.period.last
        return event == Matter.STATE or is_of_a_day or not self.has("ask:past", "ask:perfect")

    def _otherwise(self) -> tuple[Kind, Matter]:
        event = self._event
        has_a_name = bool(self.text.names)
        is_of_the_past = self.has("ask:past", "ask:perfect")
        if self.has("ask:count"):
            return "lookup", Matter.OWN_WORDS
        if has_a_name and event is None and not is_of_the_past and not self.has("ask:why", "ask:first"):
            is_yes_no = self.has("ask:yes_no") and not self.has("ask:what", "ask:which", "ask:request")
            return ("current", Matter.OWN_WORDS) if is_yes_no else ("current", Matter.READING)
        if self.has("ask:last", "ask:first") and (event or has_a_name or (self.has("ask:last") and is_of_the_past)):
            return self._order, event or Matter.OWN_WORDS
        is_a_check = self.has("ask:yes_no") and not self.has("ask:what", "ask:which", "ask:why")
        if is_of_the_past and (has_a_name or (event and is_a_check)):
            return "last", event or Matter.OWN_WORDS
        return "lookup", Matter.OWN_WORDS

    def _places_of_topic(self, matter: Matter) -> Iterator[int]:
        head: Word | None = None
        is_purpose = matter == Matter.STATE and self._asks_if_it_can_be_used  # As in "Is it fit to hold vaccines?"
        for place, word in enumerate(self.text.words):
            head = head if head and word.classes == CONTINUES else word
            is_purpose = is_purpose or (_is_a_state(head) and matter == Matter.STATE and bool(self.text.names))
            is_free = word.stem and place not in self.taken and not word.is_in_name
            if is_free and self._is_topical(head, matter) and (not is_purpose or self.text.is_proper(place)):
                yield place

    def _is_topical(self, word: Word, matter: Matter) -> bool:
        if any(name.startswith("ask:") and name not in _TOPICAL for name in word.classes) or word.is_a(*_FRAME):
            return False
        if matter in (Matter.MENTION, Matter.OWN_WORDS):
            return word.classes != {"ask:past"}
        if matter == Matter.READING and (word.is_a("ask:reading", "check") or word.quantity == (self.quantity or "")):
            return False
        is_a_verb = word.is_a("function") and not word.is_a("component")
        if is_a_verb and matter in (Matter.STATE, Matter.FAILURE, Matter.READING):
            return False
        return not word.is_a(*_EVENTS, "ask:past", "ask:function")
