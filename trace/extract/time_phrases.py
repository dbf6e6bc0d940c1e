"""The time phrases of a text with their places in it, for a reader that works out exact periods from them."""

import re
from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from mnemule.trace.extract.dates import Calendar, When
from mnemule.trace.extract.language import Languages
from mnemule.trace.extract.lexicon import TOKEN
from mnemule.trace.extract.words import Word

# The calendar takes a month or a year that stands alone for a date only after a word such as "in".
_IN = Word("in", "in", frozenset({"<within>"}))
# "In the past" is a set phrase, which would hide the period of "in the past six months".
_PAST = re.compile(r"(?<=\bthe )past(?= \w)", re.IGNORECASE)


class TimePhrase(NamedTuple):
    start: int
    end: int
    when: When
    is_bare: bool  # It is a month or a year with nothing to mark it as a date, so it may be a name or an amount.


def time_phrases(text: str, languages: Languages, now: datetime) -> Iterator[TimePhrase]:
    """Yields the time phrases of a text, in order. Relative ones count from `now`."""
    matches = list(TOKEN.finditer(_PAST.sub("last", text.replace("’", "'"))))
    tokens = [match[0] for match in matches]
    language = languages.detect(tokens, languages.all[0])
    words, first_tokens = language.lexicon.read(tokens)
    first_tokens = [*first_tokens, len(tokens)]
    calendar = Calendar(words, language.pack, now)
    resume = 0
    for index, word in enumerate(words):
        if index < resume or not word.may_be_time:
            continue
        found = calendar.around(index)
        is_bare = found is None
        if is_bare and (marked := Calendar([_IN, *words[index:]], language.pack, now).around(1)):
            found = index, index + marked[1] - 1, marked[2]
        if found:
            first, resume, when = found
            last_token = max(first_tokens[resume] - 1, first_tokens[resume - 1])
            yield TimePhrase(matches[first_tokens[first]].start(), matches[last_token].end(), when, is_bare)
