"""What the words of a query tell the ranking. The phrases that it looks for are English."""

import re
from typing import NamedTuple

from mnemule.palace.text import traits
from mnemule.palace.text.analysis import terms

_WANTED_BY = {
    traits.TELLS_TIME: re.compile(r"\b(?:when|how long|(?:what|which) (?:year|month|day|date|time))\b"),
    traits.TELLS_NUMBER: re.compile(r"\bhow (?:many|much|long|old|often|far)\b"),
    traits.TELLS_NAME: re.compile(r"\b(?:where|who|which|name)\b"),
}
# "You" as the subject of a past verb. In "can you tell me" it is only good manners.
_ABOUT_ASSISTANT = re.compile(
    r"\b(?:(?:did|have|had) you|you(?:'ve| have| had)? (?:\w+[^e\W]ed|said|told|gave|wrote|made))\b"
)
# "Can" and "will" are no stop words, since they are also nouns. Beside a pronoun they are not.
_REQUEST = re.compile(
    r"\b(?:(?:can|could|will|would) you(?: please)? [a-z]+|please [a-z]+"
    r"|(?:can|may|will) (?:i|we)|(?:i|we|you) (?:can|may|will))\b"
)


class Wording(NamedTuple):
    text: str
    terms: tuple[str, ...]  # Each once, in the query's order.
    request_terms: frozenset[str]  # In "can you suggest a route", all but the route: they don't say what is sought.
    wanted_traits: int  # An answer is likely to have one of these: a time, a number or a name.
    about_assistant: bool  # Whether it asks what the assistant said or did.


def read_wording(text: str) -> Wording:
    lowered = text.lower()
    return Wording(
        text,
        tuple(dict.fromkeys(terms(text))),
        frozenset(term for phrase in _REQUEST.findall(lowered) for term in terms(phrase)),
        sum(trait for trait, pattern in _WANTED_BY.items() if pattern.search(lowered)),
        bool(_ABOUT_ASSISTANT.search(lowered)),
    )
