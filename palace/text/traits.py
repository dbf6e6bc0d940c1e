"""What a note is like, whatever the query: one bit for each trait. The word lists are English."""

import string

from mnemule.palace.source import Document

FIRST_PERSON = 1
TELLS_TIME = 2
ASKS = 4
ENDS_IN_QUESTION = 8
FROM_ASSISTANT = 16
CONTINUES = 32  # A long note's passages after the first.
TELLS_NUMBER = 64
TELLS_NAME = 128

_CUE_WORDS = {
    FIRST_PERSON: b"i me my mine we our",
    TELLS_TIME: b"""yesterday today tonight tomorrow ago last next recently lately since week weeks weekend month months
        year years monday tuesday wednesday thursday friday saturday sunday
        january february march april june july august september october november december""",
    TELLS_NUMBER: b"one two three four five six seven eight nine ten once twice dozen",
}
_TRAIT_OF_CUE = {word: trait for trait, words in _CUE_WORDS.items() for word in words.split()}
_CUES = frozenset(_TRAIT_OF_CUE)
_PUNCTUATION = string.punctuation.encode()
_UPPER, _LOWER = string.ascii_uppercase.encode(), string.ascii_lowercase.encode()
_WORDS_ONLY = bytes.maketrans(_PUNCTUATION + _UPPER, b" " * len(_PUNCTUATION) + _LOWER)
_SHAPES = bytes.maketrans(_UPPER + _LOWER + b",123456789", b"A" * 26 + b"a" * 27 + b"0" * 9)
_DIGIT = ord("0")  # `in` first tries to read a needle of bytes as a number, and failing is slow.


def traits(document: Document) -> int:
    text = document.text
    plain = text.encode("ascii", "replace")
    shapes = plain.translate(_SHAPES, b'"')
    found = (
        TELLS_NUMBER * (_DIGIT in shapes)
        | TELLS_NAME * (shapes.find(b"a Aa") >= 0)  # A capital in mid-sentence.
        | FROM_ASSISTANT * (document.role == "assistant")
    )
    for cue in _CUES.intersection(plain.translate(_WORDS_ONLY).split()):
        found |= _TRAIT_OF_CUE[cue]
    if "?" in text or "？" in text or "؟" in text:
        found |= ASKS | ENDS_IN_QUESTION * text.rstrip().endswith(("?", "？", "؟"))
    return found
