"""Whether a note has the kind of value that a question asks for: an amount, a time, a place, a colour or a code."""

import re

from mnemule.node.answers.inquiry.questions import Question
from mnemule.node.answers.language.words import Word

CODE_MIN_DIGITS = 3
_YEAR = re.compile(r"(?:19|20)\d\d")
_ORDINAL_OR_CLOCK = ("st", "nd", "rd", "th", "am", "pm")


def has_what_is_asked(question: Question, words: list[Word]) -> bool:
    """Whether these words could answer a question that asks how many, or when something is."""
    if question.has("ask:count", "ask:amount"):
        return _has_an_amount(words)
    if question.has("ask:when") and not question.has("ask:past"):  # A note's own date says when it happened.
        return any(
            word.is_a("time", "occasion", "time_of_day") or _is_a_time(words, place) for place, word in enumerate(words)
        )
    return True


def has_value_for(attribute: Word, words: list[Word], units: list[frozenset[str]]) -> bool:
    """Whether the words give an attribute without naming it: "39" for size. `units` are those of their numbers."""
    if attribute.is_a("ask:coded"):
        return any(
            word.is_amount and len(word.key) >= CODE_MIN_DIGITS and not _is_a_time(words, at)
            for at, word in enumerate(words)
        )
    if attribute.is_a("ask:numbered"):
        return _has_an_amount(words)
    if attribute.quantity:
        return any(attribute.quantity in quantities for quantities in units)
    return attribute.is_a("ask:coloured") and any(word.is_a("colour") for word in words)


def _has_an_amount(words: list[Word]) -> bool:
    return any(word.is_a("number") or _is_an_amount(words, place) for place, word in enumerate(words))


def _is_an_amount(words: list[Word], place: int) -> bool:
    word = words[place]
    is_in_a_code = place > 0 and words[place - 1].end == word.start and words[place - 1].key.isalpha()
    # "Rent 950" looks like a name, and isn't.
    return word.is_number and not is_in_a_code and not _is_a_time(words, place)


def _is_a_time(words: list[Word], place: int) -> bool:
    """Whether a number is a year, a day of a month or a time of day."""
    word = words[place]
    if not word.is_number:
        return False
    after = [each for each in words[place + 1 : place + 3] if not each.is_number][:1]
    is_beside_a_month = any(each.is_a("month") for each in (*words[max(place - 1, 0) : place], *after))
    is_marked = bool(after) and after[0].key in _ORDINAL_OR_CLOCK
    is_after_at = place > 0 and words[place - 1].is_a("at") and (not after or not after[0].is_content)
    return bool(_YEAR.fullmatch(word.key)) or ":" in word.key or is_beside_a_month or is_marked or is_after_at
