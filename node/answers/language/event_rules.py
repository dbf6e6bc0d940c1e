"""The rules by which a clause's words and their classes give its events."""

from mnemule.node.answers.language.clauses import Clause, split
from mnemule.node.answers.language.events import EVENT_CLASSES, EVENTS_OF_WORK, WORK, Event
from mnemule.node.answers.language.texts import Text
from mnemule.node.answers.language.words import CONTINUES

RECOVERY_MAX_WORDS = 4
_BACK = [Event.MENDED, Event.WORKING]


def read_clauses(text: Text) -> list[Clause]:
    """Returns the clauses of an entry with their events."""
    clauses = list(split(text))
    for clause, following in zip(clauses, [*clauses[1:], None], strict=False):
        _read_events(clause)
        if following and _calls_off(following):
            clause.events = [event for event in clause.events if event not in WORK]
    return clauses


def _read_events(clause: Clause) -> None:
    for place in range(len(clause.words)):
        if not _tells_of_an_event(clause, place):
            continue
        if clause.event_at is None:
            clause.event_at = place
        if not clause.is_question and not clause.is_intended(place):
            clause.events += _events_at(clause, place)
    if clause.event_at is None and _hints_at_a_recovery(clause):
        clause.events.append(Event.REMEDY)


def _tells_of_an_event(clause: Clause, place: int) -> bool:
    word = clause.words[place]
    if word.is_in_name:
        return False
    if word.is_a(*EVENT_CLASSES):
        return not _means_something_else(clause, place)
    before = clause.before(place) if word.stem or word.classes else None
    if before is None:
        return False
    if word.is_a("off"):
        return before.is_a("still")
    # Whatever a machine is "not doing", it has stopped doing its job.
    is_its_job = word.is_a("function") or (word.is_content and word.is_ongoing and not clause.has("person"))
    return is_its_job and before.is_a("not", "no_longer")


def _means_something_else(clause: Clause, place: int) -> bool:
    word, before, after = clause.words[place], clause.before(place), clause.after(place)
    if word.is_a("clock"):  # "At 3 pm."
        return before is not None and before.is_amount
    if word.is_a("software"):  # "The print service crashed."
        return after is not None and after.is_a("fault", "remedy", "back", "working")
    if word.is_a("effort") and after is not None and after.is_a("on"):  # "Ana is working on pump 3."
        return not any(each.is_in_name for each in clause.words[:place]) and not clause.has("not")
    if word.is_a("loss"):  # "Lost pump 3 today" is a fault, and "lost the key" is not.
        return not any(each.is_in_name for each in clause.words[place + 1 : place + 3]) or bool(
            after and after.is_a("article")
        )
    if word.is_a("particle") and before is not None and before.is_past and before.is_content:  # "Drained down."
        return True
    if word.is_a("fault") and after is not None:
        is_tested = after.is_a("exercise") and not word.is_past  # "Overspeed trip tested."
        # In "hung a sign on pump 3", it is done to something else.
        has_an_object = after.is_a("article") and not any(
            each.is_in_name or each.is_a("machine") for each in clause.words[:place]
        )
        following = clause.after(clause.words.index(after))
        is_of_a_value = after.is_a("infinitive") and following is not None and following.is_amount  # "Crashed to 2 C."
        if is_tested or is_of_a_value or (has_an_object and clause.words[place + 1] is after):
            return True
    if word.is_a("not"):  # In "stopped working" and "stopped leaking", the verb after it tells what happened.
        return after is not None and after.is_ongoing
    return False


def _events_at(clause: Clause, place: int) -> list[Event]:
    word = clause.words[place]
    if word.is_a("still_down", "off"):
        return [Event.STILL_DOWN]
    if word.is_a("false_alarm"):
        return [] if clause.is_denied(place) else [Event.FALSE_ALARM]
    if word.is_a("refusal"):
        after = clause.after(place)
        # As in "won't be fixed today" and "they wouldn't release it".
        is_of_work = after is not None and (after.is_a(*EVENTS_OF_WORK, "mended") or clause.words[-1].is_a("pronoun"))
        return [] if is_of_work or any(each.is_a("person") for each in clause.words[:place]) else _down(clause, place)
    if word.is_a("fault", "ailment"):
        if clause.is_denied(place):
            return _BACK if clause.has("no_longer", "ceased") else []
        return [] if clause.is_recalled(place) or _is_planned(clause, place) else _down(clause, place)
    if word.is_a("defect"):
        return [] if clause.is_denied(place) or clause.is_recalled(place) else [Event.DEFECT]
    if word.is_a("mended", *EVENTS_OF_WORK):
        return _events_of_work(clause, place)
    return _events_of_working(clause, place)


def _down(clause: Clause, place: int) -> list[Event]:
    return [Event.STILL_DOWN if clause.has("still") and not _is_again(clause, place) else Event.FAULT]


def _is_planned(clause: Clause, place: int) -> bool:
    """Whether a thing is out of use by design: "down for maintenance", "planned outage"."""
    before = clause.before(place)
    if before is not None and before.is_a("by_design"):
        return True
    rest = clause.words[place + 1 :]
    purpose = next((rest[at:] for at, word in enumerate(rest) if word.is_a("purpose")), [])
    return any(word.is_a("service", "upkeep", "by_design", "check") for word in purpose)


def _events_of_work(clause: Clause, place: int) -> list[Event]:
    word = clause.words[place]
    if word.is_a("mended") and clause.is_denied(place):
        return [Event.STILL_DOWN]
    if clause.is_denied(place) or clause.is_pending(place):
        return []
    events = next((events for name, events in EVENTS_OF_WORK.items() if word.is_a(name)), [Event.MENDED])
    # "OK after the fuse change" is often the only record of that change.
    return [] if clause.is_recalled(place) and not word.is_a("part", "new", "remedy") else events


def _events_of_working(clause: Clause, place: int) -> list[Event]:
    """Returns the events of a word which says that a thing does its job, or says so when denied."""
    word = clause.words[place]
    if word.is_a("fine") and not {Event.FAULT, Event.STILL_DOWN}.isdisjoint(clause.events):
        return []  # "Not cooling normally."
    if word.is_a("manner") and any(each.is_a("not", "refusal") for each in clause.words[:place]):
        return [Event.DEFECT]  # "The door doesn't close properly."
    if clause.is_denied(place):
        return (
            [Event.STILL_DOWN] if word.is_a("back") else [Event.DEFECT] if word.is_a("fine") else _down(clause, place)
        )
    return _BACK if word.is_a("back") or _is_again(clause, place) else [Event.WORKING]


def _is_again(clause: Clause, place: int) -> bool:
    return any(word.is_a("again") for word in clause.words[place:])


def _hints_at_a_recovery(clause: Clause) -> bool:
    """Whether it says in unknown words that all is as before: "cold again", "back in supply"."""
    if clause.is_question or clause.has("not", "none", "no_longer", "intent", "supposition", "pending", "person"):
        return False
    words = [word for word in clause.words if not word.is_in_name]
    is_again = bool(words) and words[-1].is_a("again") and not clause.has("place") and len(words) <= RECOVERY_MAX_WORDS
    return is_again or clause.has("recovery")


def _calls_off(clause: Clause) -> bool:
    """Whether a clause says no more than that the work before it wasn't done: "Pump 3 service: postponed"."""
    words = [word for word in clause.words if word.classes != CONTINUES and (word.stem or word.classes)]
    if not words or clause.has(*EVENT_CLASSES) or clause.names:
        return False
    is_not_done = words[0].is_a("not") and len(words) > 1 and words[1].is_a("done")
    return is_not_done or (words[0].is_a("called_off") and not clause.starts_sentence)
