"""One reader's view of a user's links: those of one situation and action count as one step, whoever wrote them."""

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from mnemule.crdt.notes import Note
from mnemule.crdt.ops import Kind
from mnemule.crdt.sight import Sight, hold_on
from mnemule.node.core.experience_notes import EVERY_LINK, SITUATION, WORD, Lesson, labelled, lesson_of, words_of
from mnemule.node.core.items import id_text, node_name
from mnemule.node.detect.signatures import action_key
from mnemule.node.experience.chains import Step
from mnemule.trace.views.note_views import Views

ASKED_MAX_WORDS = 200
CANDIDATES_MAX_LINKS = 300
SIMILAR_MAX_SITUATIONS = 8
EVIDENCE_MAX_NOTES = 20
# Two situations are alike if they share more than this of the shorter one's words, by weight.
OVERLAP_MIN = 0.5
BEST_MIN_SHARE = 0.6
# An outcome leads on to a situation only if the two are nearly the same.
ONWARD_MIN_MATCH = 0.8
# Equal words are less than an equal signature.
WORDS_MAX_MATCH = 0.95


class Link(NamedTuple):
    note: Note
    lesson: Lesson

    @property
    def trials(self) -> tuple[int, int]:
        successes, failures = self.note.trials
        return successes + self.lesson.success, failures + (not self.lesson.success)

    @property
    def is_distilled(self) -> bool:
        return bool(self.note.add.claims.notes[1:])


class Casebook:
    """The links of one user that one reader sees in one snapshot."""

    def __init__(self, views: Views, user_id: str | None, sight: Sight) -> None:
        self._views = views
        self._user_id = user_id
        self._sight = sight
        self._size = cache(lambda topic: views.count_topic_ops(user_id, topic))
        self._action_key = cache(action_key)
        self._steps: dict[str, dict[str, Step]] = {}
        self._onward: dict[str, list[tuple[Step, float]]] = {}

    def links(self, signature: str) -> Iterator[Link]:
        return (Link(note, lesson) for note in self._notes(SITUATION + signature) if (lesson := lesson_of(note)))

    def steps(self, signature: str) -> dict[str, Step]:
        """Returns the steps that were tried in a situation, by the key of their action."""
        if signature not in self._steps:
            groups = defaultdict(list)
            for link in self.links(signature):
                groups[self._action_key(link.lesson.action)].append(link)
            self._steps[signature] = {key: self._step(group) for key, group in sorted(groups.items())}
        return self._steps[signature]

    def tried_in(self, situation: str, signature: str) -> list[tuple[Step, float]]:
        """Returns the steps of this situation and of those like it, each with how well its situation matches."""
        return self._steps_of({**self._similar(situation, signature, 0.0), signature: 1.0})

    def _steps_of(self, matches: dict[str, float]) -> list[tuple[Step, float]]:
        return [(step, match) for each, match in matches.items() for step in self.steps(each).values()]

    def onward(self, step: Step) -> list[tuple[Step, float]]:
        if not step.outcome or not (leads_to := step.outcome_signature):
            return []
        if leads_to not in self._onward:
            near = {leads_to: 1.0} if self.steps(leads_to) else self._similar(step.outcome, leads_to, ONWARD_MIN_MATCH)
            self._onward[leads_to] = self._steps_of(near)
        # An outcome is apt to repeat the words of its own situation: "the pump no longer loses prime".
        return [
            (next_, match) for next_, match in self._onward[leads_to] if match == 1 or next_.signature != step.signature
        ]

    def _notes(self, topic: str) -> Iterator[Note]:
        notes = filter(self._sight.admits, self._views.newest_in_topic(self._user_id, topic))
        return itertools.filterfalse(self._is_tainted, notes) if self._views.count(Kind.QUARANTINE) else notes

    def _is_tainted(self, note: Note) -> bool:
        """Whether a link was distilled from an episode that has since been quarantined."""
        sources = filter(None, map(self._views.sound_note, note.add.claims.notes[1:]))
        return any(hold_on(source) == "quarantine" for source in sources)

    def _similar(self, situation: str, signature: str, floor: float) -> dict[str, float]:
        """Returns the other situations that match at least as well as `floor`, and not far worse than the best."""
        asked = {word: self._weight(word) for word in words_of(situation, ASKED_MAX_WORDS)}
        whole = unread = math.fsum(asked.values())
        matches = {signature: 0.0}
        allowance = CANDIDATES_MAX_LINKS
        # The rarest words first. A link that has none of those read so far can match only by the rest.
        for word in sorted(asked, key=asked.__getitem__, reverse=True):
            if not allowance or WORDS_MAX_MATCH**2 * unread < floor**2 * whole:
                break
            for note in itertools.islice(self._notes(WORD + word), allowance):
                allowance -= 1
                for other in set(labelled(note.origin.topics, SITUATION)).difference(matches):
                    matches[other] = self._match(asked, labelled(note.origin.topics, WORD))
                    floor = max(floor, matches[other] * BEST_MIN_SHARE)
            unread -= asked[word]
        best = sorted(matches, key=lambda other: (-matches[other], other))[:SIMILAR_MAX_SITUATIONS]
        return {other: matches[other] for other in best if matches[other] and matches[other] >= floor}

    def _match(self, asked: dict[str, float], known: list[str]) -> float:
        """Returns the cosine of two sets of words, where a rare word weighs more."""
        one = math.fsum(asked.values())
        other = shared = math.fsum(asked.get(word, 0) for word in known)
        for word in sorted(set(known).difference(asked)):
            other += self._weight(word)
            if shared <= OVERLAP_MIN * min(one, other):
                return 0.0
        return WORDS_MAX_MATCH * shared / math.sqrt(one * other) if shared else 0.0

    def _weight(self, word: str) -> float:
        return 1 + math.log(max(self._size(EVERY_LINK), 1) / max(self._size(WORD + word), 1))

    def _step(self, newest_first: list[Link]) -> Step:
        # A learned link stands for the group if there is one, since a distilled one goes when its episode is erased.
        first = min(reversed(newest_first), key=lambda link: link.is_distilled)
        trials = [link.trials for link in newest_first]
        outcomes: Counter[str | None] = Counter()
        for link, (successes, _) in zip(newest_first, trials, strict=True):
            if link.lesson.success and link.lesson.outcome:
                outcomes[link.lesson.outcome_signature] += successes
        leads_to = max(outcomes, key=outcomes.__getitem__, default=None)
        said = (link.lesson for link in newest_first if leads_to and link.lesson.outcome_signature == leads_to)
        writes = (write for link in newest_first for write in (link.note.writes[0], *link.note.remarks_of(Kind.TRIAL)))
        return Step(
            id=id_text(first.note.id),
            signature=first.lesson.signature,
            situation=first.lesson.situation,
            action=first.lesson.action,
            outcome=next((lesson.outcome for lesson in said), None),
            outcome_signature=leads_to,
            successes=sum(successes for successes, _ in trials),
            failures=sum(failures for _, failures in trials),
            notes=tuple(id_text(link.note.id) for link in newest_first[:EVIDENCE_MAX_NOTES]),
            nodes=tuple(sorted({node_name(self._views.log, node) for node in {w.op.chain.node for w in writes}})),
        )
