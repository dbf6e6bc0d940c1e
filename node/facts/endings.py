"""Whether a sentence hints that a fact is over. It needs no model and no pack, so every node judges alike."""

import re
import tomllib
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from mnemule.crdt.assertions import Assertion, fold

# Stands for the fact's value, both in the patterns and in the sentences that they are tried on.
VALUE = "VALUE"
NAME = "NAME"  # Likewise, for a name that may be a new value.

_DENIED = re.compile(r"(?:\b(?:not|never|no|nobody|dont|didnt|hasnt|havent|isnt|wasnt|wont)|n't) (?:\w+ ){0,2}$")
_WORD = re.compile(r"\w+")
_AMOUNT_OF_CHANGE = re.compile(r"\b(?:it|by|to) \d")
_DIGIT = re.compile(r"\d")


class Hints(NamedTuple):
    """The signs that one kind of fact is over."""

    named: re.Pattern[str]
    unnamed: re.Pattern[str] | None = None
    cues: tuple[str, ...] = ()
    own: re.Pattern[str] | None = None  # The relation's own signs, which are enough beside one of its topics.
    topics: tuple[str, ...] = ()
    matter: re.Pattern[str] | None = None


@cache
def _lists() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))


@cache
def _pattern(*lists: str) -> re.Pattern[str]:
    entries = (re.sub(r"\n +", "", entry.strip()) for listed in lists for entry in re.split(r",\s", listed))
    return re.compile(rf"(?<![\w'])(?:{'|'.join(filter(None, entries))})(?!\w)")


def _tables_of(relation: str) -> list[dict[str, str]]:
    return [table for names, table in _lists()["relations"].items() if relation in names.split()]


@cache
def hints_about_people(relation: str) -> Hints | None:
    """Returns the signs for a relation of people, or None for one that doesn't end, such as where someone is from."""
    if not (tables := _tables_of(relation)):
        return Hints(_pattern(_lists()["people"])) if relation.startswith("favourite_") else None

    def entries(key: str) -> list[str]:
        return [table[key] for table in tables if key in table]

    return Hints(
        named=_pattern(_lists()["people"], *entries("named")),
        unnamed=_pattern(*entries("unnamed")) if entries("unnamed") else None,
        cues=tuple(_WORD.findall(" ".join(entries("cues")))),
        own=_pattern(*entries("named")) if entries("named") else None,
        topics=tuple(_WORD.findall(" ".join(entries("topics")))),
        matter=_pattern(*entries("matter")) if entries("matter") else None,
    )


def kinds_in(sentence: str) -> list[str]:
    """Returns the words for the kind of thing that a folded sentence tells of: "car" for "I drive a Fiesta"."""
    kinds = _lists()["kinds"].items()
    return [word for words, signs in kinds if _pattern(signs).search(sentence) for word in _WORD.findall(words)]


def ends_what_came_before(sentences: list[str], hints: Hints) -> bool:
    """Whether the sentences that follow a fact's note hint that it is over, without naming it.

    They are folded, and have NAME in place of each new name.
    """
    if any(has_sign(_pattern(_lists()["sequels"]), sentence) for sentence in sentences):
        return True
    own = [sentence for sentence in sentences if not is_about_another(sentence) and not sentence.endswith("?")]
    is_on_the_matter = hints.matter is not None and any(map(hints.matter.search, own))
    return is_on_the_matter and any(has_sign(_pattern(_lists()["turns"]), sentence) for sentence in own)


def ends_of_a_thing(fact: Assertion, sentence: str) -> bool:
    """Whether a folded sentence that is about a fact's subject hints that the fact is over."""
    lists = _lists()
    if has_sign(_pattern(lists["things"]), sentence):
        return True
    if fact.relation == "status":
        statuses = lists["statuses"]
        is_faulty = _pattern(statuses["faulty"]).fullmatch(fold(fact.value))
        return has_sign(_pattern(statuses["mended" if is_faulty else "failed"]), sentence)
    if tables := _tables_of(fact.relation):
        return has_sign(_pattern(*(table.get("named", "") for table in tables)), sentence)
    names_attribute = any(word[:4] in sentence for word in fact.relation.split("_"))
    unit = fold(fact.value).lstrip("0123456789.,-+~ ")
    has_unit = bool(unit and _DIGIT.search(fact.value) and re.search(rf"\d ?{re.escape(unit)}(?!\w)", sentence))
    has_an_amount = _AMOUNT_OF_CHANGE.search(sentence) is not None
    return (names_attribute or has_unit or has_an_amount) and has_sign(_pattern(lists["settings"]["named"]), sentence)


def has_sign(signs: re.Pattern[str], sentence: str) -> bool:
    """Whether a sentence has one of the signs, as something that has happened: not denied, wished for or planned."""
    lists = _lists()
    if sentence.endswith("?") or _pattern(lists["ahead"]).search(sentence):
        return False
    for sign in signs.finditer(sentence):
        clause = re.split(r",| but | so | - ", sentence[: sign.start()])[-1]
        is_denied = _DENIED.search(clause) and not sign[0].startswith("any")
        if not is_denied and not _pattern(lists["unreal"]).search(clause):
            return True
    return False


def is_about_another(sentence: str) -> bool:
    """Whether a folded sentence opens with somebody other than its writer."""
    opening = _pattern(_lists()["others"]).match(sentence)
    return opening is not None and not sentence[opening.end() :].startswith(" and i")
