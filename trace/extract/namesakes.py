"""Statements that two names which look alike are two things, as in "P-3 is not the same as pump 3"."""

import re

from mnemule.crdt.mentions import things_in, told_apart
from mnemule.crdt.names import DIFFERS_FROM, is_short_for
from mnemule.trace.extract.sentences import has_digit
from mnemule.trace.extract.statements import Statement

# Few messages have a number and one of these, and looking for names is dear.
_CUE = re.compile("differ|distinct|separate|same|is not|are not|isn't|aren't|confus|unlike|are two|whereas|mix")


def differences(text: str) -> list[Statement]:
    """Returns a statement for each short form that a text tells apart from a full name."""
    if not (has_digit(text) and _CUE.search(text.lower()) and (pairs := told_apart(text))):
        return []
    mentions = {mention.key: mention for mention in reversed(things_in(text))}
    statements = []
    for one, other in pairs:
        short, full = mentions[one], mentions[other]
        if not is_short_for(one, other):
            short, full = full, short
        span = min(short.start, full.start), max(short.end, full.end)
        subject, value = text[short.start : short.end], text[full.start : full.end]
        statements.append(Statement(subject, DIFFERS_FROM, value, span, single=False))
    return statements
