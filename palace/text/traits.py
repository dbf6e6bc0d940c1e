"""What a note is like, whatever the query: one bit for each trait. The word lists are English."""

import re
import string
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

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
_PUNCTUATION = string.punctuation.encode()
_UPPER, _LOWER = string.ascii_uppercase.encode(), string.ascii_lowercase.encode()
_WORDS_ONLY = bytes.maketrans(_PUNCTUATION + _UPPER, b" " * len(_PUNCTUATION) + _LOWER)
_SHAPES = bytes.maketrans(_UPPER + _LOWER + b",", b"A" * 26 + b"a" * 27)
_CUE = b" (%b)(?= )" % b"|".join(_TRAIT_OF_CUE)
_QUESTION_MARKS = ("?", "？", "؟")


def traits_of_tokens(tokens: Sequence[str]) -> NDArray[np.uint8]:
    """Returns the traits that each token gives to a text that has it. They are all searched in one pass."""
    joined = f" {' '.join(tokens)} ".encode("ascii", "replace")
    codes = np.frombuffer(joined, np.uint8)
    spaces = np.flatnonzero(codes == ord(" "))
    found = np.zeros(len(tokens), np.uint8)
    digits = np.flatnonzero((codes >= ord("0")) & (codes <= ord("9")))
    found[spaces.searchsorted(digits) - 1] = TELLS_NUMBER
    cues = list(re.finditer(_CUE, joined.translate(_WORDS_ONLY)))
    places = spaces.searchsorted([cue.start(1) for cue in cues]) - 1
    np.bitwise_or.at(found, places, np.array([_TRAIT_OF_CUE[cue[1]] for cue in cues], np.uint8))
    return found


def traits_of_punctuation(text: str) -> int:
    """Returns the traits that a text has by its capitals and question marks, which no token shows by itself."""
    shapes = text.encode("ascii", "replace").translate(_SHAPES, b'"')
    found = TELLS_NAME if shapes.find(b"a Aa") >= 0 else 0  # A capital in mid-sentence.
    if "?" in text or "？" in text or "؟" in text:
        found |= ASKS | ENDS_IN_QUESTION * text.rstrip().endswith(_QUESTION_MARKS)
    return found
