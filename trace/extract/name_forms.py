"""Putting a thing's number where the grammar expects it: "pump no. 3" and "No. 3 pump" are read as "pump 3"."""

import re

from mnemule.trace.extract.words import Word

# "No. 2 main engine cooling pump" has four words after its number.
KIND_MAX_WORDS = 4
# A longer number is a serial number or a code, as in "seal no. 55082".
NUMBER_MAX_DIGITS = 3

MAY_HAVE_A_SIGN = re.compile(r"#\d|[Nn](?:[OoRr]|umber|UMBER)\.? ?\d")  # Quick to look for, and few sentences have it.

_SIGNS = ("no", "nr", "number")
_SIGNED = re.compile(r"(?:no\.?|nr\.?|#)(\d+[a-z]?)")
_NUMBER = frozenset({"<number>"})
_NAMEABLE = frozenset({"<thing>", "<place>", "<belonging>"})


def with_plain_numbers(words: list[Word], origins: list[int]) -> tuple[list[Word], list[int]]:
    """Returns the words with each thing's number straight after its noun, and without a sign."""
    plain: list[Word] = []
    plain_origins: list[int] = []
    position = 0
    while position < len(words):
        number, end = _signed_number(words, position)
        follows_noun = bool(plain) and _takes_a_number(plain[-1], words[position : position + 2])
        kind_end = end if number is None or follows_noun else _end_of_kind(words, end)
        if number is None or not (follows_noun or kind_end > end):
            plain.append(words[position])
            plain_origins.append(origins[position])
            position += 1
            continue
        plain += [*words[end:kind_end], number]
        plain_origins += [*origins[position : position + kind_end - end], origins[kind_end - 1]]
        position = kind_end
    return plain, plain_origins


def _signed_number(words: list[Word], start: int) -> tuple[Word | None, int]:
    """Returns the number of "no. 3" or "#3" that starts here, and where it ends."""
    if match := _SIGNED.fullmatch(words[start].key):
        digits, end = match[1], start + 1
    elif words[start].key in _SIGNS:
        end = start + 2 + any(word.key == "." for word in words[start + 1 : start + 2])
        digits = words[end - 1].key if end <= len(words) else ""
    else:
        return None, start
    is_short_number = digits[:1].isdecimal() and digits.isalnum() and len(digits) <= NUMBER_MAX_DIGITS
    return (Word(digits, digits, _NUMBER), end) if is_short_number else (None, start)


def _takes_a_number(word: Word, sign: list[Word]) -> bool:
    """Whether a word is the noun to which the sign after it belongs. In "gate number 12", 12 may be its code."""
    if not _NAMEABLE.isdisjoint(word.tags):
        return word.tags.isdisjoint(("<attribute>", "<reading>"))
    is_unlisted_noun = word.content and "<known>" not in word.tags and word.key.isalpha()
    return is_unlisted_noun and sign[0].key != "number"


def _end_of_kind(words: list[Word], start: int) -> int:
    """Returns where the name after a leading number ends: at the last of its first run of listed nouns."""
    end = start
    for position in range(start, min(start + KIND_MAX_WORDS, len(words))):
        word = words[position]
        is_noun = not _NAMEABLE.isdisjoint(word.tags) and not (end > start and "<reading>" in word.tags)
        if is_noun:
            end = position + 1
        elif end > start or not word.content:
            break
    return end
