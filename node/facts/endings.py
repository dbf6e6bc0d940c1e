"""Whether a sentence hints that a fact is over. It needs no model and no pack, so every node judges alike.

The words are in `endings.toml`. Each list is compiled at its first use, since most facts have no later note to read.
"""

import re
import tomllib
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from mnemule.crdt.assertions import Assertion, fold

# Stands for the fact's value, both in the lists and in the sentences that they are tried on.
VALUE = "VALUE"
NAME = "NAME"  # Likewise, for a name that may be a new value.

_DENIED = re.compile(r"(?:\b(?:not|never|no|nobody|dont|didnt|hasnt|havent|isnt|wasnt|wont)|n't) (?:\w+ ){0,2}$")
_CLAUSE_START = re.compile(r",| but | so | - ")
_WORD = re.compile(r"\w+")
_AMOUNT_OF_CHANGE = re.compile(r"\b(?:it|by|to) \d")
# These say the opposite of a loss, though they may come with a "not" or a "left".
_KEPT = re.compile(r"\b(?:still|love|loving|best|favou?rite)\b|(?:n't|not|never) (?:left|leav|quit|sold|sell|stop|giv)")

Signs = tuple[str, ...]  # Some of the lists.


class Hints(NamedTuple):
    """The signs that one relation of people is over. `endings.toml` says where each counts."""

    named: Signs
    slight: Signs
    own: Signs  # Those of `named` that are the relation's alone.
    unnamed: Signs
    matter: Signs
    cues: tuple[str, ...]
    topics: tuple[str, ...]


@cache
def _lists() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))


@cache
def _pattern(listed: str) -> re.Pattern[str]:
    entries = (re.sub(r"\n +", "", entry.strip()) for entry in re.split(r",\s", listed))
    return re.compile(rf"(?<![\w'])(?:{'|'.join(entries)})(?!\w)")


def _has(name: str, text: str) -> bool:
    return _pattern(_lists()[name]).search(text) is not None


def _of_relation(relation: str, key: str) -> Signs:
    tables = (table for names, table in _lists()["relations"].items() if relation in names.split())
    return tuple(table[key] for table in tables if key in table)


@cache
def hints_about_people(relation: str) -> Hints | None:
    """Returns the signs for a relation of people, or None for one that doesn't end, such as where someone is from."""
    own, unnamed = _of_relation(relation, "named"), _of_relation(relation, "unnamed")
    if not (own or unnamed or relation.startswith("favourite_")):
        return None
    return Hints(
        named=(_lists()["people"], *own),
        slight=(_lists()["slight"],),
        own=own,
        unnamed=unnamed,
        matter=_of_relation(relation, "matter"),
        cues=tuple(_WORD.findall(" ".join(_of_relation(relation, "cues")))),
        topics=tuple(_WORD.findall(" ".join(_of_relation(relation, "topics")))),
    )


def has_sign(signs: Signs, sentence: str) -> bool:
    """Whether a folded sentence has a sign, as something that has happened: not denied, wished for or planned."""
    for listed in () if sentence.endswith("?") else signs:
        for sign in _pattern(listed).finditer(sentence):
            clause = _CLAUSE_START.split(sentence[: sign.start()])[-1]
            is_denied = _DENIED.search(clause) and not sign[0].startswith("any")
            if not is_denied and not _has("unreal", clause) and not _has("ahead", sentence):
                return True
    return False


def kinds_in(sentence: str) -> list[str]:
    """Returns the words for the kind of thing that a folded sentence tells of: "car" for "I drive a Fiesta"."""
    words = {word.removesuffix("s") for word in _WORD.findall(sentence)}
    kinds = (kind for kind, members in _lists()["kinds"].items() if not words.isdisjoint(_WORD.findall(members)))
    return _WORD.findall(" ".join(kinds))


def tells_of_a_loss(sentence: str) -> bool:
    """Whether a folded sentence has any word of loss, of ending or of denial."""
    return not _KEPT.search(sentence) and has_sign((_lists()["losses"],), sentence)


def ends_what_came_before(sentences: list[str], hints: Hints) -> bool:
    """Whether the sentences that follow a fact's note hint that it is over, without naming it.

    They are folded, and have NAME in place of each new name.
    """
    if any(has_sign((_lists()["sequels"],), sentence) for sentence in sentences):
        return True
    own = [sentence for sentence in sentences if not is_about_another(sentence) and not sentence.endswith("?")]
    is_on_the_matter = any(_pattern(listed).search(sentence) for listed in hints.matter for sentence in own)
    return is_on_the_matter and any(has_sign((_lists()["turns"],), sentence) for sentence in own)


def is_about_another(sentence: str) -> bool:
    """Whether a folded sentence opens with somebody other than its writer, and leaves the writer out."""
    opening = _pattern(_lists()["others"]).match(sentence)
    return opening is not None and not re.search(r"\b(?:i|me|us|we)\b", sentence[opening.end() :])


def ends_of_a_thing(fact: Assertion, sentence: str) -> bool:
    """Whether a folded sentence that is about a fact's subject hints that the fact is over."""
    lists = _lists()
    if has_sign((lists["things"],), sentence):
        return True
    if fact.relation == "status":
        is_mended = has_sign((lists["mended"],), sentence)
        if _pattern(lists["faulty"]).fullmatch(fold(fact.value)):
            return is_mended
        return has_sign((lists["failed"],), sentence) and not _has("restored", sentence)
    if own := _of_relation(fact.relation, "named"):
        return has_sign(own, sentence)
    return _is_about_a_setting(fact, sentence) and has_sign((lists["settings"],), sentence)


def _is_about_a_setting(fact: Assertion, sentence: str) -> bool:
    """Whether a sentence names the fact's attribute, has a figure in its unit, or says by how much something went."""
    if any(word[:4] in sentence for word in fact.relation.split("_")) or _AMOUNT_OF_CHANGE.search(sentence):
        return True
    unit = fold(fact.value).lstrip("0123456789.,-+~ ")
    return bool(unit) and re.search(rf"\d ?{re.escape(unit)}(?!\w)", sentence) is not None
