"""Splits an entry into clauses, and reads what each says has happened."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from enum import Enum

from mnemule.node.answers.words import CONTINUES, Name, Text, Word

NEGATION_REACH_WORDS = 4
_SENTENCE_ENDS = frozenset(".!?\n")
_CLAUSE_ENDS = _SENTENCE_ENDS | frozenset(",;:()—")
ABBREVIATION_MAX_LETTERS = 5
RECOVERY_MAX_WORDS = 4


class Event(Enum):
    FAULT = "fault"
    STILL_DOWN = "still_down"
    MENDED = "mended"
    WORKING = "working"
    DEFECT = "defect"
    REMEDY = "remedy"
    SERVICE = "service"
    PART = "part"
    FALSE_ALARM = "false_alarm"


STATES = frozenset({Event.FAULT, Event.STILL_DOWN, Event.MENDED, Event.WORKING})
_WORK = {
    "service": [Event.SERVICE],
    "upkeep": [Event.SERVICE],
    "part": [Event.PART, Event.REMEDY],
    "new": [Event.PART],
    "remedy": [Event.REMEDY],
}
_WORK_EVENTS = frozenset({Event.SERVICE, Event.PART, Event.REMEDY})
_STATE_CLASSES = (
    "fault",
    "ailment",
    "still_down",
    "mended",
    "back",
    "working",
    "fine",
    "defect",
    "false_alarm",
    "refusal",
)
EVENT_CLASSES = frozenset({*_STATE_CLASSES, *_WORK})


@dataclass(slots=True)
class Clause:
    first: int
    stop: int
    words: list[Word]
    names: list[Name]
    starts_sentence: bool
    is_question: bool = False
    events: list[Event] = field(default_factory=list)
    event_at: int | None = None  # The place in `words` of the first word that tells of an event, real or not.

    def has(self, *classes: str) -> bool:
        return any(word.is_a(*classes) for word in self.words)

    def with_events(self, events: list[Event]) -> "Clause":
        return replace(self, events=events)

    def without(self, events: frozenset[Event]) -> "Clause":
        return self.with_events([event for event in self.events if event not in events])

    @property
    def subject(self) -> list[Word]:
        """The words before the event that say what it happened to."""
        return [word for word in self.words[: self.event_at] if word.is_content and not word.is_number]

    def is_real(self, place: int) -> bool:
        """Whether what the word at this place says is so, and is neither denied, planned nor asked."""
        return not (self.is_question or self.is_denied(place) or self.is_intended(place) or self.is_pending(place))

    def is_denied(self, place: int) -> bool:
        for before in range(place - 1, max(place - NEGATION_REACH_WORDS, 0) - 1, -1):
            word = self.words[before]
            if word.is_a("not", "no_longer", "refusal"):
                return True
            is_listed = self.words[before + 1].is_a("or") or self.words[before + 1].key == "of"
            if (word.is_content or word.is_a(*EVENT_CLASSES, "conjunction")) and not is_listed:
                return False
        return False

    def is_intended(self, place: int) -> bool:
        return any(word.is_a("intent") for word in self.words[:place]) or (place > 0 and self.words[0].is_a("errand"))

    def is_pending(self, place: int) -> bool:
        """Whether the work at this place is still to do: "service overdue", "service not done"."""
        marks = [at for at, word in enumerate(self.words) if word.is_a("done")]
        if marks:
            return not any(not self.is_denied(at) and not self.is_intended(at) for at in marks)
        if self.words[place].key.endswith("ed"):
            return False
        is_purpose = place > 0 and self.words[place - 1].is_a("infinitive") and not self.words[place].is_content
        others = self.words[:place] + self.words[place + 1 :]
        return is_purpose or any(word.is_a("pending") for word in others) or self._is_intended_after(place)

    def _is_intended_after(self, place: int) -> bool:
        """Whether it is the subject of a plan, as in "service will be next week"."""
        rest = self.words[place + 1 :]
        return any(word.is_a("intent") for word in rest) and not any(word.is_a(*EVENT_CLASSES) for word in rest)

    def is_recalled(self, place: int) -> bool:
        """Whether it is spoken of as something of another time: "the invoice for the repair"."""
        return any(word.is_a("reference") for word in self.words[max(place - NEGATION_REACH_WORDS - 2, 0) : place])


def read_clauses(text: Text) -> list[Clause]:
    """Returns the clauses of an entry with their events."""
    clauses = list(_split(text))
    for clause, following in zip(clauses, [*clauses[1:], None], strict=True):
        _read_events(clause)
        if following and _calls_off(following):
            clause.events = [event for event in clause.events if event not in _WORK_EVENTS]
    return clauses


def _split(text: Text) -> Iterator[Clause]:
    words = text.words
    first = 0
    starts_sentence = True
    for place in range(len(words) + 1):
        word = words[place] if place < len(words) else None
        is_sign = word is None or _ends_clause(words, place)
        if not is_sign and not _starts_clause(text, first, place):
            continue
        if first < place:
            names = [name for name in text.names if first <= name.first < place]
            is_question = word is not None and word.key == "?"
            yield Clause(first, place, words[first:place], names, starts_sentence, is_question)
            starts_sentence = False
        starts_sentence = starts_sentence or (word is not None and word.key in _SENTENCE_ENDS)
        first = place + is_sign


def _ends_clause(words: list[Word], place: int) -> bool:
    word = words[place]
    if word.is_in_name or word.stem:
        return False
    if word.key == "." and 0 < place < len(words) - 1:
        # The stop of an abbreviation, as in "maint. done" and "REPL. BELT".
        before = words[place - 1]
        is_short = len(before.text) <= ABBREVIATION_MAX_LETTERS and not before.key.endswith(("ed", "e"))
        is_shorthand = before.is_a("service", "part") or before.classes == CONTINUES or before.quantity is not None
        return not (
            is_short and is_shorthand and before.key.isalpha() and before.key not in ("pm", "down", "up", "out")
        )
    return word.key in _CLAUSE_ENDS or word.key[0] in "-–"


def _starts_clause(text: Text, first: int, place: int) -> bool:
    """Whether a new clause starts here without a sign: at "but", or at an "and" between two events."""
    words = text.words
    word = words[place]
    if word.is_a("contrast"):
        return True
    joins = word.is_a("conjunction", "link")
    if word.is_in_name or not joins or not any(each.is_a(*EVENT_CLASSES, "check") for each in words[first:place]):
        return False
    for later in range(place + 1, len(words)):
        if _ends_clause(words, later):
            break
        if words[later].is_a(*EVENT_CLASSES, "check", "intent"):
            # In "needs cleaning and servicing", both are plans.
            return not any(each.is_a("intent") for each in words[first:place]) or later > place + 1
    return False


def _read_events(clause: Clause) -> None:
    for place, word in enumerate(clause.words):
        if not word.classes or word.is_in_name:
            continue
        if word.is_a("off") and place and clause.words[place - 1].is_a("still") and not clause.is_question:
            clause.events.append(Event.STILL_DOWN)
        if word.is_a("function") and not word.is_a(*EVENT_CLASSES) and not _is_refused(clause, place):
            continue
        if not word.is_a(*EVENT_CLASSES, "function") or _is_a_noun_in_disguise(clause, place):
            continue
        if clause.event_at is None:
            clause.event_at = place
        if not clause.is_question and not clause.is_intended(place):
            clause.events += _events_at(clause, place)
    if clause.event_at is None and _hints_at_a_recovery(clause):
        clause.events.append(Event.REMEDY)


def _hints_at_a_recovery(clause: Clause) -> bool:
    """Whether it says in unknown words that all is as before: "cold again", "back in supply"."""
    if clause.is_question or clause.has("not", "no_longer", "intent", "pending", "person"):
        return False
    words = [word for word in clause.words if not word.is_in_name]
    is_again = bool(words) and words[-1].key == "again" and not clause.has("place") and len(words) <= RECOVERY_MAX_WORDS
    return is_again or clause.has("recovery")


def _is_refused(clause: Clause, place: int) -> bool:
    """Whether a verb is denied, as in "does not start". In "no pump", it is a noun."""
    before = [word for word in clause.words[:place] if word.classes != CONTINUES][-1:]
    return bool(before) and before[0].is_a("not", "no_longer") and before[0].key not in ("no", "without", "w/o", "nil")


def _is_a_noun_in_disguise(clause: Clause, place: int) -> bool:
    word = clause.words[place]
    before = clause.words[place - 1] if place else None
    after = clause.words[place + 1] if place + 1 < len(clause.words) else None
    if word.key == "pm":
        return before is not None and before.is_number and not before.is_in_name
    if word.key in ("service", "services"):  # "The print service crashed."
        return after is not None and after.is_a("fault", "remedy", "back", "working")
    if word.key == "lost":  # "Lost pump 3 today."
        return (
            word.classes != CONTINUES
            and after is not None
            and not any(each.is_in_name for each in clause.words[place + 1 : place + 3])
            and after.classes != CONTINUES
        )
    if word.key == "stopped" and after is not None:  # "It stopped leaking."
        return after.key.endswith("ing") and not after.is_a("working", "function")
    return False


def _events_at(clause: Clause, place: int) -> list[Event]:
    word = clause.words[place]
    is_denied = clause.is_denied(place)
    down = Event.STILL_DOWN if clause.has("still") and not _is_again(clause, place) else Event.FAULT
    if word.is_a("still_down"):
        return [Event.STILL_DOWN]
    if word.is_a("false_alarm"):
        return [] if is_denied else [Event.FALSE_ALARM]
    if word.is_a("refusal"):
        rest = [each for each in clause.words[place + 1 :] if each.classes != CONTINUES]
        is_of_a_person = any(each.is_a("person") for each in clause.words[:place])
        return [] if is_of_a_person or (rest and rest[0].is_a(*_WORK, "mended")) else [down]
    if word.is_a("working", "function", "back", "fine") and is_denied:
        if word.is_a("back"):
            return [Event.STILL_DOWN]
        return [Event.DEFECT if word.is_a("fine") else down]
    if word.is_a("back"):
        return [Event.MENDED, Event.WORKING]
    if word.is_a("working", "fine"):
        if word.is_a("fine") and down in clause.events:
            return []  # "Not cooling normally."
        return [Event.MENDED, Event.WORKING] if _is_again(clause, place) else [Event.WORKING]
    if word.is_a("fault", "ailment"):
        return _fault_events(clause, place, down)
    if word.is_a("defect"):
        return [] if is_denied or clause.is_recalled(place) else [Event.DEFECT]
    if word.is_a("mended"):
        if is_denied:
            return [Event.STILL_DOWN]
        return [] if clause.is_pending(place) or clause.is_recalled(place) else [Event.MENDED]
    if is_denied or clause.is_pending(place):
        return []
    work = next(events for name, events in _WORK.items() if word.is_a(name))
    return [] if Event.SERVICE in work and clause.is_recalled(place) else work


def _fault_events(clause: Clause, place: int, down: Event) -> list[Event]:
    if clause.is_denied(place):
        return [Event.MENDED, Event.WORKING] if clause.has("no_longer") else []
    after = [word for word in clause.words[place + 1 :] if word.classes != CONTINUES][:1]
    if clause.words[place].key in ("stopped", "quit") and after and after[0].is_a("working", "function"):
        return []  # The verb after it gives the event.
    return [] if clause.is_recalled(place) else [down]


def _is_again(clause: Clause, place: int) -> bool:
    return any(word.is_a("again") for word in clause.words[place:])


def _calls_off(clause: Clause) -> bool:
    """Whether a clause says no more than that the work before it wasn't done: "Pump 3 service: postponed"."""
    words = [word for word in clause.words if word.classes != CONTINUES and (word.stem or word.classes)]
    if not words or clause.has(*EVENT_CLASSES) or clause.names:
        return False
    is_not_done = words[0].is_a("not") and len(words) > 1 and words[1].is_a("done")
    return is_not_done or (words[0].is_a("pending") and words[0].key != "next" and not clause.starts_sentence)
