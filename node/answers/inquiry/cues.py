"""The words of a question that show what it asks, before its kind has been decided."""

import itertools
from enum import Enum
from functools import cached_property

from mnemule.node.answers.language.periods import Period
from mnemule.node.answers.language.texts import Text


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


WORK = (Matter.SERVICE, Matter.PART, Matter.REPAIR)


class Cues:
    """A question's words. Those at the places that are `taken` name its period, or are an aside."""

    def __init__(self, text: Text, period: Period, taken: set[int]) -> None:
        self.text = text
        self.period = period
        self.taken = taken
        self.words = [word for place, word in enumerate(text.words) if place not in taken]
        self.has_a_name = bool(text.names)
        self._classes = frozenset[str]().union(*(word.classes for word in self.words))

    def has(self, *classes: str) -> bool:
        return not self._classes.isdisjoint(classes)

    @cached_property
    def event(self) -> Matter | None:
        """The event that it has a word for."""
        if self.has("part") or (self.has("new") and not self.has("fault", "service", "mended", "ailment")):
            return Matter.PART
        if self.has("service"):
            return Matter.SERVICE
        if self.has("ailment"):  # It asks for that illness, and not for any.
            return None
        if self.has("mended", "back"):
            return Matter.REPAIR
        if self.asks_if_down:
            return Matter.FAILURE
        if self.has("ask:problem") and (self.has_a_name or self.has("ask:when", "ask:count", "ask:times")):
            return Matter.PROBLEM
        if self.has("working", "fine", "ask:usable", "ask:status") or self._asks_if_it_works():
            return Matter.STATE
        return None

    @property
    def asks_if_down(self) -> bool:
        """Whether it asks about a fault, so that "Yes" means the opposite of what it does to "Is it working?"."""
        is_denied = self.has("not", "no_longer") and self.has("working", "function")
        # In "Is it working down at Ridge?" and "Is it working or broken?", working is what is asked.
        return is_denied or (self.has("fault", "ask:fault", "refusal") and not self.has("working"))

    @cached_property
    def asks_if_it_can_be_used(self) -> bool:
        """Whether it asks what someone can do with a thing: "Can people draw water from pump 3?"."""
        if not self.has_a_name or self.has("ask:request", "ask:what", "ask:when", "ask:who", "ask:count", "ask:times"):
            return False
        before = self.text.words[: self.text.names[0].first]
        start = next((place for place, word in enumerate(before) if word.is_a("ask:can")), len(before))
        # In "Can pump 3 be moved?", the thing follows at once.
        return any(word.is_content or word.is_a("person") for word in before[start + 1 : -1])

    def _asks_if_it_works(self) -> bool:
        """Whether it is "Is it up?" or "Does it work?", where the same words elsewhere say something else."""
        words = self.words
        if self.asks_if_it_can_be_used:
            return True
        if not words or not words[0].is_a("ask:present") or self.has("person"):
            return False
        is_up = any(word.is_a("ask:up") and not before.is_past for before, word in itertools.pairwise(words))
        does_its_job = self.has_a_name and any(word.is_a("function") and word.is_ongoing for word in words)
        return is_up or does_its_job or (words[0].is_a("ask:auxiliary") and self.has("ask:function"))

    @property
    def is_ordered(self) -> bool:
        return self.has("ask:last", "ask:first")

    @property
    def is_of_the_present(self) -> bool:
        return self.has("ask:present", "ask:usable", "ask:can") and not self.has("ask:past", "ask:date")

    @property
    def is_of_the_past(self) -> bool:
        return self.has("ask:past", "ask:perfect")

    @cached_property
    def named_quantity(self) -> str | None:
        """The last quantity that it names, other than in a name such as "pressure switch"."""
        pairs = zip(self.words, [*self.words[1:], None], strict=False)
        found = [word.quantity for word, after in pairs if word.quantity and not (after and after.is_a("component"))]
        return found[-1] if found else None
