"""What one owner's facts amount to at one time, rules included."""

import logging
import weakref
from collections.abc import Collection
from contextlib import suppress
from functools import cached_property, partial
from typing import Literal

from mnemule.crdt import hlc
from mnemule.crdt.assertions import Tense
from mnemule.crdt.edits import RULES_AGENT, Origin
from mnemule.crdt.errors import UsageError
from mnemule.crdt.names import name_key
from mnemule.crdt.notes import Note
from mnemule.crdt.registers import Belief, Version, ends
from mnemule.crdt.sight import Sight
from mnemule.node.base.times import iso
from mnemule.node.core import lookup
from mnemule.node.core.index_source import TraceSource
from mnemule.node.core.items import id_text, node_name
from mnemule.node.core.node import Node
from mnemule.node.core.replacements import replacement_of
from mnemule.node.facts.conclusions import Reasoner, Rules
from mnemule.node.facts.doubts import doubter_of
from mnemule.node.facts.later_notes import LaterNotes
from mnemule.node.facts.owners import owners_without_a_user
from mnemule.node.results import Fact
from mnemule.node.results.facts import SetAside
from mnemule.palace.query.corpus import Corpus
from mnemule.palace.rank.finder import Finder
from mnemule.palace.source import Scope, Visibility
from mnemule.trace.facts import rules
from mnemule.trace.facts.derivation import Derivation, Known, over_the_limit
from mnemule.trace.facts.registers import NOW, Facts, Horizon, Owner
from mnemule.trace.facts.sites import site_key
from mnemule.trace.views.note_views import Views

logger = logging.getLogger("mnemule")

_Register = tuple[Owner, tuple[str, str]]


def rule_notes(views: Views) -> list[Note]:
    notes = filter(Sight().allows, views.newest_notes(None, RULES_AGENT, None))
    return [note for note in notes if note.origin.user_id is None]


class Knowledge:
    """The facts in one snapshot, of any owner. `as_of_ms` is when they held; `horizon` is what had been written."""

    def __init__(
        self,
        node: Node,
        views: Views,
        as_of_ms: int | None = None,
        horizon: Horizon = NOW,
        show_expired: bool = False,
        agent_id: str | None = None,
    ) -> None:
        self.views = views
        self.node = node
        self.as_of_ms = as_of_ms
        now_ms = views.local.now_ms(node.store.wall_ms())
        self.now_ms = now_ms if horizon.known_ms is None else min(now_ms, horizon.known_ms)
        self.horizon = horizon
        self.sight = node.sight(agent_id, lookup.today(self.now_ms, show_expired))
        self._facts: dict[Owner, Facts] = {}
        self._derived: dict[tuple[Owner, str | None, str | None], list[Known]] = {}
        self._rivals: dict[_Register, dict[Belief, list[Belief]]] = {}
        self._losers: dict[_Register, set[bytes]] = {}
        self._in_conflict: dict[_Register, set[bytes]] = {}
        self._later: dict[Owner, LaterNotes] = {}
        self._shown: dict[Belief, Fact] = {}  # Every hit of a search may repeat the same much reinforced fact.

    def of(self, owner: Owner) -> Facts:
        if owner not in self._facts:
            replaced = partial(replacement_of, self.views, sight=self.sight)
            self._facts[owner] = Facts(self.views, owner, self.node.log.registers, self.sight, self.horizon, replaced)
        return self._facts[owner]

    def of_note(self, note: Note) -> list[tuple[Version, Belief]]:
        for write in note.stating:
            if write.edit.facts:
                return self.of(Owner.of(note.origin)).of_note(note, self.as_of_ms)
        return []

    def owner(self, scope: Scope) -> Owner:
        """Returns whose facts a question in this scope is about."""
        return Owner.of(Origin(*scope, project=self.sight.project))

    def owners(self, scope: Scope) -> list[Owner]:
        """Returns all who own facts in a scope. An agent may have served several users, each with several projects."""
        project = self.sight.project
        if scope.user is not None:
            projects = [None, *self.views.projects(scope.user)] if project is None else [project]
            return [Owner(scope.user, project=each) for each in projects]
        return sorted(owners_without_a_user(self.views, scope, project), key=lambda each: [f or "" for f in each])

    def holding(self, owner: Owner, subject: str | None = None, relation: str | None = None) -> list[Belief]:
        """Returns an owner's beliefs that hold, denials included."""
        return list(filter(self.holds, self.of(owner).standing(subject, relation, self.as_of_ms)))

    def holds(self, belief: Belief) -> bool:
        return self._holds_by_itself(belief) and not self._is_overridden(belief)

    def _holds_by_itself(self, belief: Belief) -> bool:
        if self.as_of_ms is None:
            return belief.is_current(self.now_ms)
        return belief.held_during(self.as_of_ms, self.as_of_ms)

    def _is_overridden(self, belief: Belief) -> bool:
        """Whether the reader's own project has since said otherwise than this fact, which is in no project."""
        home, last = self.sight.home_project, belief.versions[-1]
        if home is None or last.origin.project is not None:
            return False
        at_home = self.of(Owner.of(last.origin)._replace(project=home))
        own = at_home.standing(last.says.subject, last.says.relation, self.as_of_ms)
        place = belief.circle, site_key(belief.site)
        at_its_site = (other for other in own if (other.circle, site_key(other.site)) == place)
        later = (other for other in at_its_site if other.versions[-1].recorded_ms >= last.recorded_ms)
        weighty = (other for other in later if belief.is_hearsay or not other.is_hearsay)
        return any(self._holds_by_itself(other) and ends(other.says, belief.says) for other in weighty)

    def affirms(self, belief: Belief) -> bool:
        return not belief.says.negated and self.holds(belief)

    def rivals_of(self, belief: Belief) -> dict[Belief, list[Belief]]:
        """Returns the conflicts in a belief's register: each standing belief, with those that lost to it."""
        if (key := _register_of(belief)) not in self._rivals:
            self._rivals[key] = self.of(key[0]).rivals(belief.says.subject, belief.says.relation)
        return self._rivals[key]

    def losers_beside(self, belief: Belief) -> set[bytes]:
        """Returns the ids of the beliefs in a belief's register that have lost a conflict."""
        if (key := _register_of(belief)) not in self._losers:
            self._losers[key] = {loser.id for losers in self.rivals_of(belief).values() for loser in losers}
        return self._losers[key]

    def is_in_conflict(self, belief: Belief) -> bool:
        if (key := _register_of(belief)) not in self._in_conflict:
            sides = ([winner, *losers] for winner, losers in self.rivals_of(belief).items() if self.holds(winner))
            self._in_conflict[key] = {version.id for rivals in sides for rival in rivals for version in rival.versions}
        return belief.id in self._in_conflict[key]

    def subject_of(self, belief: Belief) -> str:
        """Returns a belief's subject as it was written, or in full where that was a short form."""
        return self.of(Owner.of(belief.versions[0].origin)).things.full_name(belief.says.subject)

    def node_of(self, version: Version) -> str:
        """Returns the name of the node that wrote a version."""
        log = self.views.log
        return node_name(log, log.chains.branches[version.place.branch].chain.node)

    def corpus(self, scope: Scope) -> Corpus:
        """Returns the search index of a scope's notes, as a search by this reader has it."""
        return self.finder(scope).corpus

    def finder(self, scope: Scope) -> Finder:
        """Returns a finder of the notes that this reader's search in a scope would see, whatever its text."""
        policy = self.node.policy
        or_no_project = policy.project is None and policy.home_project is not None
        circle = self.views.log.circle
        visibility = Visibility(scope, self.sight.today, None, policy.writes_to, or_no_project, circle=circle)
        return self.node.log.palace.finder(TraceSource(self.views), visibility)

    def seen_note(self, key: int) -> Note | None:
        """Returns the note at a position of the log, which is its key in the search index, if the reader sees it."""
        note = self.views.note_of(key)
        if note and self.horizon != NOW and self.sight.allows(note):
            note = self.horizon.note(self.views, note.id)
        return note if note and self.sight.admits(note) else None

    def _doubter_of(self, belief: Belief) -> bytes | None:
        owner = Owner.of(belief.versions[0].origin)
        if owner not in self._later:
            # Without a cycle, all that was read is freed with this object, and not at the next full collection.
            weak = weakref.proxy(self)
            corpus = partial(Knowledge.corpus, weak, Scope(*owner[:3]))
            self._later[owner] = LaterNotes(self.of(owner), corpus, partial(Knowledge.seen_note, weak), self.as_of_ms)
        return doubter_of(belief, self._later[owner])

    def derived(self, owner: Owner, relation: str | None = None, subject: str | None = None) -> list[Known]:
        """Returns what the rules add to an owner's facts. A rule that runs away is skipped, with a warning."""
        asked = owner, relation, subject
        if asked not in self._derived:
            reasoner = self._reasoner(owner)
            derivation = reasoner.derivation_near(subject, relation) if subject else reasoner.derivation(relation)
            self._derived[asked] = _reported(derivation)
        found = self._derived[asked]
        if subject is None or not found:
            return found
        key = self.of(owner).things.thing(subject).key
        return [known for known in found if name_key(known.subject) == key]

    def derivation(self, owner: Owner, relation: str | None = None) -> Derivation:
        return self._reasoner(owner).derivation(relation)

    def around(self, owner: Owner, entity: str, relations: Collection[str]) -> tuple[list[Belief], list[Known]]:
        """Returns the beliefs that these relations link with an entity, and at least all that is derived about it."""
        linked, derivation = self._reasoner(owner).around(entity, relations)
        return linked, _reported(derivation)

    def _reasoner(self, owner: Owner) -> Reasoner:
        return Reasoner(self.of(owner), self._rules, self.as_of_ms, self.holds, hlc.horizon_ms(self.now_ms))

    def show(self, belief: Belief) -> Fact:
        if belief not in self._shown:
            self._shown[belief] = self._show(belief)
        return self._shown[belief].copy()

    def _show(self, belief: Belief) -> Fact:
        first, says = belief.versions[0], belief.says
        state: Literal["current", "retired", "planned"] = "retired"
        if says.tense == Tense.PLANNED and not belief.retired:
            state = "planned"
        elif belief.is_current(self.now_ms) and not self._is_overridden(belief):
            state = "current"
        fact = Fact(
            id=id_text(belief.id),
            subject=self.subject_of(belief),
            relation=says.relation,
            value=says.value,
            negated=says.negated,
            state=state,
            valid_from=None if belief.from_ms is None else iso(belief.from_ms),
            valid_to=None if belief.to_ms is None else iso(belief.to_ms),
            recorded_at=iso(first.recorded_ms),
            confidence=round(belief.confidence, 4),
            source=says.source.name.lower(),
            note_id=id_text(first.note),
            span=[says.start, says.end],
            notes=list(map(id_text, dict.fromkeys(version.note for version in belief.versions))),
            site=belief.site,
            doubted=False,
        )
        if self.holds(belief) and (doubter := self._doubter_of(belief)):
            fact["doubted"] = True
            fact["doubted_by"] = id_text(doubter)
        if belief.set_aside_by:
            fact["set_aside"] = self._set_aside(belief.set_aside_by)
        if first.origin.project is not None:
            fact["project"] = first.origin.project
        if seating := self.views.log.seating:
            fact["circle"] = seating.name_of(belief.circle)
        return fact

    def _set_aside(self, settlement: Version) -> SetAside:
        note = self.views.sound_note(settlement.note)
        return SetAside(
            by=note.writes[0].edit.api_key if note else None,
            node=self.node_of(settlement),
            at=iso(settlement.recorded_ms),
            note_id=id_text(settlement.note),
        )

    def show_known(self, known: Known) -> Fact:
        grounds = list(map(self.show, known.grounds))
        if known.rule is None:
            return grounds[0]
        fact: Fact = {
            **grounds[0],
            "id": id_text(known.id),
            "subject": known.subject,
            "relation": known.relation,
            "value": known.value,
            "state": "current" if all(ground["state"] == "current" for ground in grounds) else "retired",
            "valid_from": iso(known.from_ms),
            "valid_to": min(filter(None, (ground["valid_to"] for ground in grounds)), default=None),
            "recorded_at": max(ground["recorded_at"] for ground in grounds),
            "confidence": round(known.confidence, 4),
            "source": "derived",
            "notes": list(dict.fromkeys(note for ground in grounds for note in ground["notes"])),
            "rule": known.rule,
            "premises": list(map(id_text, known.premises)),
            "site": known.site,
            "doubted": any(ground["doubted"] for ground in grounds),
        }
        if fact["doubted"]:
            fact["doubted_by"] = next(ground["doubted_by"] for ground in grounds if ground["doubted"])
        return fact

    @cached_property
    def _rules(self) -> Rules:
        readable: Rules = dict.fromkeys(map(rules.parse, rules.BUILT_IN))
        for note in rule_notes(self.views):
            with suppress(UsageError):  # Edited into nonsense, or from a newer release. `rules()` shows why.
                if (circles := readable.setdefault(rules.parse(note.text), set())) is not None:
                    circles.add(note.circle)
        return readable


def _register_of(belief: Belief) -> _Register:
    return Owner.of(belief.versions[0].origin), belief.says.register


def _reported(derivation: Derivation) -> list[Known]:
    for rule in derivation.skipped:
        logger.warning("The rule `%s` gives no facts here: %s", rule.text, over_the_limit())
    return derivation.facts


def in_scope(belief: Belief, scope: Scope) -> bool:
    """Whether any note that states the belief is in the scope."""
    return any(scope_holds(scope, version.origin[:3]) for version in belief.versions)


def scope_holds(scope: Scope, ids: tuple[str | None, ...]) -> bool:
    return scope.user in (None, ids[0]) and scope.agent in (None, ids[1]) and scope.run in (None, ids[2])
