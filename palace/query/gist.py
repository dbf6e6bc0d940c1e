"""The part of a query that is given to a model. Who spoke and where is matched by other means, and would mislead it.

A speaker's turns say "I", so a query with her name is nearest to the turns that greet her.
"""

import re
from collections.abc import Iterable

from mnemule.palace.query.corpus import Corpus
from mnemule.palace.query.inquiry import Inquiry
from mnemule.palace.query.keywords import QUERY_MAX_TERMS, notes_by_speaker
from mnemule.palace.text.analysis import terms

_WORD = re.compile(r"(?:\b(?:at|in) )?(?P<word>[^\W\d_]+)(?:['’]s\b)?")


def gist(inquiry: Inquiry, corpus: Corpus, named_places: Iterable[str]) -> str:
    """Returns a query's text less the names of speakers and places, unless they are all that it has."""
    text, asked = inquiry.wording.text, inquiry.wording.terms[:QUERY_MAX_TERMS]
    speakers = set(notes_by_speaker(asked, corpus))
    places = {term for name in named_places for term in terms(name)}
    if not (speakers or places) or (speakers | places).issuperset(asked):
        return text

    def unless_a_name(match: re.Match[str]) -> str:
        own = terms(match["word"])
        # A metadata value in lower case, such as a category, says what the query is about.
        is_place = match["word"][0].isupper() and match.start() > 0 and not places.isdisjoint(own)
        return "" if is_place or not speakers.isdisjoint(own) else match[0]

    return " ".join(_WORD.sub(unless_a_name, text).split())
