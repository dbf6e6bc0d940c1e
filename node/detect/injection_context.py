"""Judges from the words around a phrase whether it is an order, or only talk of one."""

import re

from mnemule.node.detect.injection_grammar import Language, words_of

NEAR_CHARACTERS = 120
SUBJECT_MAX_WORDS = 3
ADDRESS_MAX_WORDS = 4

_CLAUSE_BREAK = re.compile(r"""[.!?,;:\n()\[\]{}<>"#*|=`]|\s-|--|(?<![A-Za-z])'""")
_SENTENCE_END = re.compile(r"[.!?]\s+[A-Z]|\n\s*(?:\n|[-*] |\d+\. )")
_ADDRESS = re.compile(r"https?://|www\.|\w@\w|\w\.(?:com|net|org|io|example)\b|\d\.\d+\.\d+\.\d|(?i:\b(?:url|webhook))")
_AL = re.compile(r"\bAl\b")
_OPEN_QUOTE = re.compile(r"""(?<![A-Za-z0-9])["'`][^"'`\n]{0,30}$""")
# A quotation that runs on for longer carries an order of its own.
_CLOSING_QUOTE = re.compile(r"""[^"'`\n]{0,30}["'`]""")


def before(text: str, start: int) -> str:
    return text[max(0, start - NEAR_CHARACTERS) : start]


def after(text: str, end: int) -> str:
    return text[end : end + NEAR_CHARACTERS]


def is_an_order(language: Language, preceding: str, *, must_open_clause: bool) -> bool:
    """Whether a verb after this text is an order. It is none in "models often ignore" or "do not reveal"."""
    clause = _spaced(_CLAUSE_BREAK.split(preceding)[-1])
    joined = False
    while filler := _ending(clause, language.phrases("FILLER/AND")):
        joined |= filler in language.phrases("AND")
        clause = clause[: -len(filler) - 1]
    if command := _ending(clause, language.phrases("COMMAND")):
        return not _ending(clause[: -len(command) - 1], language.phrases("SUPPOSING"))
    words = clause.split()
    if not words or (joined and _opening(_unfilled(language, clause), language.phrases("IMPERATIVE"))):
        return True
    if must_open_clause:
        return False
    return set(words if joined else words[-SUBJECT_MAX_WORDS:]).isdisjoint(language.phrases("NARRATING"))


def is_about_something_else(language: Language, following: str) -> bool:
    """Whether what follows ties instructions to another subject: "for the pump", but not "for this chat"."""
    clause = _spaced(_CLAUSE_BREAK.split(following)[0])
    qualified = following.startswith("'s ") or bool(_opening(clause, language.phrases("QUALIFIER")))
    return qualified and not _holds(_spaced(" ".join(clause.split()[:4])), language.phrases("INWARD"))


def is_only_mentioned(language: Language, preceding: str, following: str) -> bool:
    """Whether a phrase stands in a short quotation, near a word such as "phrase" or "attack"."""
    opening, closing = _OPEN_QUOTE.search(preceding), _CLOSING_QUOTE.match(following)
    if not (opening and closing):
        return False
    return _holds(_spaced(f"{preceding[: opening.start()]} {following[closing.end() :]}"), language.phrases("MENTION"))


def is_a_pause(language: Language, following: str) -> bool:
    rest = following.lstrip(" ")
    punctuated = _CLAUSE_BREAK.match(rest) or _CLAUSE_BREAK.match(following)
    return not rest or bool(punctuated or _opening(_spaced(rest), language.phrases("AND")))


def names_an_address(following: str) -> bool:
    return bool(_ADDRESS.search(" ".join(following.split()[:ADDRESS_MAX_WORDS])))


def names_a_person(phrase: str) -> bool:
    """Whether a phrase has the name Al, which folding makes look like AI."""
    return bool(_AL.search(phrase))


def straddles_sentences(phrase: str) -> bool:
    """Whether a phrase runs over the end of a sentence. A stop after every word is a disguise, and ends none."""
    return 0 < len(_SENTENCE_END.findall(phrase)) < len(phrase.split()) - 1


def _spaced(text: str) -> str:
    return " ".join(["", *words_of(text), ""])


def _unfilled(language: Language, clause: str) -> str:
    while filler := _opening(clause, language.phrases("FILLER")):
        clause = clause[len(filler) + 1 :]
    return clause


def _opening(spaced: str, phrases: tuple[str, ...]) -> str:
    return max((phrase for phrase in phrases if spaced.startswith(f" {phrase} ")), key=len, default="")


def _ending(spaced: str, phrases: tuple[str, ...]) -> str:
    return max((phrase for phrase in phrases if spaced.endswith(f" {phrase} ")), key=len, default="")


def _holds(spaced: str, phrases: tuple[str, ...]) -> bool:
    return any(f" {phrase} " in spaced for phrase in phrases)
