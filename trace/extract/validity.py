"""Works out the tense of a matched clause, and from when to when it holds."""

from datetime import datetime
from typing import NamedTuple

from mnemule.trace.extract.clauses import Clause
from mnemule.trace.extract.dates import When, Window
from mnemule.trace.extract.statements import Tense
from mnemule.trace.extract.words import Word


class Timing(NamedTuple):
    tense: Tense = "current"
    valid_from: datetime | None = None
    valid_to: datetime | None = None
    begun_by: datetime | None = None
    or_from: datetime | None = None  # A later reading of the date that gave `valid_from`.
    changes: bool = False  # Whether its frame tells of something that begins or ends.


def timing(kind: str, clause: Clause, words: tuple[Word, ...], now: datetime) -> Timing | None:
    """Returns the time of a frame of this kind that fitted `words`. None if the clause reports nothing."""
    verbs = [word.tags for word in words if "<verb>" in word.tags]
    past = _is_past(kind, clause, verbs)
    if clause.habitual:
        return None
    if clause.future:
        return _planned(clause)
    if kind == "changes" and verbs and not past:
        # "I'm moving to Porto" is a plan. "Move the pump to bay 2" is an order, and "I get up" a habit.
        return _planned(clause) if clause.when or any("<ing>" in verb for verb in verbs) else None
    over = clause.formerly or (kind == "states" and past)
    when = clause.when
    if not when:
        return Timing("past" if over else "current")
    window = _reading(when, looks_back=past or over, is_perfect=clause.auxiliary == "perfect")
    if when.edge == "until":
        # Of two readings the later, so that nothing ends while it may still hold.
        end = when.later.end if when.later and not over else window.end
        return Timing("past" if over or end <= now else "current", None, end)
    if when.edge == "between" or (over and when.edge == "on"):
        ended = over or window.end <= now
        return Timing("past" if ended else "planned" if window.start > now else "current", *window)
    if over:
        return _starting("past", window) if when.edge == "since" else Timing("past")
    if window.start > now:
        if when.has_year and (when.has_begun or (past and when.edge == "on")):
            return Timing()  # It is said to have happened, so the date or the clock is wrong.
        # "I'm a nurse on Friday" is no plan, but "from Monday I report to Ada" is.
        is_plan = when.edge == "since" or when.has_year or when.back == when.ahead
        return _starting("planned", window) if is_plan else Timing()
    if window.end > now:
        return Timing()  # A period that is still running says no more than the message's own time does.
    or_from = when.later.start if when.later and window.start < when.later.start <= now else None
    return _starting("current", window)._replace(or_from=or_from)


def _reading(when: When, looks_back: bool, is_perfect: bool) -> Window:
    """Returns the one of a time phrase's two readings that the clause means."""
    if looks_back:
        return when.back
    if when.later and when.edge == "since" and not when.has_begun and not is_perfect:
        return when.ahead  # "From 04/01/2026 I work at Bexmoor" may be a plan.
    return when.back if when.edge in ("since", "for") else when.ahead


def _starting(tense: Tense, period: Window) -> Timing:
    return Timing(tense, period.start, None, period.end)


def _planned(clause: Clause) -> Timing:
    when = clause.when
    return _starting("planned", when.ahead) if when and when.edge in ("on", "since") else Timing("planned")


def _is_past(kind: str, clause: Clause, verbs: list[frozenset[str]]) -> bool:
    progressive = any("<ing>" in verb for verb in verbs)
    if kind != "states":
        has_past_verb = any("<past>" in verb or "<participle>" in verb for verb in verbs)
        return clause.achieved or has_past_verb or (clause.auxiliary == "past" and not progressive)
    if clause.auxiliary == "perfect":
        has_duration = clause.when is not None and clause.when.edge in ("since", "for")
        lasting = clause.still or clause.negated or progressive or has_duration
        return not lasting and not any("<kept>" in verb for verb in verbs)
    if clause.auxiliary:
        return clause.auxiliary == "past"
    surely_past = any("<past>" in verb and "<kept>" not in verb and "<plain>" not in verb for verb in verbs)
    return surely_past and not clause.still
