"""Pack files: reading, checking and merging them. The format is in docs/internals/extraction.md."""

import tomllib
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from mnemule.crdt.errors import UsageError

# Most processes read all of these. They prefer single quotes, in which tomllib reads them twice as fast.
BUILT_IN = tuple(
    Path(__file__).with_name("packs") / f"{name}.toml"
    for name in ("common", "en", "en-nouns", "en-frames", "en-changes", "en-things", "de", "es", "fr", "tr", "pasting")
)
EVERY_LANGUAGE = "*"
LIST_TABLES = (
    *("words", "nouns", "links", "units", "synonyms", "endings"),
    *("suffixes", "questions", "calendar", "verbs", "actions", "pasting"),
)
FRAME_KINDS = ("states", "changes", "results", "mentions")
WORD_ORDERS = ("subject-verb", "verb-second", "verb-last")


class Relation(NamedTuple):
    """How a relation behaves."""

    single: bool = True
    value: str = "any"  # The kinds of value that a slot takes unless it names its own.
    of_things: bool = False
    opposite: str = ""  # Stating this relation ends that one, for the same value.
    denial: str = ""  # Denying this relation states that one: who doesn't like olives dislikes them.


class Source(NamedTuple):
    """A frame as written, and the file to blame for it."""

    text: str
    path: Path


@dataclass
class Pack:
    """All that the files of one language say. Each list table maps a name to its entries."""

    order: str = "subject-verb"
    head_first: bool = False
    month_first_too: bool = False  # Whether some of its writers mean 5 March by 03/05/2026.
    tables: dict[str, dict[str, list[str]]] = field(default_factory=lambda: {name: {} for name in LIST_TABLES})
    spellings: dict[str, str] = field(default_factory=dict)
    numbers: dict[str, int] = field(default_factory=dict)
    days: dict[str, int] = field(default_factory=dict)
    frames: dict[str, list[Source]] = field(default_factory=dict)
    tails: dict[str, list[Source]] = field(default_factory=dict)

    @property
    def spells_subjects(self) -> bool:
        """Whether it is built like English: a subject, spelled out, and then the verb."""
        return self.order == "subject-verb" and not self.head_first


class Loaded(NamedTuple):
    """The packs by language, and the relations, which all languages share."""

    packs: dict[str, Pack]
    relations: dict[str, Relation]


def load(paths: Iterable[Path]) -> Loaded:
    """Merges the files in order. A file for language "*" goes into every pack."""
    files = [(path, _parse(path)) for path in paths]
    loaded = Loaded({data["language"]: Pack() for _, data in files if data["language"] != EVERY_LANGUAGE}, {})
    for path, data in files:
        language = data.pop("language")
        try:
            for name, options in _table(data.pop("relations", {}), "relations", dict).items():
                loaded.relations[name] = _relation(name, options, loaded.relations.get(name, Relation()))
            for pack in loaded.packs.values() if language == EVERY_LANGUAGE else [loaded.packs[language]]:
                for name, content in data.items():
                    _merge(pack, name, content, path)
        except ValueError as error:
            raise bad_pack(path, error) from error
    return loaded


def bad_pack(path: Path, cause: object) -> UsageError:
    return UsageError(f"language pack {path}: {cause}")


def _parse(path: Path) -> dict[str, Any]:
    try:
        data = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise bad_pack(path, error) from error
    if not isinstance(data.get("language"), str) or not data["language"]:
        raise bad_pack(path, 'it must name its language, as in language = "en"')
    return data


def _merge(pack: Pack, name: str, content: object, path: Path) -> None:
    if name in LIST_TABLES:
        for key, text in _table(content, name, str).items():
            entries = _entries_in(text)
            _check_entries(name, key, entries)
            pack.tables[name].setdefault(key, []).extend(entries)
    elif name in ("frames", "tails"):
        for key, texts in _table(content, name, list).items():
            if name == "frames" and key not in FRAME_KINDS:
                raise ValueError(f"frames.{key} is unknown; use {', '.join(FRAME_KINDS)}")
            if not all(isinstance(text, str) for text in texts):
                raise ValueError(f"{name}.{key} must be a list of strings")
            sources = pack.frames if name == "frames" else pack.tails
            sources.setdefault(key, []).extend(Source(text, path) for text in texts)
    elif name == "spellings":
        for meant, written in _table(content, name, str).items():
            pack.spellings.update((form.strip().lower(), meant.lower()) for form in written.split(",") if form.strip())
    elif name in ("numbers", "days"):
        counts = pack.numbers if name == "numbers" else pack.days
        counts.update((word.lower(), count) for word, count in _table(content, name, int).items())
    elif name == "order":
        if not isinstance(content, str) or content not in WORD_ORDERS:
            raise ValueError(f"order must be one of {', '.join(WORD_ORDERS)}")
        pack.order = content
    elif name in ("head_first", "month_first_too"):
        if not isinstance(content, bool):
            raise ValueError(f"{name} must be true or false")
        setattr(pack, name, content)
    else:
        raise ValueError(f"{name!r} is not part of the pack format")


def _entries_in(text: str) -> list[str]:
    """Returns what stands between a text's commas, in lower case and with single spaces."""
    spaced = " ".join(text.lower().split())
    return list(filter(None, map(str.strip, spaced.split(","))))


def _check_entries(table: str, key: str, entries: list[str]) -> None:
    if table == "calendar":
        length = {"months": 12, "weekdays": 7, "periods": 4}.get(key)
        if len(entries) != length:
            raise ValueError(f"calendar.{key}: a calendar has 12 months, 7 weekdays and 4 periods")
    elif table == "verbs":
        for row in entries:
            forms = row.partition(":")[0].split("/")
            if len(forms) != len(key.split("/")) or not forms[0].strip():
                raise ValueError(f"the verb {row!r} doesn't fit its columns, {key!r}")


def _table(content: object, name: str, kind: type) -> dict[str, Any]:
    if not isinstance(content, dict):
        raise ValueError(f"{name} must be a table")
    for key, entry in content.items():
        if type(entry) is not kind:
            raise ValueError(f"{name}.{key} must be of type {kind.__name__}")
    return content


def _relation(name: str, options: dict[str, Any], base: Relation) -> Relation:
    for option, choice in options.items():
        if option not in Relation._fields:
            raise ValueError(f"relations.{name}.{option} is unknown; use {', '.join(Relation._fields)}")
        if type(choice) is not type(getattr(base, option)):
            raise ValueError(f"relations.{name}.{option} must be of type {type(getattr(base, option)).__name__}")
    return base._replace(**options)
