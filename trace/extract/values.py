"""Reading the value of a slot: a name, a noun phrase, a measure, or a list of those."""

from collections.abc import Callable

from mnemule.trace.extract.frames import Element
from mnemule.trace.extract.measures import Measures, Value, dimension
from mnemule.trace.extract.words import IDENTIFIERS, NUMBERS, OWNER_TAGS, Word, is_boundary

PHRASE_MAX_WORDS = 6
LIST_MAX_VALUES = 20

_DETERMINERS = frozenset({"<article>", "<determiner>", "<count>", "<number>", "<my>", "<its>"})
_OWNERS = frozenset({"<link>", "<inflected>"})
_NEVER_SMALL_NAMES = NUMBERS | {"<known>", "<clock>", "<measure>", "<version>", "<file>"}
_UNSPECIFIC = frozenset({"<vague>", "<fake>"})
_INSTITUTIONS = frozenset({"<workplace>", "<school>", "<group>"})
_COMMON_NOUNS = frozenset({"<job>", "<link>", "<pet>", "<language>", "<time>", "<attribute>", "<vague>", "<people>"})


class Values(Measures):
    """Reads values from one sentence. Each reader takes the words from `start`, up to `limit` at most."""

    def read_list(self, slot: Element, start: int, limit: int, many: bool) -> list[Value]:
        first = self.read(slot, start, limit)
        if not first:
            return []
        values, sure = [first], 1
        while many and len(values) < LIST_MAX_VALUES:
            joint = values[-1].end
            if joint >= limit or not (self._words[joint].role == "join" or self._is_an_or_of_all(slot, joint)):
                break
            value = self.read(slot, joint + 1, limit)
            if not value or not self._is_item(value, limit):
                break
            values.append(value)
            # After a comma anything may come, so an open-ended item counts only once "and" closes the list.
            if self._words[joint].key != "," or value.kind not in ("any", "name", "label") or len(values) > 2:
                sure = len(values)
        return values[:sure]

    def _is_an_or_of_all(self, slot: Element, joint: int) -> bool:
        """Whether an "or" means each of its items, as in "I don't like anchovies or olives"."""
        if "<or>" not in self._words[joint].tags:
            return False
        clauses = self._sentence.clauses
        verbal = (clause for clause in reversed(clauses) if clause.start < joint and clause.has_verb)
        return slot.relation == "dislikes" or next(verbal, clauses[0]).negated

    def _is_item(self, value: Value, limit: int) -> bool:
        following = self._words[value.end]
        if not self._words[value.start].tags.isdisjoint(("<ending>", "<intransitive>")):
            return False  # "and uninstalled Chrome"
        if value.end == limit or is_boundary(following):
            return value.kind != "any" or "<past>" not in self._words[value.end - 1].tags
        if self._pack.order != "subject-verb" and "<verb>" in following.tags:
            return self._pack.order == "verb-last" or is_boundary(self._words[value.end + 1])
        return "<preposition>" in following.tags and not self._sentence.clause_at(value.start).has_verb

    def read(self, slot: Element, start: int, limit: int) -> Value | None:
        value = self._classed(slot, start, limit) if slot.tags else None
        for name in slot.readers:
            value = value or _READERS[name](self, start, limit)
        if value and slot.barred and value.end > value.start:
            head = self._words[value.start if self._pack.head_first else value.end - 1]
            tags = head.tags | (self._words[start].tags & OWNER_TAGS)
            if "<workplace>" in tags:
                tags -= {"<place>"}  # "Marlowe Labs"
            if "<capital>" in tags and value.end > value.start + 1:
                tags -= {"<home>"}  # "Cebu City"
            if not slot.barred.isdisjoint(tags) or "<number>" in tags:
                return None
        return value

    def _phrase(self, start: int, limit: int, loosely: bool = False) -> tuple[int, int]:
        """Returns the range of the noun phrase at `start`, without its determiners. It is empty if there is none."""
        words, first = self._words, start
        while first < limit and not _DETERMINERS.isdisjoint(words[first].tags):
            first += 1
        end = first
        if first > start and first < limit and words[first].role == "" and "<verb>" in words[first].tags:
            end += 1  # After "the", a verb form is a noun or an adjective.
        elif first + 1 < limit and "<compounding>" in words[first].tags and "<place>" in words[first + 1].tags:
            end += 1  # "repair bay"
        while end < limit and words[end].content:
            if end > first and "<past>" in words[end].tags and words[end].tags.isdisjoint(("<noun>", "<capital>")):
                break
            end += 1
        if loosely and end < limit and self._may_be_noun(end):
            end += 1
        while first < end - 1 and "<praise>" in words[first].tags:
            first += 1
        while first < end - 1 and self._pack.head_first and "<praise>" in words[end - 1].tags:
            end -= 1
        return (first, end) if end - first <= PHRASE_MAX_WORDS else (first, first)

    def _may_be_noun(self, position: int) -> bool:
        """Whether a verb form is a noun here, as "books" and "walks" are where no object follows."""
        word, following = self._words[position : position + 2]
        ends = is_boundary(following) or "<preposition>" in following.tags
        return ends and not word.role and "<third>" in word.tags and self._pack.spells_subjects

    def _classed(self, slot: Element, start: int, limit: int) -> Value | None:
        """Reads a phrase whose head is in one of the slot's classes."""
        words = self._words
        if "<status>" in slot.tags or "<outcome>" in slot.tags or "<state>" in slot.tags:
            after = words[start + 1]
            fits = not slot.tags.isdisjoint(words[start].tags) and (
                not after.content or "<clock>" in after.tags or "<takes_object>" in words[start].tags
            )
            fits = fits and _DETERMINERS.isdisjoint(after.tags)
            kind = "status" if "<state>" in words[start].tags else dimension(words[start]) or "class"
            return self._value(start, start + 1, kind) if fits else None
        first, end = self._phrase(start, limit)
        heads = [index for index in range(first, end) if not slot.tags.isdisjoint(words[index].tags)]
        if not heads or any("<fake>" in word.tags for word in words[first:end]):
            return None
        if "<job>" in slot.tags and _is_a_compliment(words[start:end], words[:start]):
            return None
        if any(word.tags.issuperset(_OWNERS) for word in words[first : heads[-1]]):
            return None  # "my sisters cat"
        if end < limit and "<possessive>" in words[end].tags and words[end + 1].content:
            return None  # "my dog's vet" is not a dog.
        last = heads[-1] + 1
        if self._pack.head_first:
            if heads[0] > first + 1:
                return None
            last = self._with_complement(end, limit) if "<pet>" not in slot.tags else last
        elif last < end and not self._may_follow_head(slot, words[last]):
            return None  # "dog food"
        elif "<pet>" not in slot.tags:
            while last < end and words[last].tags.isdisjoint(("<ing>", "<link>")):
                last += 1
            last = self._with_complement(last, limit) if "<takes_of>" in words[last - 1].tags else last
        if last == first + 1 and "<generic>" in words[first].tags:
            return None  # "a group"
        aged = "<aged>" in words[first].tags and "<indefinite>" in words[start].tags  # "an old Volvo"
        former = "<former>" in words[first].tags and not aged
        return self._value(first + (former and last > first + 1), last, "class")._replace(former=former)

    def _may_follow_head(self, slot: Element, word: Word) -> bool:
        if "<ing>" in word.tags or "<capital>" in word.tags or not IDENTIFIERS.isdisjoint(word.tags):
            return True
        if "<city>" in slot.tags and "<link>" in word.tags:
            return True  # "in Leeds mate"
        return "<known>" not in word.tags and self._sentence.casual and "<job>" not in slot.tags

    def _with_complement(self, end: int, limit: int) -> int:
        """Returns the end of a phrase, moved past a complement such as "of finance" in "head of finance"."""
        if end < limit and "<of>" in self._words[end].tags:
            first, last = self._phrase(end + 1, limit)
            if last > first and "<my>" not in self._words[end + 1].tags and "<vague>" not in self._words[first].tags:
                return last
        return end

    def _any(self, start: int, limit: int) -> Value | None:
        words = self._words
        first, end = self._phrase(start, limit, loosely=True)
        if end == first or "<possessive>" in words[end].tags:
            return None
        if "<ing>" in words[first].tags and end == first + 1 and end < limit:
            if "<article>" in words[end].tags or "<my>" in words[end].tags:
                end = self._phrase(end, limit)[1]  # "playing the piano"
            elif not words[end].tags.isdisjoint(("<pronoun>", "<particle>", "<pointer>")):
                return None
        end = self._with_complement(end, limit)
        if "<needs_object>" in words[first].tags and (end == first + 1 or "<preposition>" in words[end].tags):
            return None
        if any(not _UNSPECIFIC.isdisjoint(word.tags) for word in words[first:end]):
            return None
        if "<praise>" in words[end - 1].tags or "<adjective>" in words[end - 1].tags:
            return None
        return self._value(first, end, "any")

    def _label(self, start: int, limit: int) -> Value | None:
        """Reads the name of a thing or a place, which may have an article and may be made of common nouns."""
        words = self._words
        if "<indefinite>" in words[start].tags:
            return None
        first = start + ("<article>" in words[start].tags)
        while first < limit and "<region>" in words[first].tags and "<capital>" not in words[first].tags:
            first += 1
        end = self._capitals(first, limit)
        if end == first and self._sentence.casual:
            end = self._small_name(first, limit)
            while first < end < limit and not _INSTITUTIONS.isdisjoint(words[end].tags):
                end += 1
        goes_on = end < limit and "<noun>" in words[end].tags and words[end].content and "<link>" not in words[end].tags
        if end == first or goes_on:
            return None
        if "<possessive>" in words[end].tags and end < limit:
            if words[end + 1].content and "<capital>" not in words[end + 1].tags:
                return None
            end = self._capitals(end + 1, limit)  # "St Mary's Hospital"
        if "<time>" in words[first].tags and end == first + 1:
            return None
        return self._value(start if self._pack.head_first and words[start].text.istitle() else first, end, "label")

    def _name(self, start: int, limit: int) -> Value | None:
        """Reads a person's or an animal's name."""
        words = self._words
        first = start + ("<title>" in words[start].tags and words[start + 1].content)
        end = self._capitals(first, limit)
        if end == first and self._sentence.casual:
            end = self._small_name(first, limit)
        if end == first or (end < limit and "<possessive>" in words[end].tags and words[end + 1].content):
            return None
        if end == first + 1 and not _COMMON_NOUNS.isdisjoint(words[first].tags) and "<months>" not in words[first].tags:
            return None
        shown = end - (end > first + 1 and "<title>" in words[end - 1].tags)
        return self._value(start, shown, "name")._replace(end=end)

    def _capitals(self, first: int, limit: int) -> int:
        words, end = self._words, first
        while end < limit and end - first < PHRASE_MAX_WORDS:
            tags = words[end].tags
            if "<capital>" in tags or ("<proper>" in tags and words[end].content):
                end += 1
            elif end > first and "<name_joint>" in tags and "<capital>" in words[end + 1].tags and end + 1 < limit:
                end += 2
            elif end > first and ("<code>" in tags or ("<number>" in tags and not words[end + 1].content)):
                end += 1
            else:
                break
        return end

    def _small_name(self, first: int, limit: int) -> int:
        words, end = self._words, first
        while end < min(limit, first + 2) and words[end].tags.isdisjoint(_NEVER_SMALL_NAMES) and words[end].content:
            end += 1
        return end

    def _spot(self, start: int, limit: int) -> Value | None:
        """Reads where a thing is, which may be any concrete noun phrase."""
        words = self._words
        first, end = self._phrase(start, limit)
        if end > first and "<possessive>" in words[end].tags:
            end = self._phrase(end + 1, limit)[1]
        while end > first + 1 and "<ing>" in words[end - 1].tags and "<noun>" not in words[end - 1].tags:
            end -= 1
        if end == first or _is_nowhere(words[first:end]) or _is_measure(words[end - 1]):
            return None
        marked = any(not word.tags.isdisjoint(("<capital>", "<place>", *IDENTIFIERS)) for word in words[first:end])
        definite = "<indefinite>" not in words[start].tags and first > start and NUMBERS.isdisjoint(words[start].tags)
        if (not marked and not definite) or (_is_measure(words[first]) and "<time>" not in words[first].tags):
            return None
        return self._value(first, end, "spot")

    def _site(self, start: int, limit: int) -> Value | None:
        """Reads a spot that is plainly a place: a listed one, or a noun with an identifier."""
        spot = self._spot(start, limit)
        if not spot or not NUMBERS.isdisjoint(self._words[start].tags):
            return None
        last = self._words[spot.end - 1].tags
        return spot if "<place>" in last or (spot.end > spot.start + 1 and not IDENTIFIERS.isdisjoint(last)) else None

    def _word(self, start: int, limit: int) -> Value | None:
        """Reads a short value that fills its clause, as a password or a mode does."""
        first, end = self._phrase(start, limit)
        if end == first and not NUMBERS.isdisjoint(self._words[start].tags):
            first = start
        elif first > start and "<number>" in self._words[first - 1].tags:
            first -= 1
        following = self._words[end]
        if not 0 < end - first <= 3 or not (is_boundary(following) or "<preposition>" in following.tags):
            return None
        opinion = ("<praise>", "<adjective>", "<vague>", "<past>", "<ing>", "<abstract>")
        if any(not word.tags.isdisjoint(opinion) for word in self._words[first:end]) or "<of>" in following.tags:
            return None
        return None if "<indefinite>" in self._words[start].tags else self._value(first, end, "word")

    def _when(self, start: int, limit: int) -> Value | None:
        when = self._sentence.clause_at(max(start - 1, 0)).when
        return Value(when.text, start, start, "when") if when and when.edge == "on" else None

    def _back(self, start: int, limit: int) -> Value | None:
        """Reads "it" or "there" as an empty value, which the statement writer fills in."""
        tags, following = self._words[start].tags, self._words[start + 1]
        if tags.isdisjoint(("<it>", "<there>", "<them>")) or following.content or not OWNER_TAGS.isdisjoint(tags):
            return None
        return Value("", start, start + 1, "back")

    def _nothing(self, start: int, limit: int) -> Value | None:
        return Value("", start, start, "nothing")


def _is_a_compliment(phrase: list[Word], before: list[Word]) -> bool:
    """Whether a job is named only to praise someone: "you are a great cook", or "Jo is an amazing singer"."""
    if all("<compliment>" not in word.tags for word in (*before[-1:], *phrase)):
        return False
    return "<knack>" in phrase[-1].tags or any("<listener>" in word.tags for word in before[-3:])


def _is_nowhere(phrase: list[Word]) -> bool:
    abstract = any(not word.tags.isdisjoint(("<abstract>", "<vague>")) for word in phrase)
    return abstract and all("<place>" not in word.tags for word in phrase[-2:])


def _is_measure(word: Word) -> bool:
    return dimension(word) not in ("", "address") and word.tags.isdisjoint(("<place>", "<letter>"))


_READERS: dict[str, Callable[[Values, int, int], Value | None]] = {
    "any": Values._any,
    "name": Values._name,
    "label": Values._label,
    "spot": Values._spot,
    "site": Values._site,
    "spec": Values._spec,
    "number": Values._number,
    "age": Values._age,
    "measure": Values._measure,
    "word": Values._word,
    "when": Values._when,
    "back": Values._back,
    "nothing": Values._nothing,
}
