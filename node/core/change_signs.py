"""The words by which an English note says that something is no longer as it was."""

import re

_SIGNS = re.compile(
    r"""\b(?:
    now | nowadays | anymore | any\ (?:more|longer) | no\ (?:longer|more) | instead | these\ days | from\ (?:today|next)
    | as\ of | going\ forward | after\ all | change\ of\ plans? | scratch\ that | correction | update: | actually
    | used\ to | former(?:ly)? | new
    | (?:mov|switch|chang|replac|migrat|upgrad|downgrad|renam|reschedul|relocat|reassign|transferr|swapp)(?:ed|ing)
    | (?:dropp|ditch|dump|scrapp|stopp|cancell?|retir|resign|postpon|push|bump|rais|lower|increas|reduc|extend
        |promot|trad|revert|uninstall|decommission|deprecat|supersed|shift|rotat|convert|end|clos|abandon)ed
    | quit | left | sold | died | became | (?:took|takes|taken|taking)\ over | (?:gave|given|giving)\ up
    | (?:went|gone)\ (?:up|down|back) | (?:up|down|back)\ (?:to|from) | got\ rid | (?:broke|split)\ up | ripped\ out
    | done\ with
    )(?!\w)""",
    re.IGNORECASE | re.VERBOSE,
)


def shows_change(text: str) -> bool:
    """Whether a text has a word of change, such as "now", "moved" or "no longer"."""
    return _SIGNS.search(text) is not None
