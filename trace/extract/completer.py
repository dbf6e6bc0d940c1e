"""Completing a statement whose clause leaves its relation or its value to what was said before."""

from itertools import takewhile

from mnemule.trace.extract.clauses import Clause
from mnemule.trace.extract.frame_fit import Match
from mnemule.trace.extract.measures import Value
from mnemule.trace.extract.recorder import Recorder, ending
from mnemule.trace.extract.statements import Statement
from mnemule.trace.extract.subjects import Subject
from mnemule.trace.extract.words import Word, spell

SETTLED_MIN_DAYS = 150

_SUCCEEDED = ("works_at", "studies_at", "uses", "member_of", "owns")


class Completer(Recorder):
    """Fills in drafts for the statement writer. One that can't be completed gives None, or an empty text."""

    def _relation_swapped(self, subject: Subject | None, match: Match) -> str | None:
        """Returns the relation that "I swapped Bergen for Oslo" changes, if Bergen was named a moment ago."""
        (first, old_value), *others = match.values
        if not (subject and first.ends and others and all(slot.relation == first.relation for slot, _ in others)):
            return None
        olds = (old for old in self._discourse.recent() if (old.subject, old.value) == (subject.name, old_value.text))
        return next((old.relation for old in olds), None)

    def _whereabouts(self, draft: Statement, clause: Clause) -> Statement | None:
        """Reads "I'm in Turin" or "I'm at Acme" as a home or a job, but only if it has lasted or replaces one."""
        discourse = self._discourse
        if draft.relation == "place":
            discourse.place = draft.value
        candidates = ("lives_in",) if draft.relation == "place" else ("works_at", "studies_at", "partner")
        when = clause.when
        if clause.turned or clause.ceased or clause.repairs or (when and when.edge == "since"):
            for old in (*discourse.found[-2:], *discourse.setting.earlier[-2:]):
                if old.relation in candidates and old.subject == draft.subject:
                    return draft._replace(relation=old.relation)
                if (old.relation, old.subject, draft.relation) == ("from", draft.subject, "place"):
                    return draft._replace(relation="lives_in")  # "from Cork but in Galway now"
        if clause.settled or (clause.turned and draft.relation == "place" and discourse.tells_of_a_move()):
            return draft._replace(relation=candidates[0])
        if not when or when.edge not in ("since", "for"):
            return None
        lasted = (discourse.setting.said_at - when.back.start).days > SETTLED_MIN_DAYS
        stayed = clause.auxiliary == "perfect" or (not clause.auxiliary and when.edge == "since")
        return draft._replace(relation=candidates[0]) if lasted and stayed else None

    def _successor(self, draft: Statement, value: Value, match: Match) -> Statement | None:
        """Reads "I switched to Keele" or "so 34 now" as replacing what the subject was last said to have."""
        clause = self._sentence.clause_at(match.start)
        said = [*self._discourse.setting.earlier[-2:], *self._discourse.found[-2:]]
        olds = [old for old in said if old.subject == draft.subject and old.tense == "current"]
        wanted = ("age",) if value.kind == "number" else _SUCCEEDED
        old = next((old for old in reversed(olds) if old.relation in wanted), None)
        if not old or clause.negated:
            return None
        if not old.single and not old.negated and draft.tense == "current":
            self._add(ending(old, draft.span))
        return draft._replace(relation=old.relation)

    def _avoided(self, clause: Clause) -> str:
        """Returns what the clause before turns down, as in "no peanuts, I'm allergic"."""
        at = self._sentence.clauses.index(clause)
        before = self._sentence.clauses[at - 1]
        if not at:
            return self._discourse.lone_topic()
        words = self._sentence.words[before.start : before.end]
        named = list(takewhile(_is_topic, reversed(words)))[::-1]
        rest = words[: len(words) - len(named)]
        is_refusal = before.negated and all(
            word.role or "<consume>" in word.tags or "<article>" in word.tags for word in rest
        )
        return spell(named) if is_refusal and len(named) <= 2 and not before.doubted else ""

    def _pet_named(self, draft: Statement) -> Statement | None:
        for old in self._discourse.recent():
            owner, _, pet = old.subject.rpartition("'s ")
            if old.relation == "name" and old.value.lower() == draft.value.lower() and owner:
                return draft._replace(subject=owner, value=pet)
        return None

    def _refer_back(self, draft: Statement, match: Match) -> Statement | None:
        """Fills in the value that a pronoun means, as in "I sold it" or "I don't work there"."""
        relation = self._discourse.relations[draft.relation]
        clause = self._sentence.clause_at(match.start)
        if draft.negated or (clause.negated and clause.ceased):
            old = next((old for old in self._discourse.recent() if old.relation == draft.relation), None)
            if old or relation.single:
                return draft._replace(value=old.value if old else "")
        if draft.relation == "lives_in":
            return draft._replace(value=self._discourse.place) if self._discourse.place else None
        old = next(iter(self._discourse.recent()), None)
        if old and old.relation == relation.opposite and old.subject == draft.subject:
            return draft._replace(value=old.value)
        at = self._sentence.clauses.index(clause)
        if not at and relation.opposite and (topic_before := self._discourse.lone_topic()):
            return draft._replace(value=topic_before)  # "Celery. I hate it."
        before = self._sentence.clauses[at - 1]
        topic = self._sentence.words[before.start : before.end]
        tried = next((place for place, word in enumerate(topic) if "<sample>" in word.tags), None)
        if tried is not None and not before.negated and not before.modal:  # "tried padel and I love it"
            topic = list(takewhile(lambda word: word.content, topic[tried + 1 :]))
        if tried is None and before.negated and draft.relation == "dislikes":  # "can't do spicy food, hate it"
            topic = list(takewhile(_is_topic, reversed(topic)))[::-1]
        is_short_topic = 0 < len(topic) <= 2 and all(map(_is_topic, topic))
        if at and is_short_topic and relation.opposite and (self._sentence.casual or tried is not None):
            return draft._replace(value=spell(topic))
        return None


def _is_topic(word: Word) -> bool:
    return word.content and word.tags.isdisjoint(("<vague>", "<praise>", "<adjective>"))
