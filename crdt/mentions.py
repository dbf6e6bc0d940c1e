"""Finding the things that a text names, under any of their spellings. `names.py` has the rule for comparing them."""

import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

from mnemule.crdt.assertions import fold
from mnemule.crdt.names import NUMBER_SIGN, NUMBER_WORDS, is_short_for, name_key, numbered

# "No. 2 fuel oil pump" has three words after its number.
KIND_MAX_WORDS = 3
# A sentence with more names than this is a list, and is not searched for pairs to its end.
APART_MAX_NAMES = 20


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# A number after one of these is an amount, a time or a reading.
_NOT_KINDS = _words(
    """
    a about above after ago all almost also am an and another any approx are around as at be been before below between
    both but by ca did do does down each every first for from gave get got had has have he her his i if in into is it
    its just last least left like lost made me more most my near nearly need needs next no not now nr num number of off
    ok on once only onto or our out over past per plus put ran read reads roughly saw says sent she show shows since so
    sold some still take takes than that the their them then there these they this those till to today took total
    under until up us use uses was we were when which while with within x yesterday you your
    age amps count depth flow hours hrs humidity level load ph pressure qty rpm speed stock temp temperature volts
    voltage weight yield
    jan january feb february mar march apr april may jun june jul july aug august sep sept september oct october nov
    november dec december mon monday tue tuesday wed wednesday thu thursday fri friday sat saturday sun sunday
    """
)
# A number before one of these is an amount. "PM" is not among them, since after a name it is planned maintenance.
_UNITS = _words(
    """
    % ° am amps bar cm days deg degrees ft gb hours hrs hz kg km kpa kw kwh liters litres lpm mb mg min mins minutes ml
    mm months percent psi rpm seconds times volts weeks years
    """
)
_UNIT_LETTERS = "cfghklmstvwx"
# These end the name in "No. 3 pump broken".
_STATES = _words("back bad broke broken cut dead faulty fine good hot low high noisy okay out shut stuck tripped u up")
_NOUNS_LIKE_VERBS = _words("bed shed feed seed bearing building ring spring string wing housing coupling ceiling")

_WORD = r"[^\W\d_]+"
_NUMBER = r"(?P<number>\d{1,6}[a-z]?)(?!\w|[.,:/-]\d)"
_WORD_THEN_NUMBER = re.compile(
    rf"(?<![^\W_])(?P<kind>[a-z]/[a-z]|{_WORD}?)(?P<joint>[ -]{NUMBER_SIGN} ?| ?# ?|[-‐–_]| |){_NUMBER}", re.IGNORECASE
)
_NUMBER_THEN_WORDS = re.compile(
    rf"(?<!\w)(?P<sign>{NUMBER_SIGN}) ?{_NUMBER}(?=(?P<words>(?: {_WORD}){{1,{KIND_MAX_WORDS}}}))", re.IGNORECASE
)
_WORD_THEN_NUMBER_WORD = re.compile(
    rf"\b(?P<kind>{_WORD})(?: {NUMBER_SIGN})? (?:{'|'.join(NUMBER_WORDS)})\b", re.IGNORECASE
)
_DIGIT = re.compile(r"\d")
_COUNTER = re.compile(r":? \d")
_NEXT_WORD = re.compile(rf" ?([%°]|{_WORD})")
_TELLS_APART = re.compile(
    r"\b(?:different|distinct|separate|unlike|whereas|confus\w+|mix(?:ed)? (?:\w+ )?up|are two)\b|(?:not|n't) the same"
    r"|(?:is not|isn't|are not|aren't) (?:the )?[^\W\d]+[ #-]*\d",
    re.IGNORECASE,
)
_SENTENCE_END = re.compile(r"(?<!\b[Nn][Oo])[.!?]\s|\n")


class Mention(NamedTuple):
    """A numbered thing in a text."""

    key: str  # As `name_key` gives it.
    start: int
    end: int


def things_in(text: str) -> list[Mention]:
    """Returns the numbered things that a text names, in order.

    No dictionary says where a name starts, so "vaccine fridge 2" gives "fridge 2". Use `names_thing` to look for a
    name that is known.
    """
    if _DIGIT.search(text) is None:
        return []
    # In "checked No. 3 pump" and "pump No. 3 leaks", the word before the sign decides where the name is.
    found = list(_numbers_after_words(text))
    taken = {mention.end for mention in found}
    found += [mention for mention, number_end in _numbers_before_words(text) if number_end not in taken]
    return sorted(found, key=lambda mention: mention.start)


def _numbers_after_words(text: str) -> Iterator[Mention]:
    for match in _WORD_THEN_NUMBER.finditer(text):
        is_marked = match["joint"] not in ("", " ")
        is_code = match["joint"] in ("", "-") and fold(match["kind"]) in ("a", "i")
        if (is_code or _may_be_a_kind(match["kind"])) and (is_marked or not _is_an_amount(match)):
            yield Mention(name_key(match[0]), *match.span())


def _numbers_before_words(text: str) -> Iterator[tuple[Mention, int]]:
    """Yields each name such as "No. 3 pump", with the place where its number ends."""
    for match in _NUMBER_THEN_WORDS.finditer(text):
        kind = list[str]()
        for word in match["words"].split():
            # The first word may be "cooling", but a later one that looks like a verb says what the thing does.
            is_modifier = not kind and word.lower().endswith("ing")
            if fold(word) in _STATES or (kind and word.lower().endswith("s")):
                break
            if not is_modifier and not _may_be_a_kind(word):
                break
            kind.append(word)
        if kind:
            end = match.end("number") + len(" ".join(kind)) + 1
            yield Mention(name_key(text[match.start() : end]), match.start(), end), match.end("number")


def _may_be_a_kind(word: str) -> bool:
    word = fold(word)
    return word not in _NOT_KINDS and (word in _NOUNS_LIKE_VERBS or not word.endswith(("ed", "ing")))


def _is_an_amount(match: re.Match[str]) -> bool:
    if match["number"][-1].lower() in _UNIT_LETTERS:
        return True
    following = _NEXT_WORD.match(match.string, match.end())
    if following is None or following[1].lower() not in _UNITS:
        return False
    # "Generator 2 hours 1250" gives a counter.
    return _COUNTER.match(match.string, following.end()) is None


def names_thing(text: str, name: str) -> bool:
    """Whether a text has this name, in any spelling of the same key. The name need not have a number."""
    key = name_key(name)
    if (parts := numbered(key)) is None:
        return re.search(rf"(?<!\w){re.escape(key)}(?!\w)", name_key(text)) is not None
    spelled_out = (Mention(name_key(match[0]), *match.span()) for match in _WORD_THEN_NUMBER_WORD.finditer(text))
    for mention in (*things_in(text), *spelled_out):
        found = numbered(mention.key)
        if found is None or found.number != parts.number:
            continue
        before = fold(text[max(mention.start - 2 * len(key), 0) : mention.start]).split()
        if (*before, *found.words)[-len(parts.words) :] == parts.words:
            return True
    return False


def told_apart(text: str) -> list[tuple[str, str]]:
    """Returns the keys of each pair of names that a text says are two things, though one looks short for the other."""
    pairs = []
    for sentence in filter(_TELLS_APART.search, _SENTENCE_END.split(text)):
        keys = list(dict.fromkeys(mention.key for mention in things_in(sentence)))[:APART_MAX_NAMES]
        for one, other in itertools.combinations(keys, 2):
            if is_short_for(one, other) or is_short_for(other, one):
                pairs.append((one, other))
    return pairs
