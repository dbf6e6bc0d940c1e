"""What the extractor is given, and what it finds."""

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Literal, NamedTuple

Tense = Literal["current", "past", "planned"]
Asks = Literal["current", "past", "when", "count", "changes", "before", "after"]


class Statement(NamedTuple):
    """One thing that a message says."""

    subject: str  # "I" is the speaker's name. No article: "pump 3", "Tam", "sam's brother".
    relation: str  # From the packs, in English whatever the language; or a thing's attribute, such as "oil_interval".
    value: str  # In the writer's spelling. Empty only if negated: "I quit my job" ends whichever value held.
    span: tuple[int, int]  # The clause that says it, in characters of the message.
    single: bool  # Whether a new value of this relation retires the old.
    negated: bool = False  # Denied or ended: it retires the same value, and no other.
    tense: Tense = "current"  # "past" no longer holds; "planned" doesn't yet.
    valid_from: datetime | None = None  # Only where the text gives a date.
    valid_to: datetime | None = None
    confidence: float = 0.9
    begun_by: datetime | None = None  # The end of the period ("last month") that `valid_from` is the start of.
    or_from: datetime | None = None  # A later reading of the date that gave `valid_from`.
    counted_from_now: bool = False  # Its date has no year, so it is only as right as the message's time.
    restates: bool = False  # Nothing in it tells of a change, so values that hold beside this one may stay.


class Setting(NamedTuple):
    """Who says a message, when, and after what."""

    speaker: str
    role: str
    said_at: datetime  # With an offset. Relative dates count from here.
    listener: str | None = None  # Who "you" is, if that is known.
    earlier: Sequence[Statement] = ()  # What the message before stated, for pronouns and corrections.
    earlier_text: str = ""  # That message.
    # Whether that was a moment ago, and in this conversation. Finding out is dear, and only corrections ask.
    is_just_said: Callable[[], bool] = lambda: True
    reply: str = ""  # What somebody else has said since.


class Question(NamedTuple):
    """What a query asks of the facts. Every part may be missing."""

    subjects: tuple[str, ...] = ()  # Spelled as in statements.
    relations: tuple[str, ...] = ()  # For "where does my sister's boss live", in the order to follow them.
    asks: Asks = "current"
    pivot: str | None = None  # What "before" or "after" refers to, if not a date: "where did I work before Bexmoor".
    since: datetime | None = None  # The time window that it names.
    until: datetime | None = None

    @property
    def looks_back(self) -> bool:
        """Whether values that no longer hold may answer it."""
        return self.asks not in ("current", "count") or bool(self.since or self.until)
