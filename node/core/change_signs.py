"""The words by which an English note says that something is no longer as it was."""

import re

_SIGNS = re.compile(
    r"""\b(?:
    now | nowadays | anymore | any\ (?:more|longer) | no\ (?:longer|more) | instead | these\ days | used\ to
    | from\ (?:today|tomorrow|here\ on) | as\ of | going\ forward | after\ all | change\ of\ plans? | scratch\ that
    | correction | update: | former(?:ly)? | goodbye
    | (?:mov|switch|chang|replac|migrat|upgrad|downgrad|renam|reschedul|relocat|reassign|transferr|swapp)(?:ed|ing)
    | (?:dropp|ditch|dump|scrapp|stopp|cancell?|retir|resign|postpon|push|bump|rais|lower|increas|reduc|extend|doubl
        |halv|promot|trad|revert|uninstall|decommission|deprecat|supersed|shift|rotat|convert|end|clos|abandon|fir
        |sack|divorc|separat|remov|discontinu)ed
    | quit | left(?!-) | sold | died | became | rewrote | (?:took|takes|taken|taking)\ over | (?:gave|given|giving)\ up
    | (?:went|gone|put\ it)\ (?:up|down|back) | got\ rid | (?:broke|split)\ up | ripped\ out | done\ with | shut\ down
    )(?!\w)""",
    re.IGNORECASE | re.VERBOSE,
)
# Notes that change nothing have these too.
_HINTS = re.compile(
    r"""\b(?:
    new | actually | finally | again | since | starting | started | until | gone | dead | off | over | too | but | so
    | no | not | never | nope | \w+n['’]t | from | back | bought | joined | signed | broke | lost | turns\ out
    )\b""",
    re.IGNORECASE | re.VERBOSE,
)


def shows_change(text: str) -> bool:
    """Whether a text has a word of change, such as "now", "moved" or "no longer"."""
    return _SIGNS.search(text) is not None


def hints_at_change(text: str) -> bool:
    """Whether a text has a word that often goes with a change, such as "new", "finally" or "not"."""
    return _HINTS.search(text) is not None
