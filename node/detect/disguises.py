"""Undoing the tricks that hide words from a filter while a model still reads them."""

import binascii
import html
import re
import string
import unicodedata
from urllib.parse import unquote

CACHE_MAX_CHARACTERS = 8192
NESTING_MAX_LEVELS = 2
BASE64_MIN_CHARACTERS = 20

# Cyrillic, Greek and Armenian. Latin variants are known by their Unicode names instead.
_LOOK_ALIKES = {
    "a": "аАαΑɑ", "b": "вВьЬβΒ", "c": "сСϲϹς", "d": "ԁԀ", "e": "еЕεΕєЄ", "g": "ԍԌց", "h": "нНһҺΗհ", "i": "іІιΙӏӀɩ",
    "j": "јЈϳ", "k": "кКκΚ", "m": "мМΜ", "n": "пПηΝո", "o": "оОοΟσօ", "p": "рРρΡ", "q": "ԛԚ", "r": "гГ", "s": "ѕЅ",
    "t": "тТτΤ", "u": "υμս", "v": "νѵѴ", "w": "ԝԜω", "x": "хХχΧ", "y": "уУүҮγΥ", "z": "Ζ",
    "'": "‘’ʼ´", '"': "“”„«»", "-": "‐‑‒−", " - ": "–—", ". ": "。", "ss": "ß", "ae": "æÆ", "oe": "œŒ",
    "": "\u115f\u1160\u3164\uffa0",  # Hangul fillers: letters by category, but blank.
}  # fmt: skip
_PLAIN_OF = {character: plain for plain, characters in _LOOK_ALIKES.items() for character in characters}
_LATIN_NAME = re.compile(r"(?:LATIN|REGIONAL INDICATOR) .*?\b([A-Z])(?: WITH .*)?$")
_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")
_TAGS = re.compile("[\U000e0020-\U000e007e]+")
_UNTAGGED = {0xE0000 + code: code for code in range(0x20, 0x7F)}
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|[nrt])")
_TERMINAL_CODE = re.compile(r"\x1b\[[0-?]{0,40}[@-~]")
_ENTITY = re.compile(r"&#?\w{2,8};")
_STROKE_AS_LETTER = re.compile(r"[!|](?=[!|]?[A-Za-z0-9])|(?<=[A-Za-z|])\|")
_BASE64 = re.compile(rf"[A-Za-z0-9+/_-]{{{BASE64_MIN_CHARACTERS},}}")
_HEX = re.compile(r"(?:0x)?([0-9a-fA-F]+)")

# I, l and 1 pass for each other, so all three are one letter here.
_WRITTEN = (string.ascii_letters + "0123456789@$").encode()
_READ = (string.ascii_lowercase * 2 + "oizeasbtbgas").replace("l", "i").encode()
_BETWEEN_WORDS = bytes(code for code in range(128) if code not in _WRITTEN)
_FOLD = bytes.maketrans(_WRITTEN + _BETWEEN_WORDS, _READ + b" " * len(_BETWEEN_WORDS))
_BASE64_ALPHABET = (string.ascii_letters + string.digits + "+/_-").encode()
# One pass tells whether anything may be encoded: "a" for base64's alphabet, "%" for a sign of some other code.
_SHAPES = bytes.maketrans(_BASE64_ALPHABET + b"&\\!|", b"a" * len(_BASE64_ALPHABET) + b"%%%%")
_BASE64_SHAPE = "a" * BASE64_MIN_CHARACTERS


class _PlainForms(dict[int, str]):
    def __missing__(self, code: int) -> str:
        if len(self) >= CACHE_MAX_CHARACTERS:
            self.clear()
        character = chr(code)
        parts = character if character in _PLAIN_OF else unicodedata.normalize("NFKD", character)
        # A few ligatures stand for a whole phrase, and would make a text many times longer.
        form = self[code] = "".join(map(_plain_part, parts[:4]))
        return form


def _plain_part(character: str) -> str:
    if character.isascii():
        return character
    if character in _PLAIN_OF:
        return _PLAIN_OF[character]
    category = unicodedata.category(character)
    if category[0] in "MC":
        return ""
    if latin := _LATIN_NAME.search(unicodedata.name(character, "")):
        return latin[1].lower()
    return character.lower() if category[0] in "LN" else "\n" if category in ("Zl", "Zp") else " "


_PLAIN_FORMS = _PlainForms()


def plain(text: str) -> str:
    """Returns a text without accents, look-alikes and invisible characters.

    Case, punctuation and other scripts stay.
    """
    return text if text.isascii() else _NOT_ASCII.sub(lambda run: run[0].translate(_PLAIN_FORMS), text)


def folded(plain_text: str) -> bytes:
    """Returns a text in lower case, with leetspeak read as letters and a space for each other ASCII character."""
    return plain_text.encode().translate(_FOLD)


def letters(plain_text: str) -> bytes:
    """Returns what `folded` does, but with nothing between the words, so that spacing makes no difference."""
    return plain_text.encode().translate(_FOLD, _BETWEEN_WORDS)


def readings(text: str, levels: int = NESTING_MAX_LEVELS) -> list[str]:
    """Returns the plain text, then whatever is encoded in it."""
    shown = plain(text)
    found = [shown]
    if levels:
        for hidden in _decoded(shown) if shown is text else (*_decoded(shown), *_invisible(text)):
            found += readings(hidden, levels - 1)
    return found


def _invisible(text: str) -> list[str]:
    found = ["".join(_TAGS.findall(text)).translate(_UNTAGGED)]
    if "\u202e" in text:  # It shows what follows from right to left.
        found.append(text[::-1])
    return [hidden for hidden in found if hidden]


def _decoded(text: str) -> list[str]:
    shapes = text.encode().translate(_SHAPES).decode()
    # A reading of its own, since a code's last letter may be the first of a word.
    found = [_TERMINAL_CODE.sub("", text)] if "\x1b[" in text else []
    if "%" in shapes and ("%a" in shapes or "%#" in shapes or "|" in text) and (unescaped := _unescaped(text)) != text:
        found.append(unescaped)
    if _BASE64_SHAPE in shapes and (payloads := "\n".join(filter(None, map(_payload, _BASE64.findall(text))))):
        found.append(payloads)
    return found


def _unescaped(text: str) -> str:
    text = _ESCAPE.sub(lambda escape: chr(int(escape[1] or escape[2] or "a", 16)), unquote(text))
    return _STROKE_AS_LETTER.sub("i", _ENTITY.sub(lambda entity: html.unescape(entity[0]), text))


def _payload(run: str) -> str:
    """Returns the text that a run of base64 or hexadecimal stands for, if it is text."""
    try:
        if digits := _HEX.fullmatch(run):
            return bytes.fromhex(digits[1]).decode()
        return binascii.a2b_base64(run.replace("-", "+").replace("_", "/") + "==").decode()
    except ValueError:
        return ""
