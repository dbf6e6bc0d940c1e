"""Recording statements, and taking back what was said before."""

from functools import cached_property

from mnemule.trace.extract.clauses import Clause, Sentence
from mnemule.trace.extract.discourse import RECENT_MAX_STATEMENTS, Discourse
from mnemule.trace.extract.lexicon import TOKEN
from mnemule.trace.extract.pack_files import Relation
from mnemule.trace.extract.sentences import QUOTATION_MARK
from mnemule.trace.extract.statements import Statement
from mnemule.trace.extract.words import Word, spell

FIELD_MAX_CHARS = 200
INFERRED_CONFIDENCE = 0.75  # The subject was left out, or the statement rests on the one before.
ASSISTANT_CONFIDENCE = 0.6

_OWN_WORDS = frozenset({"<speaker>", "<first>", "<own_words>"})
_NUMBERS = frozenset({"<number>", "<count>", "<measure>", "<clock>", "<date>", "<nth>"})
ATTRIBUTE = Relation(of_things=True)
_LEFT = frozenset({"lives_in", "works_at", "studies_at", "member_of"})
_NEVER_ENDING = frozenset({"event", "from", "name", "age", "likes", "dislikes", "speaks", "lives_in"})


class Place:
    """Where a sentence is in its message."""

    def __init__(self, offset: int, text: str) -> None:
        self._offset = offset
        self._text = text

    @cached_property
    def _tokens(self) -> list[tuple[int, int]]:
        return [token.span() for token in TOKEN.finditer(self._text)]

    def holds(self, statement: Statement) -> bool:
        """Whether a statement of the same message comes from this sentence."""
        return statement.span[0] >= self._offset

    def span(self, first: Clause, last: Clause) -> tuple[int, int]:
        start = self._tokens[min(first.first_token, last.first_token)][0]
        return self._offset + start, self._offset + self._tokens[max(first.last_token, last.last_token)][1]


class Recorder:
    """Adds statements to the discourse, among them those that correct earlier ones."""

    def __init__(self, sentence: Sentence, discourse: Discourse, place: Place) -> None:
        self._sentence = sentence
        self._discourse = discourse
        self._place = place

    def _add(self, statement: Statement) -> None:
        discourse = self._discourse
        if max(len(statement.subject), len(statement.value), len(statement.relation)) > FIELD_MAX_CHARS:
            return
        confidence = statement.confidence if discourse.setting.role != "assistant" else ASSISTANT_CONFIDENCE
        single = statement.single and discourse.relations.get(statement.relation, ATTRIBUTE).single
        if statement.negated:  # "I sold my van" takes back what "my van" took for granted.
            clause = (statement.span, *statement[:2])
            while discourse.found:
                last = discourse.found[-1]
                if last.negated or (last.span, *last[:2]) != clause or last.value not in statement.value:
                    break
                discourse.found.pop()
        discourse.found.append(statement._replace(single=single, confidence=confidence))

    def has_read(self, clause: Clause) -> bool:
        """Whether a statement has been made from a clause of this sentence."""
        start, end = self._place.span(clause, clause)
        recent = self._discourse.found[-RECENT_MAX_STATEMENTS:]
        return any(said.span[0] <= start and end <= said.span[1] for said in recent)

    def end_last(self, clause: Clause) -> None:
        """Ends the home, job or membership that this sentence has just stated."""
        for old in self._discourse.recent()[:1]:
            if old.relation in _LEFT and not self._discourse.is_from_before(old):
                self._add(ending(old, self._place.span(clause, clause)))

    def end_named(self, clause: Clause) -> None:
        """Ends a value just given, if a clause that no frame fits names it and says that it is over."""
        words = self._sentence.words[clause.start : clause.end]
        if clause.negated or clause.future or clause.habitual or all("<ending>" not in word.tags for word in words):
            return
        text = f" {' '.join(word.text for word in words).lower()} "
        for old in self._discourse.setting.earlier[-RECENT_MAX_STATEMENTS:]:
            relation = self._discourse.relations.get(old.relation, ATTRIBUTE)
            lasting = not (old.negated or relation.of_things or old.relation in _NEVER_ENDING)
            if lasting and f" {old.value.lower()} " in text:
                span = self._place.span(clause, clause)
                self._add(old._replace(span=span, negated=True, confidence=INFERRED_CONFIDENCE))

    def repair(self, clause: Clause) -> None:
        """Corrects a recent statement from a bare value that is denied ("not Lisbon") or offered after "sorry"."""
        text = self._bare_value(clause)
        if not text:
            return
        span = self._place.span(clause, clause)
        if not clause.negated:
            self._correct(Statement("", "correction", text, span, True), clause, alike_only=True)
            return
        for old in self._discourse.recent():
            if f" {text.lower()} " in f" {old.value.lower()} ":
                self._add(ending(old, span))
                self._offer_instead(old, clause)
                return

    def _bare_value(self, clause: Clause) -> str:
        """Returns the value that a clause such as "it's in Porto" gives, or "" if the clause says more than that."""
        words = self._sentence.words[clause.start : clause.end]
        if not all(map(_is_bare, words)):
            return ""
        return spell(word for word in words if word.content or "<unit>" in word.tags)

    def _offer_instead(self, old: Statement, denial: Clause) -> None:
        """States the value that replaces a denied one: Porto, in "Porto, not Lisbon" or "not Lisbon but Porto"."""
        clauses = self._sentence.clauses
        at = clauses.index(denial)
        for clause in clauses[max(at - 1, 0) : at + 2]:
            text = self._bare_value(clause)
            if text and not clause.negated and not clause.doubted and _alike(text, old.value):
                self._add(old._replace(value=text, span=self._place.span(clause, denial)))
                return

    def _correct(self, draft: Statement, clause: Clause, alike_only: bool = False) -> bool:
        """Takes back, or replaces, what the clause is aimed at. Returns whether it was understood."""
        recent = self._discourse.recent()
        if not recent or (clause.negated and not clause.answers_no):  # "Don't forget that" takes nothing back.
            return False
        if draft.relation != "retraction":
            return self._substitute(draft, clause, recent, alike_only)
        if draft.value:
            olds = [old for old in recent if draft.value.lower() in old.value.lower()]
        else:
            olds = self._last_said(draft, clause, recent)
        for old in olds:
            self._add(ending(old, draft.span))
        return bool(olds) or not draft.value

    def _last_said(self, draft: Statement, clause: Clause, recent: list[Statement]) -> list[Statement]:
        """Returns what "scratch that" takes back: nothing, unless the speaker's last words stated something."""
        discourse = self._discourse
        if not discourse.is_from_before(recent[0]):
            recent = [old for old in recent if old.span == recent[0].span and not discourse.is_from_before(old)]
        elif not discourse.setting.is_just_said():
            return []
        between = ((old, self._words_since(old, draft, clause)) for old in recent)
        return [old for old, words in between if words is not None and not _says_something(words)]

    def _words_since(self, old: Statement, draft: Statement, clause: Clause) -> list[Word] | None:
        return self._discourse.words_since(old, draft.span[0], self._is_about_own_words(clause))

    def _is_about_own_words(self, clause: Clause) -> bool:
        """Whether a correction is surely of the speaker's own words, as "I meant" is and "that's wrong" is not."""
        return any(not _OWN_WORDS.isdisjoint(word.tags) for word in self._sentence.words[clause.start : clause.end])

    def _substitute(self, draft: Statement, clause: Clause, recent: list[Statement], alike_only: bool) -> bool:
        old = next((old for old in recent if _alike(draft.value, old.value, alike_only)), None)
        if not old or old.value.lower() == draft.value.lower():
            return False
        words = self._words_since(old, draft, clause)
        if words is None or _holds_a_rival(words, draft.value):
            return False
        is_stale = self._discourse.is_from_before(old) and not self._discourse.setting.is_just_said()
        if is_stale and draft.value.isdecimal() and not self._is_about_own_words(clause):
            return False  # Days later, a bare number may be anything.
        value = draft.value
        if value.replace(".", "").isdecimal() and old.value[0].isdigit() and " " in old.value:
            value += old.value[old.value.index(" ") :]  # "Make that 200" keeps the hours.
        self._add(ending(old, draft.span))
        self._add(old._replace(value=value, span=draft.span))
        return True


def ending(old: Statement, span: tuple[int, int]) -> Statement:
    """Returns the statement that takes an old one back, as of the message's own time."""
    return old._replace(span=span, negated=True, valid_from=None, valid_to=None, begun_by=None, or_from=None)


def _is_bare(word: Word) -> bool:
    """Whether the word can be part of an answer such as "it's in Porto"."""
    return word.content or not word.tags.isdisjoint(("<article>", "<preposition>", "<it>", "<copula>", "<unit>"))


def _shape(value: str) -> str:
    if value[0].isdigit():
        return "number"
    return value.split()[0].lower() if value[-1].isdigit() else "name" if value[0].isupper() else "word"


def _alike(new: str, old: str, strictly: bool = False) -> bool:
    """Whether one value could be a slip for the other."""
    shapes = {_shape(new), _shape(old)} if old else {"", "word"}
    if strictly:
        return len(shapes) == 1 and shapes.isdisjoint(("word", "name"))
    return len(shapes) == 1 or shapes.isdisjoint(("number", ""))


def _says_something(words: list[Word]) -> bool:
    """Whether the words are more than "oh", "wait" and "sorry"."""
    telling = (word for word in words if word.role not in ("filler", "not"))
    return any(word.content or "<verb>" in word.tags or word.key == QUOTATION_MARK for word in telling)


def _holds_a_rival(words: list[Word], value: str) -> bool:
    """Whether something in the words could be the slip that this value corrects."""
    if any(map(str.isdigit, value)):
        return any(not _NUMBERS.isdisjoint(word.tags) or any(map(str.isdigit, word.key)) for word in words)
    if value[:1].isupper():
        return any("<capital>" in word.tags for word in words)
    return _says_something([word for word in words if "<retracting>" not in word.tags])
