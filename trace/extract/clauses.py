"""Cutting a sentence into clauses, and lifting time, polarity and mood out of each."""

from dataclasses import dataclass
from datetime import datetime

from mnemule.trace.extract.dates import Calendar, When
from mnemule.trace.extract.pack_files import Pack
from mnemule.trace.extract.shorthand import QUANTITIES, stamp_length, superseded
from mnemule.trace.extract.words import BREAK, Word, is_boundary

_PARTICIPLES = frozenset({"<past>", "<ing>", "<participle>"})
_PHRASE_OPENERS = frozenset({"<article>", "<preposition>", "<my>"})
_SUBJECT_OPENERS = frozenset({"<speaker>", "<listener>", "<person>", "<it>", "<my>"})
_PERSONAL = frozenset({"<speaker>", "<listener>", "<me>", "<my>", "<your>"})
_OTHER_SUBJECTS = frozenset({"<my>", "<article>", "<capital>", "<person>", "<pronoun>", "<household>", "<people>"})
_FINITE = frozenset({"<auxiliary>", "<modal>", "<future>", "<third>"})
_CHECKED = frozenset({"<thing>", "<number>", "<code>", "<letter>", "<copula>"})
FIELD_NOTE_MAX_WORDS = 16
_ASIDE_MAX_TAIL = 4
_AMPERSAND = Word("&", "&", frozenset({"<name_joint>"}))
_SPECIAL = frozenset({"<tag>", "<adverb>", "<make_believe>"})
_ADVERBS = ("filler", "not", "formerly")


@dataclass(slots=True)
class Clause:
    """A range of the sentence's remaining words, and what was lifted out of it."""

    start: int
    first_token: int
    end: int = 0
    last_token: int = 0
    has_verb: bool = False
    negated: bool = False
    answers_no: bool = False  # Its only negation is an opening "no" that lacks its comma.
    ceased: bool = False  # "no longer"
    doubted: bool = False  # Asked, supposed or reported: nothing in it counts.
    doubted_from: int | None = None  # Where its own word of doubt stood. What comes before is taken for granted.
    modal: bool = False  # Wished or possible: only what it takes for granted counts.
    habitual: bool = False  # "when the tank is empty"
    inverted: bool = False  # "do I", "is it": a question, with or without its mark.
    formerly: bool = False
    future: bool = False
    still: bool = False
    hedged: bool = False  # Had a filler, as a chat message does and an order doesn't.
    turned: bool = False  # "now", "these days"
    settled: bool = False  # "these days", "for good"
    adds: bool = False  # "also", "as well"
    excludes: bool = False  # "only"
    achieved: bool = False  # "ended up buying"
    repairs: bool = False  # "sorry", "actually"
    auxiliary: str = ""  # The tense of a dropped auxiliary: "present", "past" or "perfect".
    person: frozenset[str] = frozenset()  # Its tags, which say whether the subject is "I".
    when: When | None = None


@dataclass(slots=True)
class Sentence:
    """A sentence's words and clauses. `words` has a boundary word between clauses, and BREAK at its end."""

    words: list[Word]
    clauses: list[Clause]
    casual: bool  # Starts in lower case, so names may lack their capitals.
    pretends: bool = False  # Opens a story or a game, which the rest of the message belongs to.
    names_a_setting: bool = False  # Has a word such as "play" or "dream".
    is_real: bool = False  # Says "in real life", which ends a story.
    takes_back: bool = False  # Is only an "I wish" or an "as if", which is aimed at the sentence before.

    @property
    def is_field_note(self) -> bool:
        """Whether it is short and impersonal, as a field note is."""
        return len(self.words) <= FIELD_NOTE_MAX_WORDS and all(_PERSONAL.isdisjoint(word.tags) for word in self.words)

    def clause_at(self, position: int) -> Clause:
        return next((clause for clause in self.clauses if position < clause.end), self.clauses[-1])


def split(words: list[Word], origins: list[int], pack: Pack, now: datetime, casual: bool) -> Sentence:
    stamp = stamp_length(words)
    return _Splitter(words[stamp:], origins[stamp:], pack, now, casual).run()


class _Splitter:
    def __init__(self, words: list[Word], origins: list[int], pack: Pack, now: datetime, casual: bool) -> None:
        self.source = [*words, BREAK]
        self.origins = origins
        self.pack = pack
        self.now = now
        self.kept: list[Word] = []
        self.sentence = Sentence(self.kept, [], casual)
        self.clause = Clause(0, origins[0] if origins else 0)
        self.doubting = False
        self.also_is_an_aside = False

    def run(self) -> Sentence:
        times = self._lift_times()
        kept = self.kept
        for index, word in enumerate(self.source):
            if times and index in times:
                self._date(times[index])
            elif not _SPECIAL.isdisjoint(word.tags) and self._is_dropped(index, word):
                self.clause.hedged = True
            elif not word.role or word.role == "time":
                kept.append(word)
                if "<verb>" in word.tags:
                    self._verb(index, word)
            else:
                self._act(index, word)
        for clause in self.sentence.clauses:
            if clause.auxiliary == "perfect":  # "Since retiring, I have lived in Hastings."
                clause.still |= any("<lasting>" in word.tags for word in kept)
        if not self.sentence.clauses:
            self.sentence.clauses.append(self.clause)
            kept.append(BREAK)
        return self.sentence

    def _is_dropped(self, index: int, word: Word) -> bool:
        """Whether a word of one of the special classes is only a filler here. It notes a setting such as "play"."""
        self.sentence.names_a_setting |= "<make_believe>" in word.tags
        return ("<tag>" in word.tags and self._is_a_tag(index)) or (
            "<adverb>" in word.tags and self._is_an_adverb(index)
        )

    def _is_a_tag(self, index: int) -> bool:
        """Whether a word only closes a line of chat, as "right" does in "so im a teacher right"."""
        follows_a_noun = index > 0 and "<noun>" in self.source[index - 1].tags and self.clause.has_verb
        return self.sentence.casual and follows_a_noun and is_boundary(self.source[index + 1])

    def _verb(self, index: int, word: Word) -> None:
        before = self.source[index - 1]
        if before.key == word.key:  # "love love love"
            self.kept.pop()
        elif not word.content or self.clause.future or before.role == "speaker":
            self.clause.has_verb = True

    def _lift_times(self) -> dict[int, When]:
        times: dict[int, When] = {}
        for index in [at for at, word in enumerate(self.source) if word.may_be_time]:
            if index not in times and (found := Calendar(self.source, self.pack, self.now).around(index)):
                times.update(dict.fromkeys(range(found[0], found[1]), found[2]))
        return times

    def _date(self, when: When) -> None:
        known = self.clause.when
        if known and known.edge == "since" and known is not when and when.edge == "until":
            when = When(known.back._replace(end=when.back.end), known.ahead._replace(end=when.ahead.end), "between")
        elif known and (known.edge == "between" or when.back.end - when.back.start > known.back.end - known.back.start):
            return
        self.clause.when = when

    def _act(self, index: int, word: Word) -> None:
        clause, role = self.clause, word.role
        if role in ("stop", "join"):
            if word.key == "&" and self._is_in_a_firms_name(index):
                self.kept.append(_AMPERSAND)
            elif not self._is_inner(index, word):
                self._close(index, word)
            elif word.key == "." and self.kept and "<keeps_its_stop>" in self.kept[-1].tags:
                self.kept[-1] = Word(f"{self.kept[-1].text}.", self.kept[-1].key, self.kept[-1].tags)
        elif role == "filler":
            self._filler(index, word)
        elif role == "opener":
            if clause.has_verb and self.kept[-1].content and not _FINITE.isdisjoint(self._past_adverbs(index).tags):
                self._close(index, BREAK)  # Chat runs on: "got a puppy she never sleeps".
            self.kept.append(word)
        elif role == "arrow":
            old = superseded(self.source, index)
            del self.kept[max(len(self.kept) - old, clause.start) :]
            if len(self.kept) > clause.start:
                self.kept.append(word)
        elif role == "auxiliary":
            self._auxiliary(index, word)
        elif role in ("speaker", "relative"):
            opens_another = self.pack.order == "subject-verb" or role == "relative"
            if len(self.kept) > clause.start and opens_another and not self._is_in_a_cleft():
                is_reported = role == "speaker" and self._ends_in_a_report()
                self._close(index, BREAK)
                self.clause.doubted |= is_reported
            self.kept.append(word)
        elif role == "not":
            self._negation(index, word)
        elif role == "future":
            clause.future = True
        elif role == "formerly":
            clause.formerly = True
            clause.ceased |= "<ceased>" in word.tags
        else:
            self._mood(index, word)

    def _ends_in_a_report(self) -> bool:
        """Whether the clause so far is like "my friend swears", so that the "I ..." after it is somebody's claim."""
        *middle, last = self.kept[self.clause.start :]
        if not middle or _OTHER_SUBJECTS.isdisjoint(middle[0].tags) or any("<verb>" in word.tags for word in middle):
            return False
        is_unlisted_verb = "<noun>" not in last.tags and last.key.endswith(("s", "ed"))
        return (
            is_unlisted_verb and "<factive>" not in last.tags and all("<factive>" not in word.tags for word in middle)
        )

    def _is_an_adverb(self, index: int) -> bool:
        """Whether a word is an adverb that no pack lists, such as "legally" in "I've legally changed my name"."""
        word = self.source[index]
        if word.key in word.tags or not word.tags.isdisjoint(("<noun>", "<capital>")):
            return False
        after_subject = self.source[index - 1].role in ("speaker", "auxiliary")
        return after_subject or not self.source[index + 1].tags.isdisjoint(("<past>", "<praise>"))

    def _is_in_a_cleft(self) -> bool:
        """Whether the clause so far is like "Leeds is where", so that the "I live" after it belongs to it."""
        *_, copula, link = BREAK, *self.kept[self.clause.start :]
        return "<copula>" in copula.tags and "<cleft>" in link.tags

    def _filler(self, index: int, word: Word) -> None:
        clause, tags = self.clause, word.tags
        last = self.kept[-1] if len(self.kept) > clause.start else BREAK
        if "<state>" in tags and not _CHECKED.isdisjoint(last.tags) and self.kept[clause.start].role != "speaker":
            self.kept.append(word)  # "pump 3 OK"
            return
        clause.hedged = True
        self.sentence.is_real |= "<reality>" in tags
        clause.still |= "<still>" in tags
        clause.ceased |= "<ceased>" in tags
        clause.repairs |= "<repair>" in tags
        clause.turned |= "<turn>" in tags
        clause.settled |= "<settled>" in tags
        clause.adds |= "<also>" in tags or ("<too>" in tags and not self.source[index + 1].content)
        if "<also>" in tags and last is BREAK and is_boundary(self.source[index + 1]):
            self.also_is_an_aside = True
        if clause.turned and self.also_is_an_aside:  # "Also, I work at Bexmoor now" adds news, and no second job.
            clause.adds = False
        clause.excludes |= "<only>" in tags
        clause.achieved |= "<achieved>" in tags
        if "<interjection>" in tags and clause.has_verb and last.content and not is_boundary(self.source[index + 1]):
            self._close(index + 1, BREAK)  # In chat, "lol" is a full stop.

    def _past_adverbs(self, index: int) -> Word:
        index += 1
        while self.source[index].role in _ADVERBS or (
            "<adverb>" in self.source[index].tags and self._is_an_adverb(index)
        ):
            index += 1
        return self.source[index]

    def _is_in_a_firms_name(self, index: int) -> bool:
        """Whether a word stands between two names that follow "at" or "for", as in "at Hollis & Webb"."""
        if index < 2 or "<capital>" not in self.source[index - 1].tags & self.source[index + 1].tags:
            return False
        return self.source[index - 2].key in ("at", "for", "joined")

    def _is_inner(self, index: int, boundary: Word) -> bool:
        """Whether a boundary word ends no clause, like the stop of "Dr." or the "aber" of "ich lebe aber in Graz"."""
        before = self.source[index - 1]
        if "<contrast>" in boundary.tags and self.pack.order == "verb-second":
            return before.role == "speaker" or ("<verb>" in before.tags and len(self.kept) - self.clause.start <= 2)
        return boundary.key == "." and "<abbreviation>" in before.tags

    def _mood(self, index: int, word: Word) -> None:
        opens = len(self.kept) == self.clause.start
        if word.role == "whenever":
            self._close(index, BREAK)
            self.clause.habitual = True
            self.doubting |= opens and "<proviso>" in word.tags  # "Once the visa comes, we live in Toronto."
        elif word.role == "modal":
            self.clause.modal = self.clause.has_verb = True
            self.kept.append(word)
        else:
            if "<condition>" in word.tags and not opens:
                # "Close valve 2 if it leaks" depends on its condition. "I have a van if you need it" doesn't.
                offers = not _PERSONAL.isdisjoint(self.kept[self.clause.start].tags) or self.clause.hedged
                self.clause.doubted |= "<if>" in word.tags and not offers
                self._close(index, BREAK)
            self.sentence.pretends |= word.role == "fiction" and (opens or "<story>" in word.tags)
            if not self.clause.doubted and "<report>" in word.tags:
                self.clause.doubted_from = len(self.kept)
            self.clause.doubted = True
            # "Idk what to get" doubts its own clause. "If" and "she said" doubt all that follows.
            self.doubting |= "<passing>" not in word.tags or is_boundary(self.source[index + 1])
            alone = all(kept.role == "speaker" for kept in self.kept[self.clause.start :])
            if "<aside>" in word.tags and alone and is_boundary(self.source[index + 1]):
                for clause in self.sentence.clauses:  # "..., I think" casts its doubt backwards.
                    clause.doubted = True
                is_alone = not self.sentence.clauses and len(self.source) - index <= _ASIDE_MAX_TAIL
                self.sentence.takes_back |= is_alone and "<taking_back>" in word.tags

    def _negation(self, index: int, word: Word) -> None:
        following = self.source[index + 1]
        rival_follows = not QUANTITIES.isdisjoint(following.tags) or "<place>" in following.tags
        contrasts = self.clause.has_verb and self.kept[-1].content and self.pack.order == "subject-verb"
        if contrasts and (following.content or not _PHRASE_OPENERS.isdisjoint(following.tags)):
            self._close(index, BREAK)  # "in Porto not Lisbon"
        elif rival_follows and not QUANTITIES.isdisjoint(self.source[index - 1].tags):
            self._close(index, BREAK)  # "1.8 bar not 1.5"
        opens = len(self.kept) == self.clause.start and not self.clause.negated
        self.clause.answers_no = opens and "<answer>" in word.tags and not self.clause.auxiliary
        self.clause.negated = True
        self.clause.ceased |= "<ceased>" in word.tags
        if "<verb>" in word.tags:
            self.kept.append(word)
            self.clause.has_verb = True

    def _auxiliary(self, index: int, word: Word) -> None:
        """Drops an auxiliary if a verb follows it, and records its tense in the clause."""
        clause, tags = self.clause, word.tags
        verb = self._past_adverbs(index).tags
        if len(self.kept) == clause.start and self.pack.spells_subjects:
            clause.inverted = not _SUBJECT_OPENERS.isdisjoint(verb) and ("<third>" in tags or "<my>" not in verb)
        if verb.isdisjoint(("<verb>", "<past>")) or "<status>" in verb or "<capital>" in verb:
            helps = "<future>" in verb
        elif "<do>" in tags:
            helps = "<plain>" in verb or "<infinitive>" in verb
        else:
            helps = not _PARTICIPLES.isdisjoint(verb) and not ("<possessive>" in tags and "<noun>" in verb)
        perfect = "<participle>" in tags or (helps and "<have>" in tags and "<ing>" not in verb)
        if not clause.auxiliary and not clause.has_verb and (helps or perfect):
            clause.auxiliary = "past" if "<past>" in tags else "perfect" if perfect else "present"
        if helps:
            clause.person = clause.person or tags
        else:
            self.kept.append(word)
            clause.has_verb |= "<possessive>" not in tags

    def _close(self, index: int, boundary: Word) -> None:
        clause, kept = self.clause, self.kept
        last = index == len(self.source) - 1
        if "<contrast>" in boundary.tags:
            self.doubting = False
        elif boundary.key != "," and boundary.key != ":":
            self.doubting |= clause.doubted
        if len(kept) > clause.start:
            clause.end = len(kept)
            clause.last_token = self.origins[index - 1]
            self.sentence.clauses.append(clause)
            kept.append(boundary)
            self.clause = Clause(len(kept), 0)
        else:
            # What an empty clause says of time carries on ("Yesterday, ..."). Its "no" is an answer.
            clause.negated = False
            if kept and (kept[-1].key == "," or kept[-1] is BREAK) and boundary is not BREAK:
                kept[-1] = boundary
            if last and clause.adds and self.sentence.clauses:  # "I work at Bexmoor, too."
                self.sentence.clauses[-1].adds = True
            if last and clause.when and self.sentence.clauses and not self.sentence.clauses[-1].when:
                self.sentence.clauses[-1].when = clause.when
        self.clause.doubted = self.doubting
        self.clause.repairs |= clause.repairs
        if not last:
            following = min(index + (boundary is not BREAK), len(self.origins) - 1)
            if self.clause is not clause or not clause.when:
                self.clause.first_token = self.origins[following]
        elif kept:
            kept[-1] = kept[-1] if is_boundary(kept[-1]) and kept[-1].role == "stop" else BREAK
            kept.append(BREAK)
