"""What pronouns and corrections refer to."""

import itertools
from collections.abc import Mapping, Sequence
from functools import cached_property

from mnemule.trace.extract.lexicon import TOKEN
from mnemule.trace.extract.pack_files import Pack, Relation
from mnemule.trace.extract.parser import Heard
from mnemule.trace.extract.sentences import sentences
from mnemule.trace.extract.statements import Setting, Statement
from mnemule.trace.extract.subjects import Cast, Subject
from mnemule.trace.extract.words import OWNER_TAGS, SENTENCE_MAX_CHARS, Word, is_boundary, spell

RECENT_MAX_STATEMENTS = 20
MENTION_MAX_WORDS = 4
PRONOUN_MAX_SENTENCES = 3
REACH_MAX_SENTENCES = 4  # How far back a correction can be aimed.
ACKNOWLEDGEMENT_MAX_WORDS = 4  # "Noted, thanks" says nothing that a correction could be aimed at.

_VERBS = frozenset({"<verb>", "<modal>", "<auxiliary>"})
_NO_TOPICS = frozenset({"<vague>", "<praise>", "<adjective>", "<link>", "<abstract>"})
_NOT_BEFORE_PEOPLE = frozenset({"<locative>", "<article>", "<capital>"})


class Discourse(Cast):
    """The state of one message, as it is read."""

    def __init__(self, setting: Setting, relations: Mapping[str, Relation], heard: Sequence[Heard]) -> None:
        """Starts a message. The caller adds each sentence to `heard` before it is read."""
        # An assistant without a name of its own has no life to tell of.
        nameless = setting.role == "assistant" and (
            setting.listener is None or setting.speaker in (setting.listener, setting.role)
        )
        super().__init__(None if nameless else setting.speaker, setting.listener)
        self.setting = setting
        self.relations = relations
        self.found: list[Statement] = []
        self.place = ""  # What "here" means.
        self._heard = heard
        self._reached: Sequence[Word] = ()
        self._thing: Subject | None = None
        self._thing_age = 0

    def reach(self, words: Sequence[Word]) -> None:
        """Records how far the sentence has been read, so that a pronoun refers only to what came before it."""
        self._reached = words

    def note_thing(self, thing: Subject) -> None:
        self._thing, self._thing_age = thing._replace(attribute=()), len(self._heard)

    def recent(self) -> list[Statement]:
        """Returns what was last stated, in this message or the one before, with the newest first."""
        said = [*self.setting.earlier[-RECENT_MAX_STATEMENTS:], *self.found[-RECENT_MAX_STATEMENTS:]]
        return [statement for statement in reversed(said) if not statement.negated and statement.relation != "event"]

    def words_since(self, old: Statement, start: int, is_about_own_words: bool) -> list[Word] | None:
        """Returns the words between a statement and the correction at `start`, or None if it lies too far back."""
        *before, last = self._heard[-REACH_MAX_SENTENCES:]
        said = [(heard.offset, heard.written) for heard in before]
        said.append((last.offset, last.written[: start - last.offset]))
        if any(old is earlier for earlier in self.setting.earlier):
            own = self._sentences_before
            since = [] if is_about_own_words else self._reply()
            since += [written for _, written in said]
        else:
            own, since = said, []
        if own and old.span[1] <= own[0][0]:
            return None
        since = [*(written for offset, written in own if offset >= old.span[1]), *since]
        if len(since) > REACH_MAX_SENTENCES:
            return None
        rest = next((written[old.span[1] - at :] for at, written in reversed(own) if at < old.span[1]), "")
        trailing, *later = (last.language.lexicon.read(TOKEN.findall(written))[0] for written in (rest, *since))
        # "I live in Lisbon, near the harbour" is one thought, and "I'm allergic to nuts, and I want pizza" two.
        goes_on = not later or any(not _VERBS.isdisjoint(word.tags) for word in trailing)
        return [*(trailing if goes_on else ()), *itertools.chain(*later)]

    def _reply(self) -> list[str]:
        reply = self.setting.reply[-SENTENCE_MAX_CHARS:]
        return [reply] if "?" in reply or len(reply.split()) > ACKNOWLEDGEMENT_MAX_WORDS else []

    @cached_property
    def _sentences_before(self) -> list[tuple[int, str]]:
        return list(sentences(self.setting.earlier_text, frozenset(), lambda word: True))[-REACH_MAX_SENTENCES:]

    def is_from_before(self, statement: Statement) -> bool:
        """Whether a statement comes from the message before this one."""
        return any(statement is earlier for earlier in self.setting.earlier[-RECENT_MAX_STATEMENTS:])

    def topic(self) -> Subject | None:
        if self._thing:
            return self._thing if len(self._heard) - self._thing_age <= 1 else None
        last = next(iter(self.recent()), None) if len(self._heard) == 1 and not self.found else None
        return Subject(last.subject, "thing", concrete=True) if last and self._is_about_thing(last) else None

    def topic_of_sentence(self) -> Subject | None:
        """Returns the thing that this sentence has named, if any."""
        return self._thing if self._thing_age == len(self._heard) else None

    def lone_topic(self) -> str:
        """Returns the sentence before, if it is only a word or two that name something."""
        before = self._heard[-2].parsed if len(self._heard) > 1 else None
        words = (
            [word for word in before.words if not is_boundary(word)] if before and not before.clauses[0].hedged else []
        )
        is_a_name = 0 < len(words) <= 2 and all(word.content and _NO_TOPICS.isdisjoint(word.tags) for word in words)
        return spell(words) if is_a_name else ""

    def tells_of_a_move(self) -> bool:
        """Whether this sentence or the one before says that somebody has moved."""
        sentences = (heard.parsed for heard in self._heard[-2:] if heard.parsed)
        return any("<moved>" in word.tags for sentence in sentences for word in sentence.words)

    def unspoken_third_person(self) -> Subject | None:
        """Returns the subject that "Lives in Berlin" leaves out: the user, unless the message is about another."""
        if len(self._heard) == 1:
            return self.speaker if self.setting.role != "assistant" else None
        subjects = {said.subject for said in self.found if "'s " not in said.subject}
        return self.speaker if subjects == {self.setting.speaker} and not self._names_another() else None

    def _names_another(self) -> bool:
        return any(
            self.relations.get(said.relation, Relation()).value == "name" and said.relation != "name"
            for said in self.found
        )

    def third_person(self) -> Subject | None:
        for age, heard in enumerate(reversed(self._heard[-PRONOUN_MAX_SENTENCES:])):
            words = heard.language.lexicon.read(TOKEN.findall(heard.written))[0] if age else self._reached
            if people := self._mentions(words, heard.language.pack):
                return self._choose(people)
        if len(self._heard) > PRONOUN_MAX_SENTENCES:
            return None
        for statement in self.recent():
            if self._is_about_thing(statement):
                break
            if statement.subject not in (self.setting.speaker, self.setting.listener):
                return Subject(statement.subject, "person")
            if self.relations[statement.relation].value == "name" and statement.relation != "name":
                return Subject(statement.value, "person")
        return None

    def _is_about_thing(self, statement: Statement) -> bool:
        relation = self.relations.get(statement.relation)
        return relation is None or relation.of_things

    def _choose(self, people: list[tuple[int, Subject]]) -> Subject | None:
        """Picks whom a pronoun means: the person who opens the sentence, by name if the sentence gives one."""
        position, first = people[0]
        if len(people) > 1 and "'s " in first.name:
            named = {s.value for s in self.recent() if first.name.startswith(f"{s.subject}'s ")}
            if people[1][1].name in named:
                return people[1][1]
        return first if position == 0 or len({person.name for _, person in people}) == 1 else None

    def _mentions(self, words: Sequence[Word], pack: Pack) -> list[tuple[int, Subject]]:
        plain = Cast(self.setting.speaker, self.setting.listener)  # It resolves no pronouns, so this can't recurse.
        people, start = [], 0
        while start < len(words):
            tags, length = words[start].tags, 1
            before = words[start - 1] if start else None
            opens = not OWNER_TAGS.isdisjoint(tags) or "<household>" in tags or "<title>" in tags
            # The person spoken to is never "he" or "she".
            is_name = "<capital>" in tags and tags.isdisjoint(("<proper>", "<ing>", "<adjective>"))
            named = is_name and words[start].text != self.setting.listener
            if opens or (named and (not before or _NOT_BEFORE_PEOPLE.isdisjoint(before.tags))):
                for end in range(min(len(words), start + MENTION_MAX_WORDS), start, -1):
                    if person := plain.person(words[start:end], pack, False):
                        people.append((start, person))
                        length = end - start
                        break
            start += length
        return people
