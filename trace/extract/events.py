"""Dated happenings, such as "we replaced the seal last Tuesday"."""

from mnemule.trace.extract.actors import Actors, only_third
from mnemule.trace.extract.clauses import Clause, Sentence
from mnemule.trace.extract.discourse import Discourse
from mnemule.trace.extract.pack_files import Pack
from mnemule.trace.extract.statement_writer import StatementWriter
from mnemule.trace.extract.subjects import Subject
from mnemule.trace.extract.words import BREAK, Word, is_boundary, spell

EVENT_MAX_WORDS = 12

_SUBJECT_PRONOUNS = frozenset({"<speaker>", "<listener>", "<person>"})


class Events:
    """Finds the events of one sentence."""

    def __init__(
        self, sentence: Sentence, pack: Pack, discourse: Discourse, actors: Actors, writer: StatementWriter
    ) -> None:
        self._sentence = sentence
        self._words = sentence.words
        self._pack = pack
        self._discourse = discourse
        self._actors = actors
        self._writer = writer
        self._now = discourse.setting.said_at

    def read(self, index: int) -> None:
        clause, words = self._sentence.clauses[index], self._words
        assert clause.when
        window = clause.when.back
        if clause.negated or clause.future or clause.when.edge != "on" or window.start > self._now:
            return
        if index and words[clause.start - 1] is BREAK and words[clause.start - 2].content and not clause.habitual:
            return  # "the figurines I bought yesterday" lacks its object.
        verbs = [at for at in range(clause.start, clause.end) if _is_past_verb(words[at], clause)]
        if not verbs or "<stative>" in words[verbs[0]].tags:
            return
        first = cut = verbs[0]
        if self._pack.order != "subject-verb":
            first = clause.start + (words[clause.start].role == "auxiliary")
            cut = first + (not _SUBJECT_PRONOUNS.isdisjoint(words[first].tags))
            cut += words[cut].role == "auxiliary"
            phrase = words[cut : clause.end]
            actor = [word for word in words[first:cut] if word.role != "auxiliary"]
            if not actor and "<first>" not in words[verbs[0]].tags | clause.person:
                return
        else:
            phrase, actor = words[first : clause.end], words[clause.start : first]
        if subject := self._actor(actor, phrase, index):
            self._writer.event(subject, spell(_trimmed(phrase)), clause, window)

    def _actor(self, actor: list[Word], phrase: list[Word], index: int) -> Subject | None:
        clause, discourse = self._sentence.clauses[index], self._discourse
        objects = [word for word in phrase[1:] if word.content and "<needs_object>" not in word.tags]
        if len(phrase) > 1 and not objects and "<intransitive>" not in phrase[0].tags:
            return None  # "did it", "took this"
        if not actor:
            before = self._actors.subject_before(index, clause.start)
            return before or (discourse.speaker if len(phrase) > 1 and not only_third(phrase[0].tags) else None)
        if clause.auxiliary and "<past>" not in phrase[0].tags and "<plain>" in phrase[0].tags:
            return None
        person = discourse.person(actor, self._pack, self._sentence.casual)
        if person:
            return person if len(phrase) > 1 or "<intransitive>" in phrase[0].tags else None
        thing = discourse.thing(actor, self._pack)
        return thing if thing and thing.concrete else None


def _is_past_verb(word: Word, clause: Clause) -> bool:
    if "<participle>" in word.tags and clause.auxiliary:
        return True
    is_name = "<capital>" in word.tags and clause.has_verb
    return "<past>" in word.tags and not is_name and clause.auxiliary != "present"


def _trimmed(phrase: list[Word]) -> list[Word]:
    """Returns the phrase, cut to length and so that it ends on a word that means something."""
    end = min(len(phrase), EVENT_MAX_WORDS)
    while end > 1 and (is_boundary(phrase[end - 1]) or not phrase[end - 1].content):
        if not phrase[end - 1].tags.isdisjoint(("<verb>", "<particle>")) and phrase[end - 1].role == "":
            break
        end -= 1
    return phrase[:end]
