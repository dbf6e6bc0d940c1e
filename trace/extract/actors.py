"""Who a clause is about: checking a subject against its verb, and finding one that is left out."""

from mnemule.trace.extract.clauses import Clause, Sentence
from mnemule.trace.extract.discourse import Discourse
from mnemule.trace.extract.frame_fit import SUBJECT_MAX_WORDS, Match
from mnemule.trace.extract.frames import THING_SLOTS
from mnemule.trace.extract.pack_files import Pack
from mnemule.trace.extract.subjects import Subject

_PERSONAL = frozenset({"<speaker>", "<my>"})
_FINITE = frozenset({"<auxiliary>", "<modal>", "<third>"})


class Actors:
    """Finds the subjects of one sentence."""

    def __init__(self, sentence: Sentence, pack: Pack, discourse: Discourse) -> None:
        self._sentence = sentence
        self._words = sentence.words
        self._pack = pack
        self._discourse = discourse
        self.carried: tuple[Clause, Subject] | None = None  # The last clause that gave a fact, and its subject.

    def stated(self, match: Match) -> Subject | None:
        """Returns the subject that a match spells out, or None if its verb disagrees, as in "Dogs love walks"."""
        assert match.subject
        verb = self._finite_verb(match)
        if match.subject.kind == "speaker" and match.slot != "WHOSE" and self._pack.head_first:
            return None if only_third(verb) and "<dative>" not in verb else match.subject
        if match.subject.kind == "person" and match.slot != "WHOSE" and verb and "<plain>" in verb:
            helped = self._sentence.clause_at(match.end - 1)
            plural = "'s " in match.subject.name or (helped.start > 1 and self._follows_name(helped))
            takes_plain_verb = helped.auxiliary or helped.future or helped.formerly or plural
            if verb.isdisjoint(("<past>", "<third>")) and not takes_plain_verb:
                return None
        return match.subject

    def _finite_verb(self, match: Match) -> frozenset[str]:
        """Returns the tags of the verb that agrees with the subject."""
        helper = self._sentence.clause_at(match.start).person
        if not helper.isdisjoint(("<first>", "<third>")):
            return helper
        return next((word.tags for word in match.words if "<verb>" in word.tags), frozenset())

    def _follows_name(self, clause: Clause) -> bool:
        joint = self._words[clause.start - 1]
        return joint.role == "join" and joint.key != "," and "<capital>" in self._words[clause.start - 2].tags

    def joint_subject(self, index: int) -> Subject | None:
        """Returns the first of two people, in "Tam and Jo live in Leeds"."""
        before = self._sentence.clauses[index - 1]
        joint = self._words[before.end]
        if not index or joint.role != "join" or joint.key == ",":
            return None
        if before.end == before.start + 1 and "<me>" in self._words[before.start].tags:
            return self._discourse.speaker  # "me and my wife"
        if index != 1 or self._sentence.casual:
            return None
        return self._discourse.person(self._words[before.start : before.end], self._pack, False)

    def implied(self, match: Match, index: int, start: int) -> Subject | None:
        """Returns the subject that a clause leaves out."""
        clause, words = self._sentence.clauses[index], self._words
        if match.slot == "NEXT":
            return self._next_subject(index)
        following = words[match.end]
        if any(not word.tags.isdisjoint(("<me>", "<speaker>")) for word in match.words) and match.slot == "WHO":
            return self._discourse.speaker  # "call me Kit", "nuts give me hives"
        first_slot, first_value = match.values[0]
        value_leads = first_value.start <= start + 1 and match.words[:1] != (words[start],)
        if value_leads and self._pack.order == "subject-verb" and any("<verb>" in word.tags for word in match.words):
            # "Olives are vile" is an opinion of the writer's only in chat; elsewhere it may be anybody's.
            if match.slot in THING_SLOTS:
                return None
            personal = self._sentence.casual or any(word.key == "mine" for word in match.words)
            return self._discourse.speaker if personal or first_slot.relation in ("lives_in", "has_pet") else None
        if not _FINITE.isdisjoint(following.tags) and self._pack.order == "subject-verb":
            return None  # "Working at Acme is hard": the phrase is itself a subject.
        verb = self._finite_verb(match)
        before = self.subject_before(index, start)
        if match.slot in ("THING", "GEAR", "ITEM"):
            if not match.words and following.content:
                return None  # The "10 mm" of "chain 60 m, 10 mm galvanised" describes something else.
            if before:
                return before if before.kind == "thing" else None
            is_a_memory = (
                start == 0 and only_third(verb) and "live" in verb and match.values[0][1].text.istitle()
            )  # "Lives in Berlin"
            is_a_figure = any(map(str.isdigit, first_value.text)) and first_slot.relation == "setting"
            goes_on = verb or clause.hedged or (self._discourse.topic_of_sentence() and not is_a_figure)
            return self._discourse.topic() if goes_on and not is_a_memory else None
        if "<needs_subject>" in verb and not clause.auxiliary:
            return None  # "like" is more often a preposition.
        if "<first>" in verb and (not before or "<third>" not in verb):
            return self._discourse.speaker
        if "<infinitive>" in verb and not before:
            return None
        if before and before.kind == "speaker" and only_third(verb) and self._opens_in_the_third_person():
            return before  # "Lives in Berlin and works at Zalando"
        if before and before.kind != "thing" and not (before.kind == "speaker" and only_third(verb)):
            agrees = before.kind == "speaker" or "<plain>" not in verb or "<past>" in verb or clause.auxiliary
            return before if agrees else None
        if only_third(verb):
            if self._pack.head_first or self._pack.order == "verb-last":
                return self._discourse.third_person()
            is_a_memory = start == 0 and self._pack.spells_subjects and not self._sentence.casual
            return self._discourse.unspoken_third_person() if is_a_memory and match.slot in ("WHO", "WHO!") else None
        return self._discourse.speaker if self._is_diary_style(match, index, verb) else None

    def _opens_as_a_diary(self) -> bool:
        """Whether the sentence opens with a verb in the past, as "Went into town and got a bike" does."""
        return self._words[0].tags >= {"<verb>", "<past>"} and not self._words[0].content

    def _opens_in_the_third_person(self) -> bool:
        opening = self._words[:2]
        first = self._sentence.clauses[0].person or opening[0].tags
        return only_third(first) or any("<the_user>" in word.tags for word in opening)

    def _is_diary_style(self, match: Match, index: int, verb: frozenset[str]) -> bool:
        """Whether a clause without a subject is about its writer, rather than an order or a heading."""
        clause, casual = self._sentence.clauses[index], self._sentence.casual
        if match.slot == "WHO!" or "<relative>" in self._words[clause.start].tags:
            return False
        first = self._sentence.clauses[0]
        if index and not first.has_verb and "<my>" in self._words[first.start].tags:
            return False  # "our golden, Maple, turned 3"
        personal = any(not _PERSONAL.isdisjoint(word.tags) for word in self._words)
        if (
            index
            and not (casual or personal or self._opens_as_a_diary())
            and self._sentence.clauses[index - 1].has_verb
        ):
            return False
        if index and self._sentence.clauses[index - 1].modal and "<plain>" in verb and not clause.hedged:
            return False  # "I want to quit and live in Rome"
        joint = self._words[clause.start - 1]
        if index and not casual and "<plain>" in verb and joint.role == "join" and joint.key != ",":
            return False  # "so much energy and love"
        liked = (value for slot, value in match.values if slot.relation == "likes")
        if any("<points>" in self._words[value.start - 1].tags for value in liked):
            return False  # "Love the colours!" praises what was just shown.
        if "<ing>" in verb:
            return casual or clause.still or bool(clause.auxiliary) or bool(clause.when)
        if "<command>" in verb and "<plain>" in verb and "<past>" not in verb and not clause.formerly:
            return casual and (personal or any(other.hedged for other in self._sentence.clauses))
        return True

    def subject_before(self, index: int, start: int) -> Subject | None:
        """Returns the subject of the clause before, or for "who" the person just named."""
        if not index:
            return None
        before = self._sentence.clauses[index - 1]
        if before.doubted or (before.modal and self._words[before.end].role == "join"):
            return None
        if "<relative>" in self._words[start - 1].tags:
            named = self._person_in(before.start, before.end, from_end=True)
            # In "Wendell is a pilot who lives in Tenby", the pilot is Wendell.
            is_described = any("<copula>" in word.tags for word in self._words[before.start : before.end])
            return named or (self._person_in(before.start, before.end, from_end=False) if is_described else None)
        if index > 1 and "<relative>" in self._words[before.start].tags and self._words[before.end].key == ",":
            head = self._sentence.clauses[index - 2]  # "Yusuf, who manages our team, is from Izmir"
            if not head.has_verb:
                return self._person_in(head.start, head.end, from_end=True)
        if self.carried and (self.carried[0] is before or not before.has_verb):
            return self.carried[1]._replace(attribute=())
        if not before.has_verb:
            named = self._discourse.person(self._words[before.start : before.end], self._pack, False)
            return named if self._words[before.end].key == "," and not self._sentence.casual else None
        return self._person_in(before.start, before.end, from_end=False)

    def _person_in(self, start: int, end: int, from_end: bool) -> Subject | None:
        for length in range(min(end - start, SUBJECT_MAX_WORDS), 0, -1):
            words = self._words[end - length : end] if from_end else self._words[start : start + length]
            if person := self._discourse.person(words, self._pack, False):
                return person
        return None

    def _next_subject(self, index: int) -> Subject | None:
        """Returns the subject of an opening phrase from the clause beside it, as in "As a nurse, I ..."."""
        clauses = self._sentence.clauses
        if self.carried and self.carried[1].kind != "thing":
            return self.carried[1]
        if index and clauses[index - 1].has_verb and self._words[clauses[index].start - 1].role == "join":
            return self.subject_before(index, clauses[index].start)
        if index + 1 < len(clauses):
            following = clauses[index + 1]
            if following.doubted and "<speaker>" not in self._words[following.start].tags:
                return None
            if person := self._person_in(following.start, following.end, from_end=False):
                return person if person.kind != "listener" else None
        return self._discourse.speaker if self._sentence.casual or len(clauses) == 1 else None


def only_third(verb: frozenset[str]) -> bool:
    return "<third>" in verb and "<plain>" not in verb and "<first>" not in verb
