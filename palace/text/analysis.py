"""Text to terms. Notes and queries go through the same steps."""

import functools
import re
import string
import threading
import unicodedata
from collections.abc import Iterator
from importlib import resources
from itertools import chain

import Stemmer  # type: ignore[import-not-found]

# Raise the number with any change to the terms, traits or holograms that a note gets: older segments are then rebuilt.
ANALYSIS_VERSION = f"4 snowball {Stemmer.version()} unicode {unicodedata.unidata_version}"

CACHE_MAX_TOKENS = 100_000
CACHED_TOKEN_MAX_CHARS = 32
STEMMED_WORD_MAX_CHARS = 64

_HAN = "\u3400-\u4dbf\u4e00-\u9fff\U00020000-\U0003134f"
# Thai, Lao, Myanmar, Khmer, kana and Hangul: written without spaces, or with particles attached.
_UNSPACED = f"{_HAN}\u0e01-\u0e4e\u0e81-\u0ecd\u1000-\u103f\u1780-\u17d3\u3005\u3041-\u30fa\u30fc\uac00-\ud7a3"
_INDIC = "\u0900-\u0963\u0966-\u0df3"  # Their vowel signs are not letters to `\w`.
_LETTER = rf"(?:[^\W_{_UNSPACED}]|[{_INDIC}])"

_PIECES = re.compile(rf"([{_UNSPACED}]+)|({_LETTER}+(?:(?:[-_]|(?<=\d)[.,:/](?=\d)){_LETTER}+)*)")
_IDEOGRAPH = re.compile(f"[{_HAN}]")
_PARTS = re.compile(r"\d+(?:[.,:]\d+)*|[^\d\-_.,:/]+")
_JOINERS = re.compile(r"[-_/]")
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}(?!\d))")
_CLITICS = re.compile(r"\b[a-z]{1,6}n't\b|(?<=\w)'(?:s|d|m|ll|re|ve)\b|\b(?:[cdjlmnst]|qu)'(?=\w\w)")
# Accents, Hebrew points, Arabic vowels and invisible joiners. The breve of Cyrillic short i makes a letter of its own.
_MARKS = re.compile("(?<!\u0438)\u0306|[\u0300-\u0305\u0307-\u036f\u0591-\u05bd\u0640\u064b-\u0652\xad\u200c\u200d]")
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
    lines = resources.files("mnemule.palace.text").joinpath(name).read_text(encoding="utf-8").splitlines()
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
    # Without the commas and the stop that end them, far fewer tokens are new.
    tokens = text.replace(", ", " ").removesuffix(".").split()
    found = list(chain.from_iterable(map(_token_terms.__getitem__, tokens)))
    return found or list(_words(text))


def is_stop_word(word: str) -> bool:
    return not _token_terms[word]


class _TokenTerms(dict[str, tuple[str, ...]]):
    """Caches each token's terms. Most tokens repeat, so a note costs little more than one look-up a token."""

    def __missing__(self, token: str) -> tuple[str, ...]:
        if not token.isascii():
            found = _stems(token)
        elif (bare := token.strip(string.punctuation).lower()) != token:
            found = self[bare]
        elif token.isalpha():
            found = () if token in _STOP_WORDS else (_stem(token),)
        else:
            found = _stems(token)
        if len(token) <= CACHED_TOKEN_MAX_CHARS:
            if len(self) >= CACHE_MAX_TOKENS:
                self.clear()
            self[token] = found
        return found


_token_terms = _TokenTerms()


def _stems(token: str) -> tuple[str, ...]:
    return tuple([_stem(word) for word in _words(token) if word not in _STOP_WORDS])


def _words(text: str) -> Iterator[str]:
    folded = fold(text)
    if "'" in folded:
        folded = _CLITICS.sub(" ", folded)
    for unspaced, word in _PIECES.findall(folded):
        if unspaced:
            yield from _bigrams(unspaced)
        elif word.isalpha():
            yield word
        else:
            yield from _compound(word)


def _bigrams(run: str) -> list[str]:
    """Returns each pair of neighbouring characters, and each ideograph too, since one can be a whole word."""
    if len(run) == 1:
        return [run]
    return [run[start : start + 2] for start in range(len(run) - 1)] + _IDEOGRAPH.findall(run)


def _compound(word: str) -> list[str]:
    """Returns a compound word whole and in parts, so that NV-88213, nv88213 and NV 88213 find each other."""
    word = _THOUSANDS.sub("", word)
    parts = _PARTS.findall(word)
    if len(parts) == 1:
        return parts
    return [_JOINERS.sub("", word), *(part for part in parts if len(part) > 1 or part.isdigit())]


def _stem(word: str) -> str:
    language = _language(word[0])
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
