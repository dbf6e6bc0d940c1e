"""Finding the sentences that a writer says in their own voice: no code, and no quotations."""

import re
import string
from collections.abc import Callable, Iterable, Iterator

from mnemule.trace.extract.words import SENTENCE_MAX_CHARS

QUOTED_NAME_MAX_WORDS = 2
ABBREVIATION_MAX_CHARS = 8
NAME_MAX_CHARS = 30
QUOTATION_MARK = "§"  # Stands where a quotation was.

# A pattern that opens with one set of characters is searched for several times as fast as one with a choice.
_END = re.compile(r"[.!?…\n](?:(?<=\n)|[ \t\r]++)")
_QUOTING = re.compile(r"[\"“„«`\['](?<!\w')")
_QUOTATION = re.compile(
    r'"[^"]{1,2000}+"|“[^“”]{1,2000}+”|„[^„“”"]{1,2000}+[“”"]|«[^«»]{1,2000}+»|`[^`\n]{1,2000}+`|\[[^\[\]\n]{1,2000}+\]'
    r"|(?<!\w)'(?:[^'\n]|(?<=\w)'(?=\w)){1,2000}+'"
)
_FENCED = re.compile(r"(```|~~~).*?(?:\1|\Z)", re.DOTALL)
_CODE_LINE = re.compile(r"(?: {4}|\t)\s*+[^-*•\s]|\s*+(?:>|//|\$ |(?:def|let|var|const|import|return|assert|SELECT) )")
_CODE_MARK = re.compile(r"[{}=(<](?:(?<=[{}])|(?<==)[=>]|(?<=<)/|(?<=\w\()(?!s\)))")
_BEFORE_INITIAL = re.compile(r"(?:(?P<word>[^\W\d_]+) |^)(?P<initials>(?:[A-Z]\. ?)*[A-Z])$")
_AFTER_INITIAL = re.compile(r"\. (?P<word>[A-Z][^\W\d_]*)(?P<initial>(?<=\b[A-Z])\.)?")
_LEAD_TO_NAMES = frozenset(
    {"", "and", "by", "called", "is", "like", "likes", "love", "loves", "of", "read", "to", "with"}
)
_PLAIN_BYTES = f"{string.ascii_letters}{string.digits} ,:;-%$&/".encode()
_NOT_DIGITS = bytes(code for code in range(128) if not chr(code).isdigit())
_DIGIT = re.compile(r"\d")
_BULLET = re.compile(r"\s*+(?:[-*•]\s++|\d\d?\)\s++)?")


def sentences(text: str, abbreviations: frozenset[str], is_known: Callable[[str], bool]) -> Iterable[tuple[int, str]]:
    """Returns each sentence with its offset. What is left out is blanked, so offsets within a sentence hold too."""
    if _is_one_plain_sentence(text):
        return [(0, text)]
    return _sentences(_own_words(text), abbreviations, is_known)


def _sentences(text: str, abbreviations: frozenset[str], is_known: Callable[[str], bool]) -> Iterator[tuple[int, str]]:
    start = 0
    for end in _END.finditer(text):
        stop = end.start()
        if text[stop] == "." and _runs_on(text, stop, end.end(), abbreviations):
            continue
        if text[stop] == "." and _is_an_initial(text, stop, is_known):
            continue
        if stop - start <= SENTENCE_MAX_CHARS and (found := _prose(text, start, stop + (text[stop] != "\n"))):
            yield found
        start = end.end()
    if len(text) - start <= SENTENCE_MAX_CHARS and (found := _prose(text, start, len(text))):
        yield found


def has_digit(text: str) -> bool:
    """Whether a text has a digit. Several searches are needed only if it does, and this is five times as quick."""
    return bool(text.encode().translate(None, _NOT_DIGITS) if text.isascii() else _DIGIT.search(text))


def _is_one_plain_sentence(text: str) -> bool:
    """Whether a text is one sentence with no quotation or code. Many are, and this spares them several patterns."""
    if not (text.isascii() and 1 < len(text) <= SENTENCE_MAX_CHARS and text[0].isupper() and text[-1] != " "):
        return False
    marks = text.encode()[:-1].translate(None, _PLAIN_BYTES)
    return not marks and (text[-1].isalnum() or text[-1] in ".!?:") and not text.startswith("SELECT ")


def _own_words(text: str) -> str:
    if not text.isascii():
        text = text.replace("’", "'").replace("‘", "'").replace("\ufe0f", " ").replace("\u200d", " ")
    if "```" in text or "~~~" in text:
        text = _FENCED.sub(lambda code: "\n".ljust(len(code[0]) - 1) + "\n", text)
    if "**" in text:
        text = text.replace("**", "  ")
    return _QUOTATION.sub(_unquote, text) if _QUOTING.search(text) else text


def _unquote(quotation: re.Match[str]) -> str:
    """Returns a quoted name without its quotes, or for a longer quotation a mark at which a clause stops."""
    inner = quotation[0][1:-1]
    words = inner.split()
    is_title = all(word[0].isupper() or len(word) < 4 for word in words) and inner.istitle()
    if quotation[0][0] != "[" and (len(words) <= QUOTED_NAME_MAX_WORDS or is_title) and "'" not in inner:
        return f" {inner} "
    return QUOTATION_MARK.ljust(len(inner)) + (". " if inner[-1] in ".!?" else "  ")


def _runs_on(text: str, stop: int, following: int, abbreviations: frozenset[str]) -> bool:
    """Whether the full stop belongs to an abbreviation or a day of the month ("3. Mai")."""
    before = text[max(0, stop - ABBREVIATION_MAX_CHARS) : stop].split(" ")
    word = before[-1].lower()
    if word == "no":
        return text[following : following + 1].isdigit()
    return word in abbreviations or (word.isdigit() and len(before) > 1 and f"{before[-2].lower()} #" in abbreviations)


def _is_an_initial(text: str, stop: int, is_known: Callable[[str], bool]) -> bool:
    """Whether the full stop is that of "Ursula K. Le Guin", and not that of "Moved to Gate C. Flat tyre"."""
    if not text[stop - 1 : stop].isupper():
        return False
    before = _BEFORE_INITIAL.search(text, max(stop - NAME_MAX_CHARS, 0), stop)
    after = _AFTER_INITIAL.match(text, stop)
    if not before or not after:
        return False
    word, initials = before["word"] or "", before["initials"]
    if len(initials) > 1 or after["initial"]:
        return len(after["word"]) <= 2 or not is_known(after["word"]) or word[:1].isupper()
    if word[:1].isupper():
        return not is_known(word) and (len(after["word"]) <= 2 or not is_known(after["word"]))
    return word in _LEAD_TO_NAMES and not is_known(after["word"])


def _prose(text: str, start: int, end: int) -> tuple[int, str] | None:
    sentence = text[start:end]
    if _CODE_MARK.search(sentence):
        return None
    if (start == 0 or text[start - 1] == "\n") and _CODE_LINE.match(sentence):
        return None
    bullet = None if sentence[:1].isalpha() else _BULLET.match(sentence)
    indent = bullet.end() if bullet else 0
    sentence = sentence[indent:].rstrip()
    return (start + indent, sentence) if len(sentence) > 1 else None
