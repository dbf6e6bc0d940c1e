"""Mem0's configuration, turned into `Memory`'s arguments."""

import inspect
import itertools
import traceback
import warnings
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from mnemule.crdt.errors import UsageError, ValidationError, quoted
from mnemule.node.base.arguments import unknown_names

if TYPE_CHECKING:
    from mnemule.node.memory.mem0_application import Application

OWN_KEYS = (
    "path",
    "name",
    "key",
    "encoder",
    "codec",
    "durability",
    "sandbox",
    "pii",
    "site",
    "project",
    "plugins",
    "redundancy",
)
# Arguments of Mem0's hosted client that choose a protocol or an algorithm. None of them narrows a call.
IDLE_ARGUMENTS = ("version", "api_version", "output_format", "async_mode", "enable_graph", "keyword_search")
CONFIG_ERROR = "CONFIG_001"
_SECTIONS = ("vector_store", "llm", "embedder", "reranker", "graph_store")
# To ignore a misspelling of one of these would put notes in the wrong place, or leave a guard off.
_DECISIVE_KEYS = ("path", "vector_store", "history_db_path", "project", "sandbox", "pii")
_SLIP_MIN_LIKENESS = 0.8


class Mem0ConfigWarning(UserWarning):
    """Part of a Mem0 configuration has no effect here."""


class MemoryConfig(SimpleNamespace):
    """Takes the keywords of Mem0's class of this name, and those of `Memory`."""


Config = Mapping[str, Any] | MemoryConfig


def is_config(value: object) -> bool:
    """Whether a first argument to `Memory` is a configuration, and not a path."""
    return isinstance(value, Mapping | SimpleNamespace) or hasattr(value, "model_dump")


def checked_config(config: object) -> dict[str, Any]:
    """Returns a configuration in any of its forms as a dict, without the keys that are None."""
    return as_dict(config, "the config")


def read_config(config: object, path: object = None) -> tuple[dict[str, Any], "Application"]:
    """Returns `Memory`'s arguments, and what is to be done once the store is open. `path` stands in for that key.

    It warns of the keys that have no effect, by name only: their values may be secrets.
    """
    from mnemule.node.memory.mem0_application import place  # Most openers have no configuration.
    from mnemule.node.memory.mem0_stores import VectorStore

    given = checked_config(config)
    sections = {name: as_dict(given[name], name) for name in _SECTIONS if name in given}
    unused = sorted(key if isinstance(key, str) else quoted(key) for key in given.keys() - {*OWN_KEYS, "version"})
    _refuse_slips(unused)
    vectors = None
    if section := sections.get("vector_store"):
        settings = as_dict(section.get("config", {}), "vector_store.config")
        vectors = VectorStore.of(section.get("provider"), settings)
    application = place(given.get("path", path), vectors, given.get("history_db_path"))
    if unused:
        # With no vector store of its own, the application had Mem0's default one, which any other may have used too.
        left_behind = VectorStore.of(None, {}).memories_file() if vectors is None else None
        _warn_of_unused_keys(unused, application.folder, left_behind)
    options = {key: given[key] for key in OWN_KEYS if key in given}
    return options | {"path": application.folder}, application


def check_keywords(given: Collection[str], call: Callable[..., object]) -> None:
    """Raises UsageError for keywords that a call doesn't have, unless they are known to leave its results the same.

    Mem0 passes over them all, and so answers a misspelt `run_id` with the notes of every run.
    """
    if unknown := [name for name in given if name not in IDLE_ARGUMENTS]:
        parameters = inspect.signature(call).parameters.values()
        known = [each.name for each in parameters if each.kind == each.KEYWORD_ONLY]
        raise UsageError(unknown_names(unknown, known, f"argument of {call.__name__}"))
    if given:
        warn(f"These arguments have no effect: {', '.join(given)}.")


def warn(message: str) -> None:
    """Issues a Mem0ConfigWarning at the line of the application that opened the store."""
    frames = (frame for frame, _ in traceback.walk_stack(inspect.currentframe()))
    ours = itertools.takewhile(lambda frame: frame.f_globals.get("__name__", "").startswith("mnemule."), frames)
    printable = message.encode(errors="backslashreplace").decode()
    warnings.warn(printable, Mem0ConfigWarning, stacklevel=1 + len(list(ours)))


def as_dict(value: object, what: str) -> dict[str, Any]:
    """Returns a dict, or an object of settings, as a dict without the keys that are None."""
    if hasattr(value, "model_dump"):  # Mem0's own classes. Dumping them would copy the clients that they may hold.
        value = {name: getattr(value, name) for name in getattr(value, "model_fields_set", ())}
    elif isinstance(value, SimpleNamespace):
        value = vars(value)
    if not isinstance(value, Mapping):
        raise ValidationError(f"{what} must be a dict, not {type(value).__name__}", CONFIG_ERROR)
    return {key: item for key, item in value.items() if item is not None}


def _refuse_slips(unused: list[str]) -> None:
    """Raises ValidationError for a key that looks like a misspelling of a decisive one."""
    from difflib import get_close_matches

    foreign = (key for key in unused if key not in (*_SECTIONS, *_DECISIVE_KEYS))
    slips = [key for key in foreign if get_close_matches(key.lower(), _DECISIVE_KEYS, cutoff=_SLIP_MIN_LIKENESS)]
    if slips:
        raise ValidationError(unknown_names(slips, _DECISIVE_KEYS, "key in the config"), CONFIG_ERROR)


def _warn_of_unused_keys(unused: list[str], folder: Path, left_behind: Path | None) -> None:
    message = (
        f"mnemule needs no LLM, embedding service or database, and uses none of these: {', '.join(unused)}. "
        f"Notes are kept in {folder}."
    )
    if left_behind:
        message += f" Mem0's default store is not imported unasked; import_from({str(left_behind)!r}) does that."
    warn(message)
