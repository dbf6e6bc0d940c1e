"""The files in a folder or an archive that are not notes: programs' own files, backups and conflict copies."""

import re
from collections.abc import Collection
from pathlib import PurePosixPath

_UNWANTED_FOLDER = re.compile(
    r"(?:.*/)?(?:\.(?!mem0$|claude$|\.$)[^/]+|__MACOSX|__pycache__|node_modules|tool-results|subagents"
    r"|logseq/(?:bak|version-files)|\$RECYCLE\.BIN|System Volume Information|lost\+found|@eaDir|#recycle|#snapshot)"
)
# What lies beside the notes in an export or a store, and is not worth a message.
_UNWANTED_FILE = re.compile(
    r"\..*|.*\.(png|jpe?g|gif|webp|svg|heic|bmp|wav|mp[34]|m4a|mov|opus|ogg|aac|tgs|webm|3gp|faiss|mdb|meta\.json)"
    r"|agent-[0-9a-f]+\.jsonl|(data_level0|header|length|link_lists)\.bin|index_metadata\.pickle"
    r"|file[-_][0-9a-z]{20,}.*|(message_feedback|model_comparisons|shared_conversations|integration_logs)\.json"
    r"|~\$.*|#.*#|.*(~|\.bak|\.tmp|\.swp|\.orig|\.wbk|\.xlk|\.edn)|thumbs\.db|desktop\.ini|custom\.css",
    re.IGNORECASE,
)
_BACKUP_FOLDER = re.compile(r"[_~]?(?:backups?|bak|trash|sicherung|sauvegardes?)(?:[ _-]*[\d_-]+)?", re.IGNORECASE)
# What Syncthing, Dropbox, Nextcloud, Obsidian Sync and their kin add to the name of the version that lost.
_CONFLICT_MARK = re.compile(
    r"\.sync-conflict-[\w-]+| ?\([^()]*(?:conflict|konflikt|conflit)[^()]*\)| ?\[conflict(?:ed)?(?: \d+)?\]"
    r"|[_.-]conflict(?:ed)?(?:[-_. ]?\d[\d_T-]*)?(?=\.\w+$)|[._ -](?:backup|bak)(?:[-_. ]?\d[\d_T-]*)?(?=\.\w+$)"
    r"|^(?:Backup of|AutoRecovery save of) ",
    re.IGNORECASE,
)
_TIME_IN_NAME = re.compile(r"[ _.~(-]*\d{4}-?\d\d-?\d\d[\d_T .-]*\)?(?=\.\w+$)")


def is_unwanted_folder(path: str) -> bool:
    return bool(_UNWANTED_FOLDER.fullmatch(path))


def is_unwanted_file(name: str) -> bool:
    return bool(_UNWANTED_FILE.fullmatch(name))


def older_copies(names: Collection[str]) -> dict[str, str]:
    """Returns why each backup or conflict copy is left out. One whose original is not there is all that is left."""
    paths = {name: PurePosixPath(name) for name in names}
    backups = {name for name, path in paths.items() if any(map(_BACKUP_FOLDER.fullmatch, path.parts[:-1]))}
    current = {path.name: name for name, path in paths.items() if name not in backups}
    reasons = {}
    for name, path in paths.items():
        original = str(path.parent / _CONFLICT_MARK.sub("", path.name))
        if original != name and original in paths:
            reasons[name] = f"it is a conflict copy or backup of {original}; import it by itself if you want it"
        elif name in backups and (
            original := current.get(path.name) or current.get(_TIME_IN_NAME.sub("", path.name), "")
        ):
            reasons[name] = f"it is a backup of {original}; import it by itself if you want it"
    return reasons
