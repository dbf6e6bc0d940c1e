"""Splits an entry into clauses, which know whether what their words say is so, or only denied, planned or recalled."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from mnemule.node.answers.language.events import EVENT_CLASSES, Event
from mnemule.node.answers.language.texts import Text
from mnemule.node.answers.language.words import CONTINUES, Name, Word

NEGATION_REACH_WORDS = 4
REFERENCE_REACH_WORDS = 6
# A longer run of words with no sign is cut, since each word of a clause is weighed against all the others.
CLAUSE_MAX_WORDS = 48

_SENTENCE_ENDS = frozenset(".!?\n")
_CLAUSE_ENDS = _SENTENCE_ENDS | frozenset(",;:()—")


@dataclass(slots=True, eq=False)
class Clause:
    first: int  # The range of its words in the text.
    stop: int
    words: list[Word]
    names: list[Name]
    starts_sentence: bool
    is_question: bool
    events: list[Event] = field(default_factory=list)
    event_at: int | None = None  # The place in `words` of the first word that tells of an event, real or not.
    _classes: frozenset[str] = field(init=False)

    def __post_init__(self) -> None:
        self._classes = frozenset[str]().union(*[word.classes for word in self.words])

    def has(self, *classes: str) -> bool:
        return not self._classes.isdisjoint(classes)

    def with_events(self, events: list[Event]) -> "Clause":
        return replace(self, events=events)

    def without(self, events: frozenset[Event]) -> "Clause":
        return self.with_events([event for event in self.events if event not in events])

    @property
    def subject(self) -> list[Word]:
        """The words before the event that say what it happened to."""
        nouns = (word for word in self.words[: self.event_at] if word.is_content and not word.is_number)
        return [word for word in nouns if not (word.is_past or word.is_ongoing)]

    def before(self, place: int) -> Word | None:
        """Returns the first word of the phrase that comes before a place."""
        return next((word for word in reversed(self.words[:place]) if word.classes != CONTINUES), None)

    def after(self, place: int) -> Word | None:
        """Returns the word that follows the phrase at a place."""
        return next((word for word in self.words[place + 1 :] if word.classes != CONTINUES), None)

    def is_real(self, place: int) -> bool:
        """Whether what the word at a place says is so, and is neither denied, planned nor asked."""
        return not (self.is_question or self.is_denied(place) or self.is_intended(place) or self.is_pending(place))

    def is_denied(self, place: int) -> bool:
        for before in range(place - 1, max(place - NEGATION_REACH_WORDS, 0) - 1, -1):
            word = self.words[before]
            if word.is_a("not", "none", "no_longer", "refusal"):
                return True
            # A denial reaches on through "no leaks or faults" and "no sign of failure".
            is_linked = self.words[before + 1].is_a("or", "of")
            if (word.is_content or word.is_a(*EVENT_CLASSES, "conjunction")) and not is_linked:
                return False
        return False

    def is_intended(self, place: int) -> bool:
        """Whether the word at a place follows one that makes it a plan or a supposition."""
        is_an_errand = place > 0 and self.words[0].is_a("errand")
        return is_an_errand or any(word.is_a("intent", "supposition") for word in self.words[:place])

    def is_pending(self, place: int) -> bool:
        """Whether the work at a place is still to do: "service overdue", "service not done"."""
        if marks := [at for at, word in enumerate(self.words) if word.is_a("done")]:
            return all(self.is_denied(at) or self.is_intended(at) for at in marks)
        word, rest = self.words[place], self.words[place + 1 :]
        if word.is_past:
            return False
        is_a_purpose = place > 0 and self.words[place - 1].is_a("infinitive") and not word.is_content
        # As in "service will be next week".
        is_planned = any(each.is_a("intent") for each in rest) and not any(each.is_a(*EVENT_CLASSES) for each in rest)
        return is_a_purpose or is_planned or any(each.is_a("pending") for each in (*self.words[:place], *rest))

    def is_recalled(self, place: int) -> bool:
        """Whether the word at a place speaks of something of another time: "the invoice for the repair"."""
        return any(word.is_a("reference") for word in self.words[max(place - REFERENCE_REACH_WORDS, 0) : place])


def split(text: Text) -> Iterator[Clause]:
    """Yields the clauses of a text, with no events yet."""
    words = text.words
    first = 0
    starts_sentence = True
    for place, word in enumerate([*words, None]):
        is_sign = word is None or _ends_a_clause(words, place)
        if not is_sign and place - first < CLAUSE_MAX_WORDS and not _starts_a_clause(words, first, place):
            continue
        if first < place:
            names = [name for name in text.names if first <= name.first < place]
            is_question = word is not None and word.key == "?"
            yield Clause(first, place, words[first:place], names, starts_sentence, is_question)
            starts_sentence = False
        starts_sentence = starts_sentence or (word is not None and word.key in _SENTENCE_ENDS)
        first = place + is_sign


def _ends_a_clause(words: list[Word], place: int) -> bool:
    word = words[place]
    if word.is_in_name or word.stem:
        return False
    if word.key == "." and 0 < place < len(words) - 1:
        # The stop of an abbreviation, as in "maint. done" and "REPL. BELT", ends nothing.
        before = words[place - 1]
        is_cut_short = before.text.isalpha() and before.key != before.text.lower()
        return not (is_cut_short and before.key.startswith(before.text.lower()))
    return word.key in _CLAUSE_ENDS or word.key[0] in "-–"


def _starts_a_clause(words: list[Word], first: int, place: int) -> bool:
    """Whether a new clause starts here without a sign: at "but", or at an "and" between two events."""
    word = words[place]
    if word.is_a("contrast"):
        return True
    if word.is_in_name or not word.is_a("conjunction", "link"):
        return False
    so_far = words[first:place]
    if not any(each.is_a(*EVENT_CLASSES, "check") for each in so_far):
        return False
    for later in range(place + 1, min(place + CLAUSE_MAX_WORDS, len(words))):
        if _ends_a_clause(words, later):
            break
        if words[later].is_a(*EVENT_CLASSES, "check", "intent", "pending"):
            # In "needs cleaning and servicing", both are plans.
            return later > place + 1 or not any(each.is_a("intent") for each in so_far)
    return False
