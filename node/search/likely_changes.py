"""Guesses which later note changes an earlier one, where neither a fact nor its writer says so.

A correction shares little with a question, but much with the note that it corrects: "We replaced CircleCI with GitHub
Actions". The plainer its words of change, the less it has to share. It also has to touch what the old note answered:
"Joris left his coat" changes nothing in "Joris is allergic to bees".
"""

import math
import re
from collections.abc import Callable
from typing import NamedTuple

from mnemule.crdt.mentions import things_in
from mnemule.crdt.names import numbered
from mnemule.crdt.notes import Note
from mnemule.node.core.change_signs import hints_at_change, shows_change
from mnemule.node.core.index_source import site_of
from mnemule.palace.query.spelling import ROOT_MIN_LETTERS
from mnemule.palace.rank.relatives import Relative
from mnemule.palace.text.analysis import terms
from mnemule.trace.views.note_views import Views

OVERLAP_WEIGHT = 0.5
QUESTION_WEIGHT = 0.4
OVERLAP_ALONE_WEIGHT = 2.2  # Without vectors, the overlap stands in for the cosines too.

# How close a note has to be, by its words of change.
SIGN_BAR = 0.42
HINT_BAR = 0.62
RESTATEMENT_BAR = 0.95
COMMON_WORDS_SURCHARGE = 0.15  # For two notes that share no more words than any two might.

# In a chat many later turns are close, and most have some word of change. One counts only if it leads the fourth.
CROWD_PLACE = 3
LEAD_OVER_CROWD = 0.25
READ_MAX_NOTES = 4
TERSE_MAX_CHARS = 120
WHOLE_NOTE_MAX_CHARS = 240  # A longer note has a word of change somewhere, whatever it is about.
SUBJECT_MAX_START = len("The ")

_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n")
_FIRST_PERSON = re.compile(r"\b(?:i|my|me)\b", re.IGNORECASE)
_NAME = re.compile(r"(?<=[\w,:] )[A-Z]\w+")
_STATE = (
    r"working|works|running|repaired|fixed|mended|restored|resolved|recovered|online|back in service"
    r"|broken|broke down|failed|faulty|dead|offline|out of (?:order|service|action)|(?:is|went|still) down"
)
_VALUE = re.compile(
    rf"(?i:\b(?:(?P<weekday>(?:mon|tues|wednes|thurs|fri|satur|sun)days?)|(?P<state>{_STATE}))\b)"
    rf"|(?P<number>\d+(?:[.:]\d+)*)(?P<unit> ?(?:%|°|(?:kg|lbs?|mg|km|bar|psi|[CFV])\b))?|{_NAME.pattern}"
)
_DIGITS = re.compile(r"\d+")


class Change(NamedTuple):
    key: int
    note: Note


def likely_change(
    views: Views,
    old: Note,
    relatives: list[Relative],
    asked: frozenset[str],
    is_wanted: Callable[[Note], bool],
    doubt: float,
) -> Change | None:
    """Returns the closest of a note's later relatives that reads as a change to it, or None.

    `asked` has the terms of the question, if there is one. `doubt` raises every bar.
    """
    relatives = closest_first(relatives)
    crowd = closeness(relatives[CROWD_PLACE]) if len(relatives) > CROWD_PLACE else 0.0
    for relative in relatives[:READ_MAX_NOTES]:
        margin = closeness(relative) - doubt - (0 if relative.is_telling else COMMON_WORDS_SURCHARGE)
        new = views.note_of(relative.key) if margin >= SIGN_BAR else None
        if new is None or not is_wanted(new):
            continue
        stands_out = closeness(relative) - crowd >= LEAD_OVER_CROWD
        may_pass = (stands_out or len(new.text) <= TERSE_MAX_CHARS) and (margin >= HINT_BAR or shows_change(new.text))
        if may_pass and margin >= _bar(old.text, new.text, asked, stands_out) and is_same_matter(old, new):
            return Change(relative.key, new)
    return None


def closest_first(relatives: list[Relative]) -> list[Relative]:
    """Sorts relatives as the index lists them. Of very close ones, such as readings, the latest goes first."""
    return sorted(relatives, key=lambda each: min(closeness(each), RESTATEMENT_BAR))[::-1]


def closeness(relative: Relative) -> float:
    """Returns how much a relative has in common with the note that it was found for, and with the question."""
    if relative.cosine is None:
        return OVERLAP_ALONE_WEIGHT * relative.overlap
    to_question = relative.cosine / 2 if relative.cosine_with_question is None else relative.cosine_with_question
    return relative.cosine + OVERLAP_WEIGHT * relative.overlap + QUESTION_WEIGHT * to_question


def is_same_matter(one: Note, other: Note) -> bool:
    """Whether one note can change the other, as far as their writers, their places and their subjects tell."""
    if (one.origin.user_id, one.origin.role) != (other.origin.user_id, other.origin.role) or one.origin.role == "tool":
        return False
    if len({one.origin.project, other.origin.project} - {None}) > 1 or site_of(one) != site_of(other):
        return False
    if one.circle != other.circle:
        return False
    if one.origin.actor_id != other.origin.actor_id and _FIRST_PERSON.search(f"{one.text} {other.text}"):
        return False
    return not _are_about_two_of_a_kind(one.text, other.text)


def _are_about_two_of_a_kind(one: str, other: str) -> bool:
    """Whether one text is about pump 3, say, and the other names only other pumps.

    A number later in the text may be the very value that changes: "prod is on Postgres 17".
    """
    subject = next((thing.key for thing in things_in(one) if thing.start <= SUBJECT_MAX_START), None)
    if subject is None or (name := numbered(subject)) is None:
        return False
    others = filter(None, (numbered(thing.key) for thing in things_in(other)))
    numbers = {each.number for each in others if each.words[-1] == name.words[-1]}
    return bool(numbers) and name.number not in numbers


def _bar(old: str, new: str, asked: frozenset[str], stands_out: bool) -> float:
    """Returns how close the new text has to be to the old one to count as a change in what is asked."""
    is_terse = len(new) <= TERSE_MAX_CHARS
    old = _passage_about(old, asked)
    old_terms = terms(old)
    new = _passage_about(new, frozenset(old_terms))
    new_terms = frozenset(terms(new))
    # With no question, a note is taken to be about what it starts with.
    subject = asked.intersection(old_terms) if asked else frozenset(old_terms[:1])
    answer = frozenset(old_terms) - subject
    if not answer or _lacks_what_is_sought(old, asked, subject - new_terms):
        return math.inf
    fits_the_question = bool(asked) and all(_has_a_form_of(term, new_terms) for term in subject)
    offered = _kinds_of_value(old, subject) & _kinds_of_value(new, frozenset(old_terms))
    if not (fits_the_question or offered or answer & new_terms):
        return math.inf
    if shows_change(new):
        return SIGN_BAR
    if (stands_out and hints_at_change(new)) or (is_terse and "state" in offered and subject & new_terms):
        return HINT_BAR
    # The same words with another value. If that is no change, it answers the question just as well.
    return RESTATEMENT_BAR if is_terse and subject and fits_the_question and offered else math.inf


def _has_a_form_of(term: str, held: frozenset[str]) -> bool:
    """Whether some terms have this one, or one that the stemmer leaves a letter apart, as it does weigh and weight."""
    return term in held or (
        len(term) >= ROOT_MIN_LETTERS and any(term == each[:-1] or each == term[:-1] for each in held)
    )


def _lacks_what_is_sought(old: str, asked: frozenset[str], lacking: frozenset[str]) -> bool:
    """Whether the terms that a new note lacks include a code, or are names and all that the query has."""
    names = {term for name in _NAME.findall(old) for term in terms(name)}
    return any(map(_DIGITS.search, lacking)) or (bool(asked) and asked <= lacking & names)


def _kinds_of_value(text: str, known: frozenset[str]) -> set[str]:
    """Returns which kinds of value a text has besides the known terms: weekdays, states, names and numbers."""
    values = (value for value in _VALUE.finditer(text) if not known.issuperset(terms(value[0])))
    return set(map(_kind_of, values))


def _kind_of(value: re.Match[str]) -> str:
    """Returns a value's kind. That of a number is its unit or else its shape, which tells 9:30 from 7.2 and 6380."""
    if value["number"]:
        return value["unit"].strip() if value["unit"] else _DIGITS.sub("9", value["number"])
    return value.lastgroup or "name"


def _passage_about(text: str, wanted: frozenset[str]) -> str:
    """Returns a short text whole, and of a long one the sentence that has most of these terms."""
    if len(text) <= WHOLE_NOTE_MAX_CHARS:
        return text
    return max(_SENTENCE_END.split(text), key=lambda sentence: len(wanted.intersection(terms(sentence))))
