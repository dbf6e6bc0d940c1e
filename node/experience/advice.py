"""Advice: for each action that was tried in a situation, the likeliest chain that starts with it."""

import copy
from collections.abc import Hashable, Sequence
from weakref import WeakKeyDictionary

from mnemule.crdt.ops import Kind
from mnemule.node.core import lookup
from mnemule.node.core.experience_notes import EVERY_LINK, SITUATION, without_secrets
from mnemule.node.core.node import Node
from mnemule.node.detect.signatures import ERROR, action_key, clipped, signature
from mnemule.node.experience.casebook import Casebook
from mnemule.node.experience.chains import Chain, Step, likeliest_chain
from mnemule.node.results.experience import Advice, ChainStep
from mnemule.node.results.pages import Page, first_page
from mnemule.palace.source import Scope
from mnemule.trace.store import Store
from mnemule.trace.views.note_views import Views

SITUATION_SHOWN_MAX_CHARS = 1000
EXPLAINED_MAX_CHARS = 120
EXPLAINED_MAX_NODES = 3
CACHED_MAX_FIXES = 256

# An agent in a loop asks after one fault again and again, and its links may have thousands of trials.
_fixes: WeakKeyDictionary[Store, tuple[Hashable, dict[Hashable, Advice | None]]] = WeakKeyDictionary()


def advise(node: Node, situation: object, scope: Scope, limit: int) -> Page[Advice]:
    text = without_secrets(situation, "the situation")
    with node.store.read() as views:
        book = Casebook(views, scope.user, lookup.sight_today(node, views, scope.agent))
        return first_page(_best(book, book.tried_in(text, signature(ERROR, text)), limit + 1), limit)


def known_fix(node: Node, views: Views, scope: Scope, fault: str) -> Advice | None:
    """Returns the best action that has worked for this very fault, if any has."""
    if not views.count_topic_ops(scope.user, SITUATION + fault):
        return None
    sight = lookup.sight_today(node, views, scope.agent)
    epoch = _epoch(views)
    cached_at, fixes = _fixes.get(node.store, (None, {}))
    if cached_at != epoch or len(fixes) >= CACHED_MAX_FIXES:
        fixes = {}
        _fixes[node.store] = epoch, fixes
    key = scope.user, sight, fault, views.count_topic_ops(scope.user, EVERY_LINK)
    if key not in fixes:
        book = Casebook(views, scope.user, sight)
        worked = [(step, 1.0) for step in book.steps(fault).values() if step.successes]
        fixes[key] = next(iter(_best(book, worked, 1)), None)
    return copy.deepcopy(fixes[key])


def _epoch(views: Views) -> Hashable:
    """Returns a value that changes with any op that could change a link, but not with a new episode."""
    return views.local.identity().node, *(views.count(kind) for kind in Kind if kind != Kind.ADD)


def _best(book: Casebook, firsts: Sequence[tuple[Step, float]], limit: int) -> list[Advice]:
    """Returns the best advice: each action once, by its trials in the nearest situation, and failures last."""
    nearest: dict[str, tuple[Step, float]] = {}
    for step, match in sorted(firsts, key=lambda pair: (-pair[1], -pair[0].confidence, pair[0].id)):
        nearest.setdefault(action_key(step.action), (step, match))
    found: list[tuple[tuple[bool, float], Chain, float]] = []
    for step, match in sorted(nearest.values(), key=lambda pair: _rank(pair[0], pair[0].confidence * pair[1])):
        # No chain is likelier than its first step, so the rest need no search.
        if len(found) >= limit and (not limit or found[limit - 1][0] <= _rank(step, step.confidence * match)):
            break
        chain = likeliest_chain(step, book.onward)
        found.append((_rank(step, chain.confidence * match), chain, match))
        found.sort(key=lambda entry: entry[0])
    return [_advice(chain, match) for _, chain, match in found[:limit]]


def _rank(first: Step, chance: float) -> tuple[bool, float]:
    return not first.successes, -chance


def _advice(chain: Chain, match: float) -> Advice:
    first = chain.steps[0]
    return Advice(
        id=first.id,
        action=first.action,
        chain=list(map(_shown, chain.steps)),
        confidence=round(chain.confidence, 4),
        successes=first.successes,
        failures=first.failures,
        match=round(match, 4),
        complete=chain.complete,
        explanation=_explanation(chain, match),
    )


def _shown(step: Step) -> ChainStep:
    return ChainStep(
        id=step.id,
        situation=clipped(step.situation, SITUATION_SHOWN_MAX_CHARS),
        action=step.action,
        outcome=step.outcome and clipped(step.outcome, SITUATION_SHOWN_MAX_CHARS),
        confidence=round(step.confidence, 4),
        successes=step.successes,
        failures=step.failures,
        notes=list(step.notes),
        nodes=list(step.nodes),
    )


def _explanation(chain: Chain, match: float) -> str:
    where = "In this situation" if match == 1 else f"In a similar situation, {_quoted(chain.steps[0].situation)}"
    steps = " Then ".join(map(_account, chain.steps))
    return f"{where}, {steps}{'' if chain.complete else ' No way on from there is known.'}"


def _account(step: Step) -> str:
    more = len(step.nodes) - EXPLAINED_MAX_NODES
    nodes = ", ".join(step.nodes[:EXPLAINED_MAX_NODES]) + (f" and {more} more" if more > 0 else "")
    outcome = f", and led to {_quoted(step.outcome)}" if step.outcome else ""
    tries = step.successes + step.failures
    return f"{_quoted(step.action)} worked in {step.successes} of {tries} tries ({nodes}){outcome}."


def _quoted(text: str) -> str:
    """Returns a text as one short quoted line. For a Python traceback that is its last, which has the error."""
    line = " ".join((text.rstrip().rpartition("\n")[2] if text.startswith("Traceback") else text)[:1000].split())
    return f'"{line[: EXPLAINED_MAX_CHARS - 1]}…"' if len(line) > EXPLAINED_MAX_CHARS else f'"{line}"'
