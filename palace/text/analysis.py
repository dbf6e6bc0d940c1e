"""Text to terms. Notes and queries go through the same steps."""

import functools
import re
import string
import threading
import unicodedata
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import Stemmer  # type: ignore[import-not-found]

from mnemule.palace.text.affixes import hebrew_readings, korean_noun

# Raise the number with any change to the terms, traits or holograms that a note gets: older segments are then rebuilt.
ANALYSIS_VERSION = f"5 snowball {Stemmer.version()} unicode {unicodedata.unidata_version}"

CACHE_MAX_TOKENS = 100_000
CACHED_TOKEN_MAX_CHARS = 32
STEMMED_WORD_MAX_CHARS = 64
CAMEL_TOKEN_MAX_CHARS = 256

_HAN = "\u3400-\u4dbf\u4e00-\u9fff\U00020000-\U0003134f"
# Thai, Lao, Myanmar, Khmer, kana and Hangul: written without spaces, or with particles attached.
_UNSPACED = f"{_HAN}\u0e01-\u0e4e\u0e81-\u0ecd\u1000-\u103f\u1780-\u17d3\u3005\u3041-\u30fa\u30fc\uac00-\ud7a3"
_INDIC = "\u0900-\u0963\u0966-\u0df3"  # Their vowel signs are not letters to `\w`.
_LETTER = rf"(?:[^\W_{_UNSPACED}]|[{_INDIC}])"

# These two are slow to compile, and plain words never need them.
_PIECES = rf"([{_UNSPACED}]+)|({_LETTER}+(?:(?:[-_]|(?<=\d)[.,:/](?=\d)){_LETTER}+)*)"
_IDEOGRAPH = f"[{_HAN}]"
# What `_PIECES` comes to in a text that is all ASCII, such as "Tam's" or "3.5".
_ASCII_PIECES = r"()([^\W_]+(?:(?:[-_]|(?<=\d)[.,:/](?=\d))[^\W_]+)*)"
_compiled = functools.cache(re.compile)

_PARTS = re.compile(r"\d+(?:[.,:]\d+)*|[^\d\-_.,:/]+")
_JOINERS = re.compile(r"[-_/]")
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}(?!\d))")
_CLITICS = re.compile(r"\b[a-z]{1,6}n't\b|(?<=\w)'(?:s|d|m|ll|re|ve)\b|\b(?:[cdjlmnst]|qu)'(?=\w\w)")
# Accents, Hebrew points, Arabic vowels and invisible joiners. The breve of Cyrillic short i makes a letter of its own.
_MARKS = re.compile(
    "(?<!\u0438)\u0306|[\u0300-\u0305\u0307-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7"
    "\u0640\u064b-\u0652\xad\u200c\u200d]"
    "|(?<=[א-ת])[\"'׳״](?=[א-ת])"  # The mark within a Hebrew abbreviation, which is typed in several ways.
)
# Hebrew without points spells "o" and "u" with a letter, which pointed Hebrew may leave out.
_POINTED_O_OR_U = re.compile("(?<!ו)\u05b9(?![\u05bc\u05c1\u05c2]*[אהו])|\u05bb")
# C++, C#, Notepad++ and blood groups. In "pump#3" and "a+b" the sign is no part of a name.
_SIGNED_NAME = re.compile(
    r"(?<![A-Za-z0-9+#])(?:[A-Za-z]+\+\+(?![A-Za-z+])|(?:[A-Za-z]#|(?:AB|[ABO])[+-])(?![A-Za-z0-9+#-]))"
)
_IDLE_MARKS = string.punctuation.translate(str.maketrans("", "", "+#-"))  # Around a word, these change nothing.
_NAME = re.compile(r"[A-Za-z0-9]+")
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z0-9])(?=[A-Z][a-z]{2})")
_PLAIN = str.maketrans(
    {"ı": "i", "ø": "o", "ł": "l", "đ": "d", "ð": "d", "æ": "ae", "œ": "oe", "’": "'", "‐": "-", "ʼ": "'"}
)

_LANGUAGE_OF_SCRIPT = {
    "ARABIC": "arabic",
    "ARMENIAN": "armenian",
    "CYRILLIC": "russian",
    "DEVANAGARI": "hindi",
    "GREEK": "greek",
    "LATIN": "english",
    "TAMIL": "tamil",
}


def _word_lines(name: str) -> list[list[str]]:
    lines = Path(__file__).with_name(name).read_text(encoding="utf-8").splitlines()
    return [line.split() for line in lines if line and not line.startswith("#")]


_STOP_WORDS = frozenset(chain.from_iterable(_word_lines("stopwords.txt")))
_BASE_FORMS = {form: base for base, *forms in _word_lines("irregular.txt") for form in forms}


def fold(text: str) -> str:
    """Returns a text without case, accents or compatibility forms."""
    if text.isascii():
        return text.lower()
    decomposed = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", text).casefold())
    return unicodedata.normalize("NFC", _MARKS.sub("", decomposed)).translate(_PLAIN)


def terms(text: str) -> list[str]:
    """Returns the terms of a text, in order. Stop words count only in a text that has nothing else."""
    found = list(chain.from_iterable(map(terms_of_token, tokens(text))))
    return found or list(_words(text))


def tokens(text: str) -> list[str]:
    """Returns what stands between spaces. Without the commas and the stop that end them, far fewer tokens are new."""
    return text.replace(", ", " ").removesuffix(".").split()


def is_stop_word(word: str) -> bool:
    return not _token_terms[word]


class _TokenTerms(dict[str, tuple[str, ...]]):
    """Caches each token's terms. Most tokens repeat, so a note costs little more than one look-up a token."""

    def __missing__(self, token: str) -> tuple[str, ...]:
        found: tuple[str, ...]
        word = token.strip(_IDLE_MARKS)
        if word.isalpha() and word.isascii() and (word.islower() or word.istitle()):  # As most are.
            word = word.lower()
            found = self[word] if word != token else () if word in _STOP_WORDS else (_stem(word),)
        elif not token.isalpha() and (names := _SIGNED_NAME.findall(token)):
            found = (*_signed_terms(names), *_stems(_SIGNED_NAME.sub(" ", token)))
        elif not token.isascii() or _has_a_hump(token):
            found = _stems(token)
        elif (bare := token.strip(string.punctuation).lower()) != token:
            found = self[bare]
        else:
            found = _stems(token)
        if len(token) <= CACHED_TOKEN_MAX_CHARS:
            if len(self) >= CACHE_MAX_TOKENS:
                while len(self) > CACHE_MAX_TOKENS // 2:  # The common ones came early, and stay.
                    self.popitem()
            self[token] = found
        return found


_token_terms = _TokenTerms()
terms_of_token = _token_terms.__getitem__


def _has_a_hump(token: str) -> bool:
    return not token.islower() and bool(_CAMEL_HUMP.search(token))


def _signed_terms(names: list[str]) -> Iterator[str]:
    """Yields each name with its sign. A word counts without it too, while a letter would then mean something else."""
    for name in map(str.lower, names):
        yield name
        if len(word := name.rstrip("+#-")) > 2:
            yield _stem(word)


def _stems(token: str) -> tuple[str, ...]:
    words = list(_words(token))
    if _has_a_hump(token):
        words += [word for word in _camel_words(token) if word not in words]
    elif not token.isascii() and _POINTED_O_OR_U.search(token):
        words += [word for word in _words(_POINTED_O_OR_U.sub("ו", token)) if word not in words]
    return tuple([_stem(word) for word in words if word not in _STOP_WORDS])


def _camel_words(token: str) -> Iterator[str]:
    """Yields the words of names such as fetchInvoiceTotals and HTTPServer. A very long one is packed data."""
    if len(token) <= CAMEL_TOKEN_MAX_CHARS:
        for name in _NAME.findall(token):
            parts = _CAMEL_HUMP.split(name) if len(name) <= STEMMED_WORD_MAX_CHARS else []
            yield from (word for part in parts if 1 < len(part) < len(name) for word in _words(part))


def _words(text: str) -> Iterator[str]:
    folded = fold(text)
    if "'" in folded:
        folded = _CLITICS.sub(" ", folded)
    pieces = _compiled(_ASCII_PIECES if folded.isascii() else _PIECES)
    for unspaced, word in pieces.findall(folded):
        if unspaced:
            yield from _korean(unspaced) if "가" <= unspaced[-1] <= "힣" else _bigrams(unspaced)
        elif "א" <= word[0] <= "ת":
            for part in _PARTS.findall(word):
                yield from [part] if part in _STOP_WORDS else hebrew_readings(part)
        elif word.isalpha():
            yield word
        else:
            yield from _compound(word)


def _korean(word: str) -> list[str]:
    """Returns the terms of a word that may end in a particle. A noun of one syllable is in none of its pairs."""
    noun = korean_noun(word)
    if noun is None:
        return _bigrams(word)
    if len(noun) == 1:
        return [*_bigrams(word[:2]), noun]
    # A particle of one syllable may as well be the end of the noun.
    return _bigrams(word if len(word) == len(noun) + 1 else noun)


def _bigrams(run: str) -> list[str]:
    """Returns each pair of neighbouring characters, and each ideograph too, since one can be a whole word."""
    if len(run) == 1:
        return [run]
    return [run[start : start + 2] for start in range(len(run) - 1)] + _compiled(_IDEOGRAPH).findall(run)


def _compound(word: str) -> list[str]:
    """Returns a compound word whole and in parts, so that NV-88213, nv88213 and NV 88213 find each other."""
    word = _THOUSANDS.sub("", word)
    parts = _PARTS.findall(word)
    if len(parts) == 1:
        return parts
    return [_JOINERS.sub("", word), *(part for part in parts if len(part) > 1 or part.isdigit())]


def _stem(word: str) -> str:
    language = "english" if "a" <= word[0] <= "z" else _language(word[0])
    if language is None or len(word) > STEMMED_WORD_MAX_CHARS or _has_digit(word):
        return word
    stem: str = _stemmer(language, threading.get_ident()).stemWord(_BASE_FORMS.get(word, word))
    return stem or word


def _has_digit(word: str) -> bool:
    return not word.isalpha() and any(map(str.isdigit, word))


@functools.lru_cache(maxsize=1024)
def _language(letter: str) -> str | None:
    return _LANGUAGE_OF_SCRIPT.get(unicodedata.name(letter, "").partition(" ")[0])


@functools.lru_cache(maxsize=64)
def _stemmer(language: str, thread: int) -> Stemmer.Stemmer:
    """Returns this thread's stemmer. Threads can't share one, since it keeps its word in a buffer of its own."""
    return Stemmer.Stemmer(language, 0)
