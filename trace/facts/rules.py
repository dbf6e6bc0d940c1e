"""Datalog-lite: `head(X, Y) :- body(X, Z), other(Z, Y), X != Y.` Every relation takes a subject and a value."""

import re
from functools import lru_cache
from typing import NamedTuple

from mnemule.crdt.errors import UsageError

RULE_MAX_ATOMS = 8
RULE_MAX_CHARACTERS = 2000
BUILT_IN = (
    "reports_to(Y, X) :- manages(X, Y).",
    "manages(Y, X) :- reports_to(X, Y).",
    "partner(Y, X) :- partner(X, Y).",
    "located_in(X, Place) :- part_of(X, Whole), located_in(Whole, Place).",
    "within(X, Z) :- located_in(X, Y), located_in(Y, Z).",
    "within(X, Z) :- within(X, Y), located_in(Y, Z).",
    "relies_on(X, Z) :- depends_on(X, Y), depends_on(Y, Z).",
    "relies_on(X, Z) :- relies_on(X, Y), depends_on(Y, Z).",
)

_TERM = r'"[^"]*"|\w+'
_ATOM = re.compile(rf"\s*(\w+)\s*\(\s*({_TERM})\s*,\s*({_TERM})\s*\)\s*")
_DIFFERENCE = re.compile(rf"\s*({_TERM})\s*!=\s*({_TERM})\s*")


class Term(NamedTuple):
    text: str
    variable: bool


class Atom(NamedTuple):
    relation: str
    subject: Term
    value: Term


class Rule(NamedTuple):
    text: str
    head: Atom
    body: tuple[Atom, ...]
    differences: tuple[tuple[Term, Term], ...]


@lru_cache(maxsize=256)
def parse(text: str) -> Rule:
    if len(text) > RULE_MAX_CHARACTERS:
        raise UsageError(f"a rule is over the limit of {RULE_MAX_CHARACTERS} characters")
    source = text.strip().removesuffix(".")
    if not (head := _ATOM.match(source)) or not source.startswith(":-", head.end()):
        raise UsageError(f"a rule starts like `relation(X, Y) :-`, not {source[:40]!r}")
    body: list[Atom] = []
    differences, at = [], head.end() + 1
    while at < len(source):
        if atom := _ATOM.match(source, at + 1):
            body.append(_atom(atom, len(body)))
        elif difference := _DIFFERENCE.match(source, at + 1):
            differences.append((_term(difference[1]), _term(difference[2])))
        if not (part := atom or difference) or source[part.end() : part.end() + 1] not in ("", ","):
            raise UsageError(f"expected `relation(X, Y)` or `X != Y` in the rule, at {source[at + 1 :][:40].strip()!r}")
        at = part.end()
    return _checked(Rule(source + ".", _atom(head, -1), tuple(body), tuple(differences)))


def _term(text: str) -> Term:
    return Term(text.strip('"'), text[0].isupper() or text[0] == "_")


def _atom(match: re.Match[str], place: int) -> Atom:
    # Each `_` is a variable of its own.
    subject, value = (_term(f"_{place}.{side}" if match[side] == "_" else match[side]) for side in (2, 3))
    return Atom(match[1].lower(), subject, value)


def _checked(rule: Rule) -> Rule:
    if not 1 <= len(rule.body) <= RULE_MAX_ATOMS:
        raise UsageError(f"a rule needs at least one relation after `:-`, within the limit of {RULE_MAX_ATOMS}")
    bound = {term for atom in rule.body for term in (atom.subject, atom.value)}
    for term in (rule.head.subject, rule.head.value, *(term for pair in rule.differences for term in pair)):
        if term.variable and term not in bound:
            raise UsageError(f"{term.text} is in no relation after `:-`; if it is a name, put it in double quotes")
    return rule
