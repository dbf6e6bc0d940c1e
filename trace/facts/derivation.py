"""Applying rules. Derived facts are never stored, so they go when their premises go."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

from blake3 import blake3

from mnemule.crdt.names import name_key
from mnemule.crdt.ops import id_of
from mnemule.crdt.registers import Belief
from mnemule.trace.facts.rules import Atom, Rule, Term

DERIVING_MAX_STEPS = 500_000  # For each rule.
# A fact at the end of a long chain rests on every link, and showing it reads them all.
GROUNDS_PER_STEP = 4
LOCATOR_BYTES = 3
# Fixed here, and not left to the language packs, so that every node derives the same.
SINGLE_VALUED = frozenset(
    ("works_at", "role", "lives_in", "from", "name", "age", "partner", "studies_at", "reports_to", "located_in")
)

Bindings = dict[Term, str]


class _RunawayError(Exception):
    def __init__(self, rule: Rule) -> None:
        self.rule = rule


class Known(NamedTuple):
    """A fact that holds: stated, or derived by `rule` from `premises`."""

    id: bytes
    subject: str
    relation: str
    value: str
    from_ms: int
    confidence: float
    grounds: tuple[Belief, ...]  # The stated facts at the bottom of it.
    rule: str | None = None
    premises: tuple[bytes, ...] = ()

    @property
    def site(self) -> str | None:
        return next((ground.site for ground in self.grounds if ground.site is not None), None)

    @classmethod
    def stated(cls, belief: Belief) -> "Known":
        return cls(belief.id, *belief.says[:3], belief.from_ms or 0, belief.confidence, (belief,))


class Derivation(NamedTuple):
    facts: list[Known]
    skipped: list[Rule]  # Those that went over the limit. Nothing comes from them, since a part would pass for all.


def over_the_limit() -> str:
    return f"it is skipped, since it goes over the limit of {DERIVING_MAX_STEPS:,} steps"


def derive(rules: list[Rule], premises: list[Known], is_denied: Callable[[Known], bool]) -> Derivation:
    """Returns what the rules add to these stated facts."""
    skipped = list[Rule]()
    while True:
        try:
            derived = _closure([rule for rule in rules if rule not in skipped], premises, is_denied)
        except _RunawayError as error:
            skipped.append(error.rule)
        else:
            return Derivation(derived, skipped)


def _closure(rules: list[Rule], premises: list[Known], is_denied: Callable[[Known], bool]) -> list[Known]:
    base, derived = _Base(), []
    fresh = base.admit(premises)
    # Semi-naive: each round joins only what is new since the last.
    while fresh:
        found = [known for rule in rules for known in base.consequences(rule, fresh) if not is_denied(known)]
        derived += (fresh := base.admit(found))
    return derived


def rules_for(rules: list[Rule], relation: str | None) -> list[Rule]:
    """Returns the rules that one relation needs, or all, in the order in which every node applies them."""
    wanted = {rule.head.relation for rule in rules} if relation is None else {relation}
    while more := {atom.relation for rule in rules if rule.head.relation in wanted for atom in rule.body} - wanted:
        wanted |= more
    return sorted(rule for rule in set(rules) if rule.head.relation in wanted)


class _Base:
    def __init__(self) -> None:
        self._triples: set[tuple[str, str, str]] = set()
        self._by_key: defaultdict[tuple[str, str | None, str | None], list[Known]] = defaultdict(list)
        self._steps: Counter[str] = Counter()  # By a rule's text.

    def admit(self, candidates: list[Known]) -> list[Known]:
        """Adds the candidates that are new, and returns them.

        A single-valued relation keeps a stated or the latest value.
        """
        admitted = []
        for known in sorted(candidates, key=lambda known: (-known.from_ms, known.id)):
            relation, subject, value = triple = known.relation, name_key(known.subject), name_key(known.value)
            if triple in self._triples or (known.rule and self._is_taken(relation, subject)):
                continue
            self._triples.add(triple)
            for key in ((relation, None, None), (relation, subject, None), (relation, None, value)):
                self._by_key[key].append(known)
            admitted.append(known)
        return admitted

    def _is_taken(self, relation: str, subject: str) -> bool:
        holder = next(iter(self._by_key.get((relation, subject, None), ())), None)
        return holder is not None and (relation in SINGLE_VALUED or (not holder.rule and holder.grounds[0].says.single))

    def consequences(self, rule: Rule, fresh: list[Known]) -> Iterator[Known]:
        """Yields what follows by this rule from at least one of the fresh facts, and is not known yet."""
        for place, atom in enumerate(rule.body):
            others = [other for at, other in enumerate(rule.body) if at != place]
            for known in fresh:
                if known.relation != atom.relation or (start := _bind(atom, known, {})) is None:
                    continue
                for bindings, rest in self._join(rule, others, start):
                    subject, value = (name_key(_text(term, bindings) or "") for term in rule.head[1:])
                    if (rule.head.relation, subject, value) in self._triples:
                        continue
                    if conclusion := _conclude(rule, bindings, (*rest[:place], known, *rest[place:])):
                        self._spend(rule, len(conclusion.grounds) // GROUNDS_PER_STEP)
                        yield conclusion

    def _spend(self, rule: Rule, steps: int) -> None:
        self._steps[rule.text] += steps
        if self._steps[rule.text] > DERIVING_MAX_STEPS:
            raise _RunawayError(rule)

    def _join(self, rule: Rule, atoms: list[Atom], bindings: Bindings) -> Iterator[tuple[Bindings, tuple[Known, ...]]]:
        if not atoms:
            yield bindings, ()
            return
        subject, value = (_text(term, bindings) for term in atoms[0][1:])
        key = (atoms[0].relation, subject and name_key(subject), None if subject else value and name_key(value))
        for known in self._by_key.get(key, ()):
            self._spend(rule, 1)
            if (bound := _bind(atoms[0], known, bindings)) is not None:
                for final, rest in self._join(rule, atoms[1:], bound):
                    yield final, (known, *rest)


def _text(term: Term, bindings: Bindings) -> str | None:
    return bindings.get(term) if term.variable else term.text


def _bind(atom: Atom, known: Known, bindings: Bindings) -> Bindings | None:
    bound = dict(bindings)
    for term, text in ((atom.subject, known.subject), (atom.value, known.value)):
        if name_key(bound.setdefault(term, text) if term.variable else term.text) != name_key(text):
            return None
    return bound


def _conclude(rule: Rule, bindings: Bindings, premises: tuple[Known, ...]) -> Known | None:
    subject, value = (_text(term, bindings) or "" for term in rule.head[1:])
    pairs = [(subject, value), *((_text(a, bindings) or "", _text(b, bindings) or "") for a, b in rule.differences)]
    if any(name_key(one) == name_key(other) for one, other in pairs):
        return None
    grounds = tuple(dict.fromkeys(belief for premise in premises for belief in premise.grounds))
    ids = tuple(premise.id for premise in premises)
    from_ms, confidence = max(p.from_ms for p in premises), min(p.confidence for p in premises)
    known_id = _derived_id(grounds[0].id, blake3(rule.text.encode() + b"".join(ids)).digest())
    return Known(known_id, subject, rule.head.relation, value, from_ms, confidence, grounds, rule.text, ids)


def _derived_id(ground_id: bytes, digest: bytes) -> bytes:
    """Returns a derived fact's id. It starts like its first ground's, so that even a short form leads to its owner."""
    return id_of(ground_id[:LOCATOR_BYTES] + bytes([ground_id[LOCATOR_BYTES] ^ max(digest[0], 1)]) + digest[1:])
