"""The value in one cell of a table: a number, a truth value, a text, or a mark that there is none."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Any

from mnemule.node.importers import vocabulary

SEARCHED_MAX_CHARS = 100  # Search finds a value of the metadata up to this length.
_MISSING = vocabulary.words("cells.missing") | vocabulary.words("cells.errors") | {""}
_NO_TEXT = {mark.lower() for mark in _MISSING} - {"nan"} | vocabulary.phrases("cells.no_text")  # Nan is a name too.
_REGIONS = vocabulary.words("columns.regions")
_DECIMAL_COMMA = re.compile(r"-?\d+,(\d\d?|\d{4,})|-?0,\d+")
_THOUSANDS_POINT = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")
_GROUPED = re.compile(r"-?[1-9]\d{0,2}([,. ])\d{3}(?:\1\d{3})*(?!\1)[.,]\d+")
_GROUPED_WHOLE = re.compile(r"-?[1-9]\d{0,2}([,. '])\d{3}(?:\1\d{3}){0,3}")
_PLAIN_DECIMAL = re.compile(r"-?(?:\d{1,15}|\d{1,3}(?:[,. ']\d{3}){1,4})(?P<mark>[.,])\d\d?")
_EXPONENT = re.compile(r"-?\d(\.\d+)?[eE][-+]\d\d?")
_NUMBER = re.compile(r"-?\d{1,15}(\.\d+)?")
_FIGURE = re.compile(r"[-+(]?[$€£¥]? ?\d[\d ,.']*(?:[eE][-+]?\d+)? ?[%$€£)]?")
_UNSPACED_LETTER = re.compile("[\u0e00-\u0eff\u3040-\u9fff]")
_UNSPACED_LETTERS_PER_WORD = 2


def is_missing(value: object, column: str = "") -> bool:
    if value == "NA" and not _REGIONS.isdisjoint(vocabulary.words_of_name(column)):
        return False
    return value is None or (isinstance(value, str) and value in _MISSING)


def says_nothing(text: str) -> bool:
    return text in _MISSING or text.lower() in _NO_TEXT


def is_figure(value: object) -> bool:
    """Returns whether a value is a number in any spelling, with or without a sign for money or per cent."""
    return isinstance(value, int | float) or (isinstance(value, str) and bool(_FIGURE.fullmatch(value)))


def count_words(text: str) -> float:
    """Returns about how many words a text has, also in a script that puts no spaces between them."""
    unspaced = 0 if text.isascii() else len(_UNSPACED_LETTER.findall(text))
    return max(sum(any(map(str.isalpha, word)) for word in text.split()), unspaced / _UNSPACED_LETTERS_PER_WORD)


def decimal_mark(values: Iterable[object]) -> str | None:
    """Returns the decimal mark that a column's numbers show beyond doubt, if they all agree."""
    decimals = (_PLAIN_DECIMAL.fullmatch(value) for value in values if isinstance(value, str))
    marks = {decimal["mark"] for decimal in decimals if decimal}
    return marks.pop() if len(marks) == 1 else None


def thousands(cell: str, mark: str | None) -> int | None:
    """Returns the number that a cell such as 4,100 means in a column with this decimal mark, if it has groups."""
    grouped = _GROUPED_WHOLE.fullmatch(cell) if mark else None
    return int(cell.replace(grouped[1], "")) if grouped and grouped[1] != mark else None


def typed(cell: str, separator: str) -> Any:
    """Returns a cell as a number or truth value if nothing is lost or guessed: 007, 1.10 and 1,200 stay text."""
    plain = unicodedata.normalize("NFKC", cell) if cell.replace(".", "").replace("．", "").isdecimal() else cell
    if plain.lower() in ("true", "false"):
        return plain.lower() == "true"
    if not plain[-1:].isdigit() or (separator == ";" and _THOUSANDS_POINT.fullmatch(plain)):
        return cell
    if grouped := _GROUPED.fullmatch(plain):
        return float(plain.replace(grouped[1], "").replace(",", "."))
    if _DECIMAL_COMMA.fullmatch(plain) and separator != ",":
        plain = plain.replace(",", ".")
    if _EXPONENT.fullmatch(plain) or (_NUMBER.fullmatch(plain) and plain in (str(float(plain)), f"{float(plain):.0f}")):
        number = float(plain)
        return int(number) if number.is_integer() and abs(number) < 2**53 else number
    return cell
