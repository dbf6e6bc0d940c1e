"""Packs made ready for use, and telling which language a sentence is in."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from mnemule.trace.extract.forms import forms_of, unaccented
from mnemule.trace.extract.frames import literals
from mnemule.trace.extract.lexicon import CACHE_MAX_WORDS, Lexicon, lower
from mnemule.trace.extract.memo import Memo
from mnemule.trace.extract.pack_files import Pack, Relation, load
from mnemule.trace.extract.suffixes import Suffixes

# Only a write needs these, so each is imported where it is first made.
if TYPE_CHECKING:
    from mnemule.trace.extract.grammar import Grammar
    from mnemule.trace.extract.pasted import Pasting
    from mnemule.trace.extract.prefilter import Prefilter

VOTE_BITS = 12  # Holds a vote from every token of the longest sentence.
_VOTE_MASK = (1 << VOTE_BITS) - 1


class Language:
    """The lexicon, prefilter and grammar of one language. Each is made at its first use, which keeps a start quick."""

    def __init__(self, pack: Pack, relations: Mapping[str, Relation], is_foreign: Callable[[str], bool]) -> None:
        self.pack = pack
        self.literals = literals(pack)
        self.suffixes = Suffixes(pack, unaccented) if pack.tables["suffixes"] else None
        self._relations = relations
        self._is_foreign = is_foreign

    @cached_property
    def lexicon(self) -> Lexicon:
        return Lexicon(self.pack, self.literals, self.suffixes)

    @cached_property
    def prefilter(self) -> "Prefilter":
        from mnemule.trace.extract.prefilter import Prefilter

        return Prefilter(self.lexicon, self.pack, self._is_foreign)

    @cached_property
    def grammar(self) -> "Grammar":
        from mnemule.trace.extract.grammar import Grammar

        return Grammar(self.pack, self._relations)


class Languages:
    """Every language of a set of pack files."""

    def __init__(self, paths: Sequence[Path]) -> None:
        loaded = load(paths)
        self.relations = loaded.relations
        for pack in loaded.packs.values():
            for link in pack.tables["links"]:
                self.relations.setdefault(link, Relation(single=False, value="name"))
        packs = enumerate(loaded.packs.values())
        self.all = [Language(pack, self.relations, partial(self._is_foreign, place)) for place, pack in packs]
        self.abbreviations = frozenset(
            word for pack in loaded.packs.values() for word in pack.tables["words"].get("abbreviation", ())
        )
        self._votes: dict[str, int] = {}
        self._suffixing = []
        for place, language in enumerate(self.all):
            vote = 1 << place * VOTE_BITS
            for form in forms_of(language.pack, language.literals):
                self._votes[form] = self._votes.get(form, 0) + vote
            if language.suffixes:
                self._suffixing.append((vote, language.suffixes))
        self._votes_of = Memo(self._count_votes, CACHE_MAX_WORDS)

    def checked(self) -> "Languages":
        """Compiles every language now, so that a bad frame raises UsageError here and not at its first use."""
        for language in self.all:
            _ = language.grammar, language.lexicon
        return self

    @cached_property
    def pasting(self) -> "Pasting":
        from mnemule.trace.extract.pasted import Pasting

        return Pasting((language.pack for language in self.all), self.is_known)

    def is_known(self, token: str) -> bool:
        """Whether any pack lists a word."""
        return bool(self._votes_of[token])

    def _is_foreign(self, place: int, token: str) -> bool:
        """Whether another language has a stronger claim to a token than the language at this place."""
        votes = self._count_votes(token)
        return bool(votes) and max(self._counts(votes)) > votes >> place * VOTE_BITS & _VOTE_MASK

    def _counts(self, votes: int) -> list[int]:
        return [votes >> place * VOTE_BITS & _VOTE_MASK for place in range(len(self.all))]

    def _count_votes(self, token: str) -> int:
        key = lower(token)
        if (votes := self._votes_for(key)) or "'" not in key:
            return votes
        left, _, right = key.partition("'")
        return sum(map(self._votes_for, (left, left + "'", "'" + right, right if right[2:] else "")))

    def _votes_for(self, key: str) -> int:
        votes = self._votes.get(key, 0)
        for vote, suffixes in self._suffixing:
            votes |= vote if suffixes.split(key) else 0
        return votes

    def detect(self, tokens: list[str], usual: Language) -> Language:
        """Returns the language that knows most of the tokens. A tie goes to `usual`."""
        votes = sum(map(self._votes_of.__getitem__, tokens))
        best, most = usual, 0
        for language in self.all:
            count = 2 * (votes & _VOTE_MASK) + (language is usual)
            if count > most:
                best, most = language, count
            votes >>= VOTE_BITS
        return best
