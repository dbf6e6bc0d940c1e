"""Telling the user of the files that a page or a chat links to, and that the import leaves out."""

import re
from collections.abc import Iterable, Iterator
from urllib.parse import unquote

from mnemule.node.base.wording import counted
from mnemule.node.importers.drafts import Skip
from mnemule.node.importers.job import Job

NAMED_MAX_FILES = 20
_ADDRESS = re.compile(r"(?!file:)[a-z][a-z0-9+.-]+:|//|www\.", re.IGNORECASE)
_FILE_NAME = re.compile(r".+\.[a-z][a-z0-9]{1,4}", re.IGNORECASE)


def left_out(targets: Iterable[str], job: Job) -> Iterator[Skip]:
    """Yields one entry for all the linked files that are not part of this import, such as photos and missing files."""
    paths = (unquote(target.partition("#")[0]).strip() for target in targets if not _ADDRESS.match(target))
    names = dict.fromkeys(re.split(r"[/\\]", path)[-1] for path in paths)
    missing = [name for name in names if _FILE_NAME.fullmatch(name) and not _is_imported(name.lower(), job)]
    if missing:
        listed = ", ".join(f"{name:.100}" for name in missing[:NAMED_MAX_FILES])
        more = " and more" if len(missing) > NAMED_MAX_FILES else ""
        yield Skip(f"left out {counted(len(missing), 'file')} that it links to: {listed}{more}", is_a_gap=False)


def _is_imported(name: str, job: Job) -> bool:
    return name in job.file_names or f"{name}.md" in job.file_names
