"""The forms of words that a pack lists, and the tags that it gives each of them."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import filterfalse

from mnemule.trace.extract.memo import Memo
from mnemule.trace.extract.pack_files import Pack

CACHE_MAX_LETTERS = 4096


def _unaccented_letter(code_point: int) -> str:
    parts = unicodedata.normalize("NFD", chr(code_point).replace("ı", "i").replace("ß", "ss"))
    return "".join(part for part in parts if not unicodedata.combining(part))


_UNACCENTED_LETTERS = Memo(_unaccented_letter, CACHE_MAX_LETTERS)


def unaccented(text: str) -> str:
    return text if text.isascii() else text.translate(_UNACCENTED_LETTERS)


def forms_of(pack: Pack, literals: Iterable[str]) -> set[str]:
    """Returns the spellings that speak for a language, besides its suffixed nouns."""
    forms = {",", *literals, *pack.spellings}
    for listed, _ in _listed_entries(pack):
        forms.update(listed)
    for rows in pack.tables["verbs"].values():
        paradigms = (paradigm for row in rows for paradigm in _paradigms(row))
        forms.update(" ".join(paradigms).replace("/", " ").split())
    return forms | set(map(unaccented, filterfalse(str.isascii, forms)))


class Tags(Mapping[str, frozenset[str]]):
    """The tags of each form of a language. They are gathered when asked for, since a short run meets few words."""

    def __init__(self, pack: Pack, literals: Iterable[str]) -> None:
        groups: defaultdict[str, list[list[str]]] = defaultdict(list)
        for forms, tags in (*_listed_entries(pack), *_verb_entries(pack), (literals, [])):
            known = [*tags, "<known>"]
            for form in forms:
                groups[form].append(known)
        groups[","].append(["<join>"])  # The one word that a list of words can't hold.
        self._groups = dict(groups)
        # People leave accents out. Where that makes another word ("a" for "à"), the other word stands.
        accented = {unaccented(form): form for form in filterfalse(str.isascii, groups)}
        self._form_meant = accented | {form: form for form in groups}

    def __getitem__(self, spelling: str) -> frozenset[str]:
        form = self._form_meant[spelling]
        return frozenset([form]).union(*self._groups[form])

    def __contains__(self, spelling: object) -> bool:
        return spelling in self._form_meant

    def __iter__(self) -> Iterator[str]:
        return iter(self._form_meant)

    def __len__(self) -> int:
        return len(self._form_meant)


def _listed_entries(pack: Pack) -> Iterator[tuple[Iterable[str], list[str]]]:
    """Yields groups of forms, each with the tags that the pack gives them. The verbs are left out."""
    patterns = {
        "words": ("<{}>",),
        "nouns": ("<{}>", "<noun>"),
        "links": ("<link:{}>", "<link>", "<noun>"),
        "units": ("<unit:{}>", "<unit>"),
        "synonyms": ("<same:{}>", "<same>"),
        "questions": ("<asks:{}>",),
    }
    for table, templates in patterns.items():
        for names, forms in pack.tables[table].items():
            tags = [template.format(name) for name in names.split() for template in templates]
            yield forms, tags
    yield pack.tables["suffixes"], ["<suffix>"]
    yield pack.numbers.keys() - pack.tables["words"].get("article", ()), ["<count>"]
    yield pack.days, ["<time>", "<day>"]
    for name, entries in pack.tables["calendar"].items():
        for place, forms_of_one in enumerate(entries):
            yield forms_of_one.split(), ["<time>", f"<{name}>", f"<{name}:{place}>"]


def _verb_entries(pack: Pack) -> Iterator[tuple[list[str], list[str]]]:
    """Yields the forms in each cell of the tables of verbs, with their tags."""
    actions = {f"<{name}>": set(verbs) for name, verbs in pack.tables["actions"].items()}
    for columns, rows in pack.tables["verbs"].items():
        of_columns = [["<verb>", *(f"<{name}>" for name in column.split())] for column in columns.split("/")]
        for row in rows:
            yield from _conjugate(of_columns, row, actions)


def _conjugate(
    columns: list[list[str]], row: str, actions: dict[str, set[str]]
) -> Iterator[tuple[list[str], list[str]]]:
    for paradigm in _paradigms(row):
        cells = paradigm.split("/")
        lemma = cells[0].split()[0]
        own = [lemma, *(tag for tag, verbs in actions.items() if lemma in verbs)]
        for column, cell in zip(columns, cells, strict=True):
            yield cell.split(), own + column


def _paradigms(row: str) -> list[str]:
    """Returns a row of a table of verbs once for each of its stems, with that stem in place of every "~"."""
    paradigm, _, stems = row.partition(":")
    return [paradigm.replace("~", stem) for stem in stems.split() or [""]]
