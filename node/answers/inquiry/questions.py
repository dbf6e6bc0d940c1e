"""A question as it has been read: its kind and matter, its period, and the words that say what it is about."""

from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Literal

from mnemule.node.answers.inquiry.cues import WORK, Cues, Matter
from mnemule.node.answers.inquiry.kinds import kind_and_matter
from mnemule.node.answers.language.periods import ALL_DAYS, TimePhrases, asked_period
from mnemule.node.answers.language.texts import Text, read_text
from mnemule.node.answers.language.words import CONTINUES, NOUN_CLASSES, Word

QUESTION_MAX_CHARS = 1000

# Words of these classes are the frame of a question, and no part of its topic.
_FRAME = (
    *("light", "person", "not", "none", "no_longer", "refusal", "still", "again", "contrast", "now", "done"),
    *("link", "generic", "article", "possessive", "intent", "supposition", "recovery"),
)
# These are too, unless the question is answered by its own words.
_EVENTS = ("fault", "still_down", "mended", "back", "working", "fine", "service", "part", "new")
# Of the classes of questions, only these have words that may be part of a topic.
_TOPICAL = NOUN_CLASSES | {"ask:reading", "ask:past", "ask:function"}


class Question:
    def __init__(
        self, written: str, now: datetime, time_phrases: TimePhrases, shorthand: Mapping[str, frozenset[str]]
    ) -> None:
        """Reads a question. Relative dates count from `now`, and `shorthand` is what the log has defined."""
        text = read_text(written[:QUESTION_MAX_CHARS], is_question=True, shorthand=shorthand)
        self.period, dated = asked_period(text, now, time_phrases)
        names = [name for name in text.names if dated.isdisjoint(range(name.first, name.stop))]
        self.text = text._replace(names=names)
        self.taken = dated | set(_asides(text))
        self._cues = Cues(self.text, self.period, self.taken)
        self.kind, self.matter = kind_and_matter(self._cues)
        self.quantity = self._cues.named_quantity if self.matter == Matter.READING else None
        self.asks_if_down = self._cues.asks_if_down
        self.has = self._cues.has
        self._is_cut = len(written.rstrip()) > QUESTION_MAX_CHARS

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

    @property
    def is_beyond(self) -> bool:
        """Whether it asks for a sum, a comparison or an exception, or is too long to have been read whole."""
        is_denied = self.has("not", "no_longer") and self.matter in (*WORK, Matter.OWN_WORDS, Matter.MENTION)
        is_of_either = self.has("or") and self.kind == "count"
        return self.has("ask:beyond") or (is_denied and self.kind != "current") or is_of_either or self._is_cut

    @property
    def counts_objects(self) -> bool:
        """Whether it asks how many things, such as tyres, and not how many times."""
        return self.kind == "count" and not self.has("ask:times", "ask:note", "ask:occurrence", "defect", "ailment")

    @property
    def may_be_a_lookup(self) -> bool:
        """Whether any note's sentence may answer it, if no entry does."""
        cues = self._cues
        if self.is_beyond and (cues.has_a_name or cues.event):
            return False
        if self.kind == "list" and self.matter == Matter.MENTION:
            return not cues.has_a_name and self.period == ALL_DAYS
        if self.kind == "count":
            return self.counts_objects and self.matter == Matter.OWN_WORDS and not cues.has_a_name
        if self.matter == Matter.STATE and self.asks_if_down:  # A note that said so would be an entry.
            return False
        if cues.is_ordered and self.kind != "current":
            return False
        return not cues.has_a_name or (cues.event is None and self.quantity is None)

    def topical(self, matter: Matter) -> Iterator[int]:
        """Yields the places of the words that say what it is about, if it is taken to ask about this matter."""
        is_of_a_state = matter == Matter.STATE and self._cues.has_a_name
        is_purpose = is_of_a_state and self._cues.asks_if_it_can_be_used  # As in "Is it fit to hold vaccines?"
        is_quoted = False  # As in "How many notes mention a start?"
        head: Word | None = None
        for place, word in enumerate(self.text.words):
            head = head if head and word.classes == CONTINUES else word
            is_purpose = is_purpose or (is_of_a_state and _asks_if_it_does_its_job(head))
            if word.stem and place not in self.taken and not word.is_in_name:
                is_wanted = self._is_topical(head, matter) or (is_quoted and not head.is_a("ask:mention", "ask:filler"))
                if is_wanted and (not is_purpose or self.text.is_proper(place)):
                    yield place
            is_quoted = is_quoted or (matter == Matter.MENTION and self.kind == "count" and head.is_a("ask:mention"))

    def _is_topical(self, word: Word, matter: Matter) -> bool:
        if any(name.startswith("ask:") and name not in _TOPICAL for name in word.classes) or word.is_a(*_FRAME):
            return False
        if matter in (Matter.MENTION, Matter.OWN_WORDS):
            return word.classes != {"ask:past"}
        is_its_quantity = self.quantity is not None and word.quantity == self.quantity
        if matter == Matter.READING and (word.is_a("ask:reading", "check") or is_its_quantity):
            return False
        is_a_verb = word.is_a("function") and not word.is_a("component")
        if is_a_verb and matter in (Matter.STATE, Matter.FAILURE, Matter.READING):
            return False
        return not word.is_a(*_EVENTS, "ask:past", "ask:function")


def _asides(text: Text) -> Iterator[int]:
    """Yields the places of words such as "going by the latest check", which say only where to look."""
    is_aside = False
    for place, word in enumerate(text.words):
        goes_on = is_aside and word.key.isalnum() and not word.is_a("ask:what", "ask:when")
        is_aside = goes_on or word.is_a("ask:source")
        if is_aside and not word.is_in_name and not text.is_proper(place):
            yield place


def _asks_if_it_does_its_job(word: Word) -> bool:
    """Whether the words after this one only say what a thing's job is."""
    return word.is_a("ask:usable") or (word.is_a("working", "function") and word.is_ongoing)
