"""A thing's outages and its present state, from its entries in order of time."""

from dataclasses import dataclass, field
from datetime import timedelta

from mnemule.node.answers.language.clauses import Clause
from mnemule.node.answers.language.events import Event
from mnemule.node.answers.log.doubts import is_unread, may_be_a_failure, may_be_a_repair
from mnemule.node.answers.log.entries import Entry
from mnemule.node.answers.log.matches import Match

# Crews often log no repair. A fault this long after the last word of an outage starts another.
SAME_OUTAGE_MAX = timedelta(days=14)
# A repair is often logged twice: when it is made, and when the thing is handed back.
SAME_REPAIR_MAX = timedelta(days=7)
FALSE_ALARM_MAX = timedelta(days=3)


@dataclass
class Outage:
    start: Match
    latest: Match  # The last entry that says that the thing is down.
    matches: list[Match]  # All that tell of it, from its start to its repair.


@dataclass
class History:
    outages: list[Outage] = field(default_factory=list)
    repairs: list[Match] = field(default_factory=list)
    lone_repairs: list[Match] = field(default_factory=list)  # Repairs with no fault before them.
    unexplained: list[Match] = field(default_factory=list)  # Entries that may tell of a failure, outside any outage.
    is_up: bool | None = None
    since: Match | None = None  # The entry with which the present state began.
    deciding: Match | None = None  # The last entry that gives the state.
    doubt: Match | None = None  # A later entry that may have changed it, but couldn't be read.

    @property
    def open_outage(self) -> Outage | None:
        return self.outages[-1] if self.is_up is False and self.outages else None

    def telling_entries(self) -> set[Entry]:
        """Returns the entries that make this history. The others could be left out and leave it as it is."""
        of_outages = (match for outage in self.outages for match in outage.matches)
        matches = (
            *of_outages,
            *self.repairs,
            *self.lone_repairs,
            *self.unexplained,
            self.since,
            self.deciding,
            self.doubt,
        )
        return {match.entry for match in matches if match}


def history_of(matches: list[Match]) -> History:
    """Follows one thing through its entries, which come oldest first."""
    follower = _Follower()
    for match in matches:
        follower.take(match)
    history = follower.history
    starts = {outage.start.entry for outage in history.outages}
    history.unexplained = [match for match in history.unexplained if match.entry not in starts]
    return history


def outcome_of(match: Match) -> tuple[Event | None, bool]:
    """Returns the state in which an entry leaves its thing, and whether it tells of a failure on the way."""
    outcome: Event | None = None
    has_failed = False
    for clause in match.clauses:
        is_later = clause.has("contrast", "again", "now")
        for event in clause.events:
            is_down = outcome in (Event.FAULT, Event.STILL_DOWN)
            if event == Event.FALSE_ALARM:
                return event, False
            if event == Event.FAULT:
                has_failed = True
                # In "repaired, the rod had snapped" and "replaced failed bearing", the fault is what was mended.
                is_remedied = Event.REMEDY in clause.events[: clause.events.index(event)]
                if outcome != Event.STILL_DOWN:
                    outcome = Event.MENDED if is_remedied or (outcome == Event.MENDED and not is_later) else event
            elif event in (Event.STILL_DOWN, Event.MENDED):
                outcome = event
            elif event == Event.WORKING and outcome != Event.MENDED:
                outcome = Event.MENDED if is_down else event
                if is_down and _is_refuted(match, clause):
                    return Event.FALSE_ALARM, False
            elif event == Event.REMEDY and outcome == Event.FAULT:
                outcome = Event.MENDED
    return outcome, has_failed


def _is_refuted(match: Match, clause: Clause) -> bool:
    """Whether a clause shows a fault to be hearsay: "reported down, but found working"."""
    is_worked_on = not {Event.MENDED, Event.REMEDY}.isdisjoint(match.events)
    return match.has("hearsay") and not is_worked_on and not clause.has("now", "again")


class _Follower:
    def __init__(self) -> None:
        self.history = History()
        # The last entry, since the thing was known to work, that may have told of a failure in unknown words.
        self._suspect: Match | None = None

    def take(self, match: Match) -> None:
        outcome, has_failed = outcome_of(match)
        outage = self.history.open_outage
        if outcome and match.entry.days.first != match.entry.days.last:
            return  # "It failed last winter" recalls what the log has in its place.
        if outcome == Event.WORKING and may_be_a_failure(match):  # "Pumping neat acid, isolated it."
            self._take_other(match)
        elif outcome == Event.FALSE_ALARM:
            if outage and match.entry.day - outage.start.entry.day <= FALSE_ALARM_MAX:
                self.history.outages.pop()
            self._settle(match, is_up=True)
        elif outcome in (Event.FAULT, Event.STILL_DOWN):
            self._take_fault(match, outcome, has_failed)
        elif outcome == Event.MENDED or (outage and (outcome == Event.WORKING or _remedies(match, outage))):
            self._take_repair(match, outcome, has_failed)
        elif outcome == Event.WORKING and self._ends_an_unread_outage(match):
            self._take_repair(match, Event.MENDED, has_failed)
        elif outcome == Event.WORKING and not (self.history.is_up and _is_about_other_work(match)):
            self._settle(match, is_up=True)
        else:
            self._take_other(match)

    def _take_fault(self, match: Match, outcome: Event, has_failed: bool) -> None:
        outage = self.history.open_outage
        is_again = match.has("again")
        is_fresh = outage and outcome == Event.FAULT and (is_again or _is_after_a_repair(match, outage))
        if outage and not is_fresh:
            outage.latest = match
            outage.matches.append(match)
        else:
            start = self._suspect if outcome == Event.STILL_DOWN and not has_failed and self._suspect else match
            self.history.outages.append(Outage(start, match, [start, match]))
            self.history.is_up = None
        self._settle(match, is_up=False, since=self.history.outages[-1].start)

    def _take_repair(self, match: Match, outcome: Event | None, has_failed: bool) -> None:
        history = self.history
        outage = history.open_outage
        if outage and not (has_failed and match.entry.day - outage.latest.entry.day > SAME_OUTAGE_MAX):
            outage.matches.append(match)
        elif start := self._unread_failure(match, has_failed):
            history.outages.append(Outage(start, start, [start, match]))
            history.is_up = False
        elif not self._follows_a_repair(match):
            history.lone_repairs.append(match)
        if outcome != Event.WORKING and (outage or match.has("mended") or not self._follows_a_repair(match)):
            history.repairs.append(match)
        self._settle(match, is_up=True)

    def _unread_failure(self, match: Match, has_failed: bool) -> Match | None:
        """Returns the entry that stands for the failure which a repair implies, if it implies one."""
        is_back = Event.WORKING in match.events and Event.SERVICE not in match.events
        suspect = self._suspect
        if suspect and (is_back or has_failed or Event.DEFECT not in suspect.events):
            return suspect
        if has_failed and (match.events[0] == Event.FAULT or not self._follows_a_repair(match)):
            return match
        # "Back in service" shows that it was out of service, although no entry about that has been found.
        is_unexplained = self.history.is_up and self.history.outages and not self._follows_a_repair(match)
        return match if is_back and is_unexplained else None

    def _ends_an_unread_outage(self, match: Match) -> bool:
        """Whether an entry says that work has the thing going, soon after one that may have told of its failure."""
        suspect, unexplained = self._suspect, self.history.unexplained
        if suspect is None or not unexplained or unexplained[-1] is not suspect:
            return False
        is_worked_on = not {Event.REMEDY, Event.PART}.isdisjoint(match.events) and Event.SERVICE not in match.events
        return is_worked_on and match.entry.day - suspect.entry.day <= SAME_OUTAGE_MAX

    def _follows_a_repair(self, match: Match) -> bool:
        repairs = self.history.repairs
        return bool(repairs) and match.entry.day - repairs[-1].entry.day <= SAME_REPAIR_MAX

    def _take_other(self, match: Match) -> None:
        unread = is_unread(match)
        if unread and match.has("still") and self.history.open_outage:
            self._take_fault(match, Event.STILL_DOWN, has_failed=False)
            return
        history = self.history
        is_down = history.is_up is False
        outage = history.open_outage
        is_ominous = (outage is None or _is_after_a_repair(match, outage)) and may_be_a_failure(match)
        if unread or is_ominous or (Event.DEFECT in match.events and not is_down):
            self._suspect = match
        if is_ominous:
            history.unexplained.append(match)
        if match.entry.is_correction or (may_be_a_repair(match, outage.start) if outage else is_ominous):
            history.doubt = match

    def _settle(self, match: Match, is_up: bool, since: Match | None = None) -> None:
        history = self.history
        if history.is_up != is_up:
            history.since = since or match
        history.is_up = is_up
        history.deciding = match
        history.doubt = None
        self._suspect = None


def _is_after_a_repair(match: Match, outage: Outage) -> bool:
    """Whether a thing that failed before must have been mended since, although no entry was read to say so."""
    return match.entry.day - outage.latest.entry.day > SAME_OUTAGE_MAX and not match.has("waiting")


def _is_about_other_work(match: Match) -> bool:
    """Whether an entry says that all is well only in passing: "serviced, no issues found"."""
    return not {Event.SERVICE, Event.PART}.isdisjoint(match.events)


def _remedies(match: Match, outage: Outage) -> bool:
    """Whether work on a thing that is down has mended it. A new part has to be one that the fault's entries name."""
    if Event.REMEDY not in match.events or Event.SERVICE in match.events:
        return False
    if Event.PART not in match.events or match.name is None:
        return True
    named = {word.stem for each in (outage.start, outage.latest) for word in each.words}
    parts = (word for clause in match.clauses if Event.PART in clause.events for word in clause.words)
    return any(word.is_content and not word.is_in_name and word.stem in named for word in parts)
