"""The lists of words in `vocabulary.toml`, and the spelling in which a column's name is compared with them."""

import re
import tomllib
import unicodedata
from functools import lru_cache
from importlib import resources
from typing import Any

_TABLES: dict[str, Any] = tomllib.loads(
    resources.files("mnemule.node.importers").joinpath("vocabulary.toml").read_text(encoding="utf-8")
)


def entry(path: str) -> Any:
    """Returns the entry at a path such as "calendar.zones"."""
    found = _TABLES
    for key in path.split("."):
        found = found[key]
    return found


def phrases(path: str) -> frozenset[str]:
    """Returns a list's words as they stand in a text, with a space for each underscore."""
    return frozenset(word.replace("_", " ") for word in words(path))


def any_of(path: str) -> str:
    """Returns a pattern for any phrase of a list."""
    return "|".join(map(re.escape, sorted(phrases(path), reverse=True)))


def words(path: str) -> frozenset[str]:
    return frozenset(entry(path).split())


@lru_cache(maxsize=1024)
def plain_name(name: str) -> str:
    """Spells "Created At", "createdAt" and "CREATED_AT" alike."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", name))
    return re.sub(r"[\s_-]+", "_", spaced.strip().lstrip("\ufeff").lower())


@lru_cache(maxsize=1024)
def words_of_name(name: str) -> tuple[str, ...]:
    """Returns the words of a column's name: "visit/StartDate (UTC)" has visit, start, date and utc."""
    return tuple(re.findall(r"[^\W\d_]+", plain_name(name)))
