"""Reading one sentence: trying frames on each clause."""

from dataclasses import replace

from mnemule.trace.extract.actors import Actors
from mnemule.trace.extract.clauses import FIELD_NOTE_MAX_WORDS, Clause, Sentence
from mnemule.trace.extract.discourse import Discourse
from mnemule.trace.extract.events import Events
from mnemule.trace.extract.frame_fit import SUBJECT_MAX_WORDS, Match, Matcher
from mnemule.trace.extract.frames import Element, Frame
from mnemule.trace.extract.language import Language
from mnemule.trace.extract.misreadings import is_misread
from mnemule.trace.extract.readings import loose_reading
from mnemule.trace.extract.recorder import Place
from mnemule.trace.extract.statement_writer import StatementWriter
from mnemule.trace.extract.subjects import Subject
from mnemule.trace.extract.validity import Timing, timing
from mnemule.trace.extract.words import IDENTIFIERS, NOW, OWNER_TAGS, Word

TAILS_MAX_FRAMES = 3
HEADING_MAX_WORDS = 3
PROFILE_MIN_CLAUSES = 3

_OPENS_SUBJECT = frozenset({"<article>", "<capital>", "<person>", "<code>", *OWNER_TAGS})
_MENTIONING = frozenset({"<possessive>", "<pet>", *OWNER_TAGS})


class SentenceReader:
    """Adds the statements of one sentence to the discourse."""

    def __init__(self, sentence: Sentence, language: Language, discourse: Discourse, place: Place) -> None:
        self._sentence = sentence
        self._words = sentence.words
        self._grammar = language.grammar
        self._pack = language.pack
        self._discourse = discourse
        self._matcher = Matcher(sentence, language.pack, discourse.relations, discourse)
        self._writer = StatementWriter(sentence, discourse, place)
        self._now = discourse.setting.said_at
        self._actors = Actors(sentence, language.pack, discourse)
        self._last: Match | None = None

    def run(self) -> None:
        clauses, done = self._sentence.clauses, 0
        for index, clause in enumerate(clauses):
            if clause.doubted:
                if clause.doubted_from is not None:  # "My dog thinks that ..." still has a dog.
                    self._mentions_before_doubt(index, clause.doubted_from)
                continue
            words = self._words[clause.start : clause.end]
            if clause.modal and all(_MENTIONING.isdisjoint(word.tags) for word in words):
                continue  # A wish counts only for what it takes for granted.
            frames = self._frames(index)
            if frames or clause.when:
                self._discourse.reach(self._words[: clause.start])
            for frame in frames:
                if frame.kind == "mentions":
                    self._mention(frame, clause)
            if clause.end > done and not clause.modal:
                stating = frames and [frame for frame in frames if frame.kind != "mentions"]
                done = max(done, self._clause(index, stating))
            if clause.when and not clause.modal:
                Events(self._sentence, self._pack, self._discourse, self._actors, self._writer).read(index)
        self._profile()

    def _mentions_before_doubt(self, index: int, end: int) -> None:
        clause = self._sentence.clauses[index]
        for frame in self._frames(index):
            if frame.kind == "mentions" and "?" not in (word.key for word in self._words):
                self._mention(frame, replace(clause, end=end))

    def _profile(self) -> None:
        """States the bare items of a list about its writer: "42, teacher, live in Tucson, two dogs"."""
        clauses, carried = self._sentence.clauses, self._actors.carried
        if len(clauses) < PROFILE_MIN_CLAUSES or not carried or carried[1].kind != "speaker":
            return
        for clause in clauses:
            is_listed = "," in (self._words[clause.start - 1].key, self._words[clause.end].key)
            is_plain = not (clause.has_verb or clause.negated or clause.doubted or clause.formerly or clause.when)
            if is_listed and is_plain and not self._writer.has_read(clause):
                matches = (self._matcher.match(item, clause.start) for item in self._grammar.tails.get("profile", ()))
                if match := next(filter(None, matches), None):
                    self._writer.state(carried[1], match, clause, Timing())

    def _frames(self, index: int) -> list[Frame]:
        """Returns the frames worth trying. A clause without a verb may be completed by the next: "Torque: 40 Nm"."""
        clauses = self._sentence.clauses
        last = index
        while last + 1 < len(clauses) and not clauses[last].has_verb and last < index + 3:
            last += 1
            if self._pack.order == "subject-verb":
                break
        tail, joint = self._words[clauses[index].end - 1], self._words[clauses[index].end]
        if last == index and last + 1 < len(clauses) and ("<link>" in tail.tags or joint.key == ":"):
            last += 1  # "I have a new boss, Imani", "I speak two languages: Hausa and French"
        words = self._words[clauses[index].start : clauses[last].end + 1]
        return self._grammar.frames_for([*words, NOW] if clauses[index].turned else words)

    def _clause(self, index: int, frames: list[Frame]) -> int:
        """States what the first frame that fits says. Returns the position that it reached."""
        clause = self._sentence.clauses[index]
        for start in self._starts(clause) if frames else ():
            for frame in frames:
                match = self._matcher.match(frame, start)
                if match and (end := self._accept(frame, match, index, start)):
                    return end
        if self._last and not clause.has_verb and not clause.negated and self._contrast(index, self._last):
            return clause.end
        is_short = len(self._words) <= FIELD_NOTE_MAX_WORDS
        reading = loose_reading(self._sentence, index, self._pack, self._discourse) if is_short else None
        if reading and self._writer.state(reading.subject, reading, clause, Timing()):
            return reading.end
        if self._last and self._is_a_leaving(clause):
            self._writer.end_last(clause)
            return clause.end
        if is_short:
            self._note_heading(clause)
        if self._discourse.setting.earlier:
            self._writer.end_named(clause)
        if clause.negated or clause.repairs:
            self._writer.repair(clause)
        return 0

    def _is_a_leaving(self, clause: Clause) -> bool:
        """Whether a clause is only the "left" of "I moved to Berlin in 2015 and left in 2019"."""
        words = [word for word in self._words[clause.start : clause.end] if word.role != "speaker"]
        has_happened = bool(words) and "<leaving>" in words[0].tags and not (clause.negated or clause.future)
        return has_happened and (len(words) == 1 or words[1].key in ("after", "away", "out", "because of"))

    def _note_heading(self, clause: Clause) -> None:
        """Makes a thing that opens a clause the topic of what follows, as in "Pump 3:" or "AHU-3 filters changed,"."""
        opening = self._words[clause.start : min(clause.end, clause.start + HEADING_MAX_WORDS)]
        length = next((at + 1 for at, word in enumerate(opening) if not IDENTIFIERS.isdisjoint(word.tags)), 0)
        if not length and (numbered := self._numbered_thing(clause)):
            self._discourse.note_thing(numbered)
            return
        length = length or next((at for at, word in enumerate(opening) if _ends_a_name(word, at)), len(opening))
        if length and not clause.repairs and (clause.has_verb or not clause.negated):
            thing = self._discourse.thing(self._words[clause.start : clause.start + length], self._pack)
            part = self._words[clause.start + length]
            if thing and "<place>" in opening[0].tags and "<thing>" in part.tags:  # "bed 4 monitor"
                thing = thing._replace(name=f"{thing.name} {part.text}")
            if thing and thing.concrete and not thing.attribute:
                self._discourse.note_thing(thing)

    def _numbered_thing(self, clause: Clause) -> Subject | None:
        """Returns the one numbered thing that a clause names, as "cleared old logs on db-2" does."""
        found = []
        for position in range(clause.start + 1, clause.end):
            word, before = self._words[position], self._words[position - 1]
            if "<number>" in word.tags and "<thing>" in before.tags and not self._words[position + 1].content:
                found.append([before, word])
            elif "<code>" in word.tags and word.tags.isdisjoint(("<version>", "<address>")) and not before.content:
                found.append([word])
        return self._discourse.thing(found[0], self._pack) if len(found) == 1 else None

    def _contrast(self, index: int, last: Match) -> bool:
        """States a bare value that replaces the one just denied or ended, as in "not at Acme but at Bexmoor"."""
        assert self._actors.carried
        before, subject = self._actors.carried
        clause = self._sentence.clauses[index]
        slot, old = last.values[-1]
        if before is not self._sentence.clauses[index - 1] or slot.ends:
            return False
        opening = self._words[clause.start]
        repeats = "<preposition>" in opening.tags and opening.key == self._words[old.start - 1].key
        is_opposed = repeats or "<contrast>" in self._words[before.end].tags or clause.hedged
        if not clause.turned and not (before.negated and is_opposed):
            return False
        match = self._matcher.match(Frame("tail", (slot, Element("$")), ()), clause.start + repeats)
        return bool(match and self._writer.state(subject, match, clause, Timing(changes=True)))

    def _starts(self, clause: Clause) -> list[int]:
        """Returns where the subject may begin: at once, or after an opening phrase such as "after the merger"."""
        words, first = self._words, clause.start
        if "<relative>" in words[first].tags:
            return [first + 1]
        if "<preposition>" not in words[first].tags:
            return [first]
        starts = [first]
        for position in range(first + 2, min(clause.end - 1, first + SUBJECT_MAX_WORDS)):
            tags, before = words[position].tags, words[position - 1]
            if "<verb>" in tags and not words[position].content:
                return [*starts, position] if not self._pack.spells_subjects else starts
            if before.content and not _OPENS_SUBJECT.isdisjoint(tags) and "<capital>" not in before.tags:
                starts.append(position)
        return starts

    def _accept(self, frame: Frame, match: Match, index: int, start: int) -> int:
        clause = self._sentence.clauses[index]
        if not clause.has_verb:
            # The time and polarity of "X and Y" + verb are with the verb.
            later = self._sentence.clause_at(match.end - 1)
            if later.doubted or later.modal:
                return 0
            clause = later if self._pack.order != "subject-verb" or not clause.negated else clause
        subject = self._actors.stated(match) if match.subject else self._actors.implied(match, index, start)
        when = timing(frame.kind, clause, match.words, self._now)
        if not when or (match.slot and not subject) or is_misread(self._sentence, match):
            return 0
        if not match.subject and self._actors.carried and self._words[start - 1].role == "join":
            before = self._actors.carried[0]
            if (before.formerly or before.future) and not (clause.auxiliary or clause.hedged):
                when = Timing("past" if before.formerly else "planned")  # "I used to live in X and work at Y"
        if not match.subject and index and self._shares_a_past(match, index):
            when = Timing("past")
        when = when._replace(changes=frame.kind == "changes")
        if not self._writer.state(subject, match, clause, when):
            return 0
        if subject:
            if match.subject and (other := self._actors.joint_subject(index)):
                self._writer.state(other, match, clause, when)
            self._actors.carried, self._last = (clause, subject), match
            slot, value = match.values[0]
            if slot.relation == "link" and value.start == start:  # "Oskar, my son, is 12" goes on about Oskar.
                self._actors.carried = clause, Subject(value.text, "person")
            return max(self._tails(subject, match, clause, when), 1)
        return max(match.end, 1)

    def _shares_a_past(self, match: Match, index: int) -> bool:
        """Whether a clause is like the "living in Prague" of "I was 25 and living in Prague"."""
        before = self._sentence.clauses[index - 1]
        joint = self._words[before.end]
        if joint.role != "join" or all("<ing>" not in word.tags for word in match.words[:1]):
            return False
        was = any(word.tags >= {"<copula>", "<past>"} for word in self._words[before.start : before.end])
        return (was or before.auxiliary == "past") and not self._sentence.clauses[index].hedged

    def _tails(self, subject: Subject, match: Match, clause: Clause, when: Timing) -> int:
        for _ in range(TAILS_MAX_FRAMES):
            tails = self._grammar.tails.get(match.values[-1][0].relation, ())
            found = next(filter(None, (self._matcher.match(tail, match.end) for tail in tails)), None)
            if not found or clause.negated or match.values[-1][0].ends:
                break
            later = self._sentence.clause_at(found.end - 1)
            if later is not clause and (later.negated or later.doubted or later.has_verb):
                break
            self._writer.state(subject, found, clause, when)
            match = found
        return match.end

    def _mention(self, frame: Frame, clause: Clause) -> None:
        """States what a phrase such as "my dog" or "my sister Tam" takes for granted, wherever it stands."""
        if clause.formerly or (clause.negated and not clause.has_verb):
            return
        opening = frame.elements[0]
        for start in range(clause.start, clause.end):
            tags = self._words[start].tags
            if opening.kind == "WHOSE" and OWNER_TAGS.isdisjoint(tags) and "<capital>" not in tags:
                continue
            if start > clause.start and not self._words[start - 1].tags.isdisjoint(("<capital>", "<lost>")):
                continue
            if match := self._matcher.match(frame, start):
                subject = match.subject or self._discourse.speaker
                if subject and subject.kind != "listener":
                    plain = Clause(clause.start, clause.first_token, clause.end, clause.last_token, adds=clause.adds)
                    self._writer.state(subject, match, plain, Timing())
                    self._tails(subject, match, plain, Timing())


def _ends_a_name(word: Word, place: int) -> bool:
    """Whether a word is no part of the name that opens a clause, as "restocked" isn't in "crash cart restocked"."""
    if place == 0:
        return not word.content and "<compounding>" not in word.tags
    return not word.content or ("<past>" in word.tags and "<noun>" not in word.tags)
