"""Checks an LMDB file before LMDB is let loose on it: quickly at each open, and in full for `verify`."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from mnemule.crdt.errors import DamagedError, PartialCopyError
from mnemule.trace.db.pages import DATA_FILE, META_PAGES, PageFile
from mnemule.trace.db.survey import Survey

# A larger file is checked once after each boot, and again when another program has changed it.
ALWAYS_CHECKED_MAX_BYTES = 4 * 1024 * 1024
_CHECKED_FILE = "checked"
_BOOT_ID_FILE = Path("/proc/sys/kernel/random/boot_id")
_REMEDY = "run `mnemule verify --repair`"


class StructureError(DamagedError):
    """The file's own structure is damaged, so that none of it can be read until it has been salvaged."""

    def __init__(self, generation: Path, problem: object) -> None:
        super().__init__(f"the store in {generation.parent} is damaged: {problem}; {_REMEDY}")
        self.problem = str(problem)


def check_start(generation: Path) -> None:
    """Raises unless the file is there and both its meta pages are sound. LMDB takes an empty file for a new one."""
    data = generation / DATA_FILE
    if not data.is_file():
        raise _cut_short(generation, "is missing")
    with PageFile(generation) as file:
        if file.size_bytes < META_PAGES * file.page_bytes:
            raise _cut_short(generation, "is cut short")
        if len(file.commits()) < META_PAGES:
            raise StructureError(generation, "its database has a bad meta page")


def check_trees(generation: Path, may_remember: bool) -> None:
    """Raises if a page in use is bad. Hold a read transaction meanwhile, so that writers reuse none of them."""
    try:
        _survey(generation, may_remember)
    except DamagedError:
        # Another process may have been in the middle of a commit, which a second look rules out.
        _survey(generation, may_remember)


def full_problems(generation: Path) -> list[str]:
    """Returns every fault that the LMDB package's own checker finds. Hold a read transaction meanwhile."""
    from lmdb import verify

    problems_in: Callable[[str], list[str]] = verify.verify
    try:
        return problems_in(str(generation)) and problems_in(str(generation))  # Twice, as in `check_trees`.
    except (verify.VerifyError, OSError) as error:
        return [str(error)]


def note_own_commit(generation: Path) -> None:
    """Keeps a commit of ours from looking like another program's change."""
    with suppress(OSError):
        os.utime(generation / _CHECKED_FILE)


def _survey(generation: Path, may_remember: bool) -> None:
    with PageFile(generation) as file:
        commits = file.commits()
        if not commits:
            raise StructureError(generation, "its database has a bad meta page")
        # LMDB never writes free pages at the end, so a short file may yet be whole.
        is_short = file.page_count <= commits[-1].last_page or file.size_bytes % file.page_bytes != 0
        is_large = file.size_bytes > ALWAYS_CHECKED_MAX_BYTES
        if is_large and not is_short and _was_checked(generation):
            return
        bad_pages = Survey(file, commits[-1], thorough=is_short).bad_pages
    if bad_pages and is_short:
        raise _cut_short(generation, "is cut short")
    if bad_pages:
        raise StructureError(generation, f"its database has bad pages, such as page {bad_pages[0]}")
    if is_large and may_remember:
        with suppress(OSError):
            (generation / _CHECKED_FILE).write_bytes(_this_file_and_boot(generation))


def _was_checked(generation: Path) -> bool:
    mark = generation / _CHECKED_FILE
    try:
        is_unchanged = mark.stat().st_mtime_ns >= (generation / DATA_FILE).stat().st_mtime_ns
        return is_unchanged and mark.read_bytes() == _this_file_and_boot(generation)
    except OSError:
        return False


def _this_file_and_boot(generation: Path) -> bytes:
    boot = _BOOT_ID_FILE.read_bytes() if _BOOT_ID_FILE.exists() else b""
    return b"%d %s" % ((generation / DATA_FILE).stat().st_ino, boot)


def _cut_short(generation: Path, what: str) -> PartialCopyError:
    return PartialCopyError(generation.parent, f"{generation.name}/{DATA_FILE} {what}")
