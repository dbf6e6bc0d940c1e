"""What one owner's facts amount to at one time, rules included."""

import logging
from contextlib import suppress
from functools import cache, cached_property
from typing import Literal

from mnemule.crdt import hlc
from mnemule.crdt.assertions import EARLIEST_MS, Tense, fold
from mnemule.crdt.edits import Origin
from mnemule.crdt.errors import UsageError
from mnemule.crdt.notes import Note
from mnemule.crdt.registers import Belief, Version, ends
from mnemule.crdt.sight import Sight
from mnemule.node.base.times import iso
from mnemule.node.core import lookup
from mnemule.node.core.items import id_text
from mnemule.node.core.node import Node
from mnemule.node.results import Fact
from mnemule.palace.source import Scope
from mnemule.trace.facts import rules
from mnemule.trace.facts.derivation import Derivation, Known, derive, over_the_limit
from mnemule.trace.facts.registers import NOW, Facts, Horizon, Owner
from mnemule.trace.views.note_views import Views

# Users' rules are notes of this agent and of no user, so they replicate, and are edited and deleted, like any.
RULES_AGENT = "mnemule.rules"

logger = logging.getLogger("mnemule")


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
        self._derived: dict[tuple[Owner, str | None], list[Known]] = {}
        self._shown: dict[Belief, Fact] = {}  # Every hit of a search may repeat the same much reinforced fact.

    def of(self, owner: Owner) -> Facts:
        if owner not in self._facts:
            self._facts[owner] = Facts(self.views, owner, self.node.log.registers, self.sight, self.horizon)
        return self._facts[owner]

    def of_note(self, note: Note) -> list[tuple[Version, Belief]]:
        for write in note.stating:
            if write.edit.facts:
                return self.of(Owner.of(note.origin)).of_note(note)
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
        found = {Owner.of(note.origin) for note in self.views.newest_notes(*scope, project)}
        return sorted(found, key=lambda owner: [field or "" for field in owner])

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
        own = self.of(Owner.of(last.origin)._replace(project=home)).beliefs(last.says.subject, last.says.relation)
        later = (other for other in own if other.versions[-1].recorded_ms >= last.recorded_ms)
        weighty = (other for other in later if belief.is_hearsay or not other.is_hearsay)
        return any(self._holds_by_itself(other) and ends(other.says, belief.says) for other in weighty)

    def affirms(self, belief: Belief) -> bool:
        return not belief.says.negated and self.holds(belief)

    def derived(self, owner: Owner, relation: str | None = None, subject: str | None = None) -> list[Known]:
        """Returns what the rules add to an owner's facts. A rule that runs away is skipped, with a warning."""
        if (owner, relation) not in self._derived:
            self._derived[owner, relation], skipped = self.derivation(owner, relation)
            for rule in skipped:
                logger.warning("The rule `%s` gives no facts here: %s", rule.text, over_the_limit())
        found = self._derived[owner, relation]
        return [known for known in found if subject is None or fold(known.subject) == fold(subject)]

    def derivation(self, owner: Owner, relation: str | None = None) -> Derivation:
        facts = self.of(owner)

        def stated(name: str) -> list[Belief]:
            return list(filter(self.affirms, facts.beliefs(relation=name)))

        @cache
        def denials_of(subject: str, name: str) -> list[Belief]:
            return [belief for belief in facts.beliefs(subject, name) if belief.says.negated and self.holds(belief)]

        def is_denied(known: Known) -> bool:
            if not (denials := denials_of(known.subject, known.relation)):
                return False
            # A premise from the far future was dated by a wrong clock, and is no later than the denial.
            since_ms = known.from_ms if known.from_ms <= hlc.horizon_ms(self.now_ms) else EARLIEST_MS
            return any(fold(b.says.value) in ("", fold(known.value)) and (b.from_ms or 0) >= since_ms for b in denials)

        return derive(self._rules, relation, stated, is_denied)

    def show(self, belief: Belief) -> Fact:
        if belief not in self._shown:
            self._shown[belief] = self._show(belief)
        return self._shown[belief].copy()

    def _show(self, belief: Belief) -> Fact:
        first, says = belief.versions[0], belief.says
        state: Literal["current", "retired", "planned"] = "retired"
        if says.tense == Tense.PLANNED:
            state = "planned"
        elif belief.is_current(self.now_ms) and not self._is_overridden(belief):
            state = "current"
        fact = Fact(
            id=id_text(belief.id),
            subject=says.subject,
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
        )
        if first.origin.project is not None:
            fact["project"] = first.origin.project
        return fact

    def show_known(self, known: Known) -> Fact:
        grounds = list(map(self.show, known.grounds))
        if known.rule is None:
            return grounds[0]
        return {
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
        }

    @cached_property
    def _rules(self) -> list[rules.Rule]:
        readable = []
        for text in (*rules.BUILT_IN, *(note.text for note in rule_notes(self.views))):
            with suppress(UsageError):  # Edited into nonsense, or from a newer release. `rules()` shows why.
                readable.append(rules.parse(text))
        return readable


def in_scope(belief: Belief, scope: Scope) -> bool:
    """Whether any note that states the belief is in the scope."""
    return any(scope_holds(scope, version.origin[:3]) for version in belief.versions)


def scope_holds(scope: Scope, ids: tuple[str | None, ...]) -> bool:
    return scope.user in (None, ids[0]) and scope.agent in (None, ids[1]) and scope.run in (None, ids[2])
