"""Telling the user of the files that a page or a chat links to, and that the import leaves out."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from urllib.parse import unquote

from mnemule.node.base.wording import counted
from mnemule.node.importers.drafts import Skip

NAMED_MAX_ITEMS = 20
_ADDRESS = re.compile(r"(?!file:)[a-z][a-z0-9+.-]+:|//|www\.", re.IGNORECASE)
_FILE_NAME = re.compile(r".+\.[a-z][a-z0-9]{1,4}", re.IGNORECASE)


def left_out(targets: Iterable[str], imported: Collection[str] = ()) -> Iterator[Skip]:
    """Yields one entry for all the linked files that are not among the `imported` names, which are in lower case."""
    paths = (unquote(target.partition("#")[0]).strip() for target in targets if not _ADDRESS.match(target))
    names = dict.fromkeys(re.split(r"[/\\]", path)[-1] for path in paths)
    missing = [name for name in names if _FILE_NAME.fullmatch(name) and not _is_imported(name.lower(), imported)]
    if missing:
        files = counted(len(missing), "file")
        yield Skip(f"left out {files} that it links to: {first_few(missing)}", is_a_gap=False)


def first_few(names: Sequence[str]) -> str:
    """Returns a list for a message, cut short if it is long."""
    listed = ", ".join(f"{name:.100}" for name in names[:NAMED_MAX_ITEMS])
    return f"{listed} and more" if len(names) > NAMED_MAX_ITEMS else listed


def _is_imported(name: str, imported: Collection[str]) -> bool:
    return name in imported or f"{name}.md" in imported
