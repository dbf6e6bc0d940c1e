"""Judges the entries in which the vocabulary finds no event: whether they may tell of one in other words.

No vocabulary has every trade's words for a failure. So an entry counts as harmless only if something shows that it is.
"""

from mnemule.node.answers.language.clauses import Clause
from mnemule.node.answers.language.events import WORK, Event
from mnemule.node.answers.language.words import Word
from mnemule.node.answers.log.matches import Match
from mnemule.node.answers.log.readings import readings_in

# An entry with a number and no more other words than this only reports a value: "UPS 2 autonomy 36m".
VALUE_MAX_WORDS = 6
DENIAL_REACH_WORDS = 2

_NOT_YET = ("intent", "supposition", "pending", "means")


def is_unread(match: Match) -> bool:
    """Whether the vocabulary finds no event, plan, reading or chore in what an entry says of its thing."""
    if any(clause.event_at is not None or clause.events or clause.is_question for clause in match.clauses):
        return False
    return not (match.has(*_NOT_YET) or _is_a_value(match) or _is_a_chore(match))


def may_be_a_failure(match: Match) -> bool:
    """Whether an entry that gives no state may yet say that its thing has stopped doing its job."""
    if not WORK.isdisjoint(match.events):
        return False
    if _is_trouble(match):
        return True
    lead = None if match.events else _unread_lead(match)
    return lead is not None and _is_the_subject(match) and not _is_work(lead, match)


def _is_trouble(match: Match) -> bool:
    """Whether an entry has a word for harm or for what follows a failure, or denies something of its thing."""
    return has_hint(match, "setback") or (is_unread(match) and _is_denied_something(match))


def may_be_a_repair(match: Match, fault: Match) -> bool:
    """Whether an entry about a thing that is down with this fault may say that it works again."""
    if match.has("again", "now") and is_unread(match):
        return True
    if match.has("still", "waiting", "not", "none", *_NOT_YET) or _is_trouble(match):
        return False
    # Where the fault's entry doesn't say which part failed, any new one may be that.
    names_its_part = any(word.is_a("component") and not word.is_in_name for word in fault.words)
    may_be_the_part = Event.PART in match.events and Event.SERVICE not in match.events and not names_its_part
    return may_be_the_part or match.has("now") or _unread_lead(match) is not None


def has_hint(match: Match, label: str) -> bool:
    """Whether an entry has a hint of this kind, which it doesn't only deny, plan or recall."""
    hints = match.entry.text.vocabulary.hints
    found = ((clause, hints.find([word.key for word in clause.words])) for clause in match.clauses)
    places = ((clause, first) for clause, phrases in found for first, _, labels in phrases if label in labels)
    return any(
        not (clause.words[at].is_in_name or clause.is_question or clause.is_denied(at))
        and not (clause.is_intended(at) or clause.is_recalled(at))
        for clause, at in places
    )


def _unread_lead(match: Match) -> Clause | None:
    """Returns the first clause that says anything of the thing, if nothing shows what it says."""
    if not match.entry.text.vocabulary.has_hints or not match.entry.is_brief or match.entry.is_conversation:
        return None
    lead = next((clause for clause in match.clauses if any(map(_says_something, clause.words))), None)
    if lead is None or lead.event_at is not None or lead.events or lead.is_question:
        return None
    if lead.has(*_NOT_YET, "check", "reference") or _is_a_value(match) or _is_a_chore(match):
        return None
    return lead


def _says_something(word: Word) -> bool:
    return word.key.isalpha() and not word.is_in_name


def _is_a_chore(match: Match) -> bool:
    return has_hint(match, "chore") and not has_hint(match, "setback")


def _is_a_value(match: Match) -> bool:
    readings = list(readings_in(match))
    if any(reading.quantities or reading.quantity for reading in readings):
        return True
    own = match.entry.text.words[match.name.first : match.name.stop] if match.name else []
    others = [word for word in match.words if word.is_content and word not in own]
    # The "draw 141" of "switch 3 PoE draw 141" has the shape of a name.
    numbers = sum(word.is_number and (match.name is not None or not word.is_in_name) for word in others)
    # In "recorded 410 ppm" the verb gives the value, but in "derailed at tower 6" it tells of something else.
    tells_more = any(word.is_past and not _starts_with_a_number(others[at + 1 :]) for at, word in enumerate(others))
    is_short = len(others) - numbers <= VALUE_MAX_WORDS
    return numbers > 0 and is_short and not tells_more and not has_hint(match, "setback")


def _starts_with_a_number(words: list[Word]) -> bool:
    return bool(words) and words[0].is_number


def _is_the_subject(match: Match) -> bool:
    """Whether an entry's clause opens with the thing, and so says what that did: not "a long queue at pump 3"."""
    if match.named_at is None:
        return False
    clause = next((each for each in match.clauses if each.first <= match.named_at < each.stop), None)
    before = clause.words[: match.named_at - clause.first] if clause else []
    return all((word.is_content and not word.is_past) or word.is_a("article") for word in before)


def _is_work(lead: Clause, match: Match) -> bool:
    """Whether all that an entry says is that something was done to the thing: "Lane 3 resurfaced"."""
    stop = next((place for place, word in enumerate(lead.words) if word.is_a("agent")), len(lead.words))
    last = next((word for word in reversed(lead.words[:stop]) if word.is_content), None)
    return last is not None and last.is_past and (lead is match.clauses[-1] or _ends_a_sentence(lead, match))


def _ends_a_sentence(clause: Clause, match: Match) -> bool:
    following = next(each for each in match.clauses if each.first > clause.first)
    return following.starts_sentence or len(following.words) == 1  # One word is mostly the writer's name.


def _is_denied_something(match: Match) -> bool:
    """Whether a denial follows the thing's name closely, as in "pump 3 is not itself"."""
    start = match.name.stop if match.name else match.clauses[0].first + 1
    words = match.entry.text.words[start : start + DENIAL_REACH_WORDS]
    return any(word.is_a("not", "none", "no_longer") for word in words)
