"""Applying the rules to one owner's facts: to all of them, or only to those that are linked with one entity."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable

from mnemule.crdt.assertions import EARLIEST_MS
from mnemule.crdt.names import name_key
from mnemule.crdt.registers import Belief
from mnemule.trace.facts.derivation import Derivation, Known, derive, rules_for
from mnemule.trace.facts.registers import Facts
from mnemule.trace.facts.rules import Rule
from mnemule.trace.facts.sites import site_key

# Each rule, with the circles in which it holds. A built-in one has None, and holds in all.
Rules = dict[Rule, set[bytes] | None]


class Reasoner:
    """Derives facts for one owner, as of a time or for now.

    `holds` says which standing beliefs count, and no time after `horizon_ms` is believed.
    """

    def __init__(
        self, facts: Facts, rules: Rules, as_of_ms: int | None, holds: Callable[[Belief], bool], horizon_ms: int
    ) -> None:
        self._facts = facts
        self._rules = list(rules)
        self._circles = rules
        self._as_of_ms = as_of_ms
        self._holds = holds
        self._horizon_ms = horizon_ms
        self._known_denials: dict[tuple[str, str], list[Belief]] = {}

    def derivation(self, relation: str | None) -> Derivation:
        """Returns what the rules add to one relation, or to all."""
        rules = rules_for(self._rules, relation)
        beliefs = (belief for name in sorted(_relations_in(rules)) for belief in self._standing(None, name))
        derived, skipped = self._derive(rules, filter(self._affirms, beliefs))
        return Derivation([known for known in derived if relation in (None, known.relation)], skipped)

    def derivation_near(self, entity: str, relation: str | None) -> Derivation:
        """Returns at least what the rules add with this entity as its subject, in one relation or in all."""
        rules = rules_for(self._rules, relation)
        if not all(map(_follows_links, rules)):
            return self.derivation(relation)
        linked = self._linked_with(entity, rules, (), goes_back=False) if rules else []
        derived, skipped = self._derive(rules, linked)
        return Derivation([known for known in derived if relation in (None, known.relation)], skipped)

    def around(self, entity: str, relations: Collection[str]) -> tuple[list[Belief], Derivation]:
        """Returns the beliefs that these relations, or the rules', link with an entity, and what follows from them."""
        rules = rules_for(self._rules, None)
        linked = self._linked_with(entity, rules, relations, goes_back=True)
        if all(map(_follows_links, rules)):
            return linked, self._derive(rules, linked)
        return linked, self.derivation(None)

    def _linked_with(self, entity: str, rules: list[Rule], others: Collection[str], goes_back: bool) -> list[Belief]:
        """Returns the beliefs that lead on from an entity and, if it `goes_back`, from all that lead to it.

        It doesn't go back from where it has gone on to, so a pump leads to its bay, but not to the bay's other pumps.
        """
        relations, both_ways = {*others, *_relations_in(rules)}, _read_both_ways(rules)
        found: dict[bytes, Belief] = {}
        unexplored = [(entity, goes_back)]
        visited = set[tuple[str, bool]]()
        while unexplored:
            name, goes_back = unexplored.pop()
            key = self._facts.things.thing(name).key
            if (key, goes_back) in visited or (key, True) in visited:
                continue
            visited.add((key, goes_back))
            own = (each for held in self._facts.relations_of(name, relations) for each in self._standing(name, held))
            for belief in filter(self._affirms, own):
                found[belief.id] = belief
                unexplored.append((belief.says.value, goes_back and belief.says.relation in both_ways))
            inward = self._facts.standing_with_value(name, relations if goes_back else both_ways, self._as_of_ms)
            for belief in filter(self._affirms, inward):
                found[belief.id] = belief
                unexplored.append((belief.says.subject, goes_back))
        return list(found.values())

    def _standing(self, subject: str | None, relation: str) -> list[Belief]:
        return self._facts.standing(subject, relation, self._as_of_ms)

    def _affirms(self, belief: Belief) -> bool:
        return not belief.says.negated and self._holds(belief)

    def _derive(self, rules: list[Rule], beliefs: Iterable[Belief]) -> Derivation:
        """Applies each circle's rules to that circle's facts."""
        by_circle = defaultdict[bytes, list[Belief]](list)
        for belief in beliefs:
            by_circle[belief.circle].append(belief)
        derived, skipped = list[Known](), list[Rule]()
        for circle in sorted(by_circle):
            own_rules = [rule for rule in rules if circle in (self._circles.get(rule) or [circle])]
            in_circle = self._derive_by_site(own_rules, by_circle[circle])
            derived += in_circle.facts
            skipped += [rule for rule in in_circle.skipped if rule not in skipped]
        return Derivation(derived, skipped)

    def _derive_by_site(self, rules: list[Rule], beliefs: Iterable[Belief]) -> Derivation:
        """Applies the rules at each site by itself. The facts that have no site take part everywhere."""
        by_site = defaultdict[str, list[Known]](list)
        full_name = self._facts.things.full_name
        for belief in beliefs:
            says = belief.says
            premise = Known.stated(belief)._replace(subject=full_name(says.subject), value=full_name(says.value))
            by_site[site_key(belief.site)].append(premise)
        everywhere = by_site.pop("", [])
        derived, skipped = derive(rules, everywhere, self._is_denied)
        for site in sorted(by_site):
            at_site = derive(rules, [*everywhere, *by_site[site]], self._is_denied)
            derived += [known for known in at_site.facts if known.site is not None]
            skipped += [rule for rule in at_site.skipped if rule not in skipped]
        return Derivation(derived, skipped)

    def _denials(self, subject: str, relation: str) -> list[Belief]:
        if (subject, relation) not in self._known_denials:
            denials = (belief for belief in self._standing(subject, relation) if belief.says.negated)
            self._known_denials[subject, relation] = list(filter(self._holds, denials))
        return self._known_denials[subject, relation]

    def _is_denied(self, known: Known) -> bool:
        # A premise from the far future was dated by a wrong clock, and is no later than the denial.
        since_ms = known.from_ms if known.from_ms <= self._horizon_ms else EARLIEST_MS
        return any(
            name_key(denial.says.value) in ("", name_key(known.value)) and (denial.from_ms or 0) >= since_ms
            for denial in self._denials(known.subject, known.relation)
            if denial.circle == known.grounds[0].circle
            if denial.site is None or site_key(denial.site) == site_key(known.site)
        )


def _relations_in(rules: list[Rule]) -> set[str]:
    return {atom.relation for rule in rules for atom in (rule.head, *rule.body)}


def _read_both_ways(rules: list[Rule]) -> set[str]:
    """Returns the relations that a rule may read from value to subject, as it reads `manages` for `reports_to`."""
    found = {atom.relation for rule in rules if not _leads_on(rule) for atom in rule.body}
    for _ in rules:
        found |= {atom.relation for rule in rules if rule.head.relation in found for atom in rule.body}
    return found


def _leads_on(rule: Rule) -> bool:
    """Whether all of a rule's premises are reached from its subject, each from its own subject to its value."""
    reached = {rule.head.subject}
    for _ in rule.body:
        reached |= {atom.value for atom in rule.body if atom.subject in reached}
    return all(atom.subject in reached for atom in rule.body)


def _follows_links(rule: Rule) -> bool:
    """Whether a rule only joins entities that its premises link already, so that it needs no other facts."""
    groups = [{atom.subject, atom.value} for atom in rule.body]
    linked = set(groups[0])
    for _ in groups:
        linked.update(*(group for group in groups if not linked.isdisjoint(group)))
    return all(group <= linked for group in (*groups, {rule.head.subject, rule.head.value}))
