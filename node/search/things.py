"""The numbered things that a query names, and how well a note fits them. Pump 3 is "P-3", and is not pump 13."""

import re

from mnemule.crdt.mentions import names_thing, things_in
from mnemule.crdt.names import is_short_for

QUERY_MAX_THINGS = 4
TEXT_MAX_CHARS = 4096

# What a note's score is multiplied by.
NAMED = 1.0
ABBREVIATED = 0.95  # At some sites P-3 is another machine than pump 3, so the query's own spelling goes first.
UNNAMED = 0.75
ANOTHER = 0.5  # It names pump 13 or valve 3.

_YEAR = re.compile(r" (?:19|20)\d\d$")


def things_asked(text: str) -> tuple[str, ...]:
    """Returns the keys of the things that a query names."""
    keys = dict.fromkeys(thing.key for thing in things_in(text[:TEXT_MAX_CHARS]))
    return tuple(key for key in keys if not _YEAR.search(key))[:QUERY_MAX_THINGS]


def fit(asked: tuple[str, ...], text: str) -> float:
    """Returns the factor for a text, by the asked thing that it fits best."""
    if len(text) > TEXT_MAX_CHARS:
        return NAMED  # It is too slow to read through, and is about many things.
    if any(names_thing(text, key) for key in asked):
        return NAMED
    pairs = [(key, thing.key) for key in asked for thing in things_in(text)]
    if any(is_short_for(key, named) or is_short_for(named, key) for key, named in pairs):
        return ABBREVIATED
    return ANOTHER if pairs else UNNAMED


def with_bare_numbers(text: str) -> str:
    """Returns a text with each thing's number in place of its name. All its spellings have only that in common."""
    for thing in reversed(things_in(text[:TEXT_MAX_CHARS])):
        if not _YEAR.search(thing.key):
            text = f"{text[: thing.start]} {thing.key.rpartition(' ')[2]} {text[thing.end :]}"
    return text
