"""Nouns with a suffix, in languages that have too many such forms to list."""

from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

from mnemule.trace.extract.pack_files import Pack

HEAD_LETTERS = 3


class _Ending(NamedTuple):
    rank: int
    suffix: str
    stems: dict[str, tuple[int, str]]  # By what is left of a noun before this ending: its rank, and the noun.


class Suffixes:
    """Splits words into a noun and a suffix. Accents may be left off a whole word.

    In a pack, "k>ği" is the suffix -i on a stem whose final k softens.
    """

    def __init__(self, pack: Pack, unaccented: Callable[[str], str]) -> None:
        nouns = [noun for table in ("nouns", "links") for forms in pack.tables[table].values() for noun in forms]
        forms = [(suffix, *form.split(">")[-2:]) for suffix, group in pack.tables["suffixes"].items() for form in group]
        self._endings: defaultdict[str, list[_Ending]] = defaultdict(list)
        self._heads: set[str] = set()  # How the stems start, which rules out most words at a glance.
        for spell in (unaccented, str):
            stems: dict[str, dict[str, tuple[int, str]]] = {}
            for rank, (suffix, *softened, ending) in enumerate(forms):
                if (final := "".join(softened)) not in stems:
                    stems[final] = {
                        spell(noun.removesuffix(final)): (place, noun)
                        for place, noun in enumerate(nouns)
                        if noun.endswith(final) and " " not in noun
                    }
                    self._heads.update(stem[:HEAD_LETTERS] for stem in stems[final])
                self._endings[spell(ending)].append(_Ending(rank, suffix, stems[final]))
        self._longest = max(map(len, self._endings), default=0)

    def split(self, word: str) -> tuple[str, str] | None:
        """Returns the noun and the suffix. Of several readings, the last in the pack wins."""
        if self._heads.isdisjoint((word[:HEAD_LETTERS], word[:2], word[:1])):
            return None
        readings = [
            (ending.rank, *ending.stems[word[:-size]], ending.suffix)
            for size in range(1, min(self._longest, len(word) - 1) + 1)
            for ending in self._endings.get(word[-size:], ())
            if word[:-size] in ending.stems
        ]
        return max(readings)[2:] if readings else None
