"""What a plugin may be allowed: to read one file or folder, or to run one command line."""

import os
import re
import shlex
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from mnemule.crdt.errors import UsageError
from mnemule.node.base.home import as_path

_SYSTEM_FOLDERS = ("/boot", "/dev", "/etc", "/private/etc", "/proc", "/run/secrets", "/sys")
# These patterns are compiled when a grant is judged, which most processes never do.
_SECRET_NAME = (
    r"(?i)\.(ssh|gnupg|aws|azure|kube|docker|netrc|pgpass|npmrc|pypirc|git-credentials|password-store|mozilla|env(\..*)?)"
    r"|.*_history|gcloud|keyrings|keychains|rclone\.conf|keys|api-keys\.json|id_(rsa|dsa|ecdsa|ed25519).*"
    r"|(credentials|secrets?)(\..*)?|.*\.(key|pem|p12|pfx|kdbx)"
)
# Programs that run other programs, change who you are, reach the network or destroy data.
_SENSITIVE_PROGRAM = (
    r"(?i)((ba|da|z|k|c|tc|fi|a)?sh|busybox|pwsh|python|pypy|perl|ruby|node(js)?|php|lua|[gmn]?awk|sed|make|git"
    r"|env|xargs|find|nohup|nice|timeout|setsid|sudo|su|doas|pkexec|chroot|docker|podman|systemctl|crontab"
    r"|curl|wget|nc|ncat|netcat|socat|ssh|scp|sftp|ftp|telnet|rsync|rclone|pip|uv|npm|npx|apt(-get)?"
    r"|rm|dd|shred|mkfs|mount|chmod|chown|mnemule)([\d.].*)?"
)


class Grant(NamedTuple):
    action: Literal["read", "run"]
    path: str  # With every link resolved, so one that is pointed elsewhere later carries no grant along.
    words: tuple[str, ...] = ()  # A command's name and arguments. One file can be many programs, by its name.

    def __str__(self) -> str:
        return f"read {self.path}" if self.action == "read" else f"run {shlex.join((self.path, *self.words[1:]))}"

    def is_sensitive(self, store: Path) -> bool:
        path = Path(self.path)
        if self.action == "run":
            return any(re.fullmatch(_SENSITIVE_PROGRAM, name) for name in (path.name, self.words[0]))
        guarded = any(path.is_relative_to(folder) for folder in (str(store), *_SYSTEM_FOLDERS))
        return guarded or any(re.fullmatch(_SECRET_NAME, part) for part in path.parts)

    def covers(self, wanted: "Grant", store: Path) -> bool:
        """Returns whether this grant allows `wanted`. A folder's covers no hidden or sensitive file below it."""
        if self == wanted:
            return True
        path = Path(wanted.path)
        if (self.action, wanted.action) != ("read", "read") or not path.is_relative_to(self.path):
            return False
        hidden = any(part.startswith(".") for part in path.relative_to(self.path).parts)
        return not hidden and not wanted.is_sensitive(store)


def to_read(path: object) -> Grant:
    return Grant("read", str(as_path(path, "what to read")))


def to_run(command: object) -> Grant:
    if isinstance(command, str | bytes) or not isinstance(command, Sequence) or not command:
        raise UsageError("a command is a list of a program and its arguments; no shell reads it")
    words = [os.fspath(word) if isinstance(word, os.PathLike) else word for word in command]
    if not all(isinstance(word, str) and "\0" not in word for word in words):
        raise UsageError("each word of a command must be text, with no NUL")
    program = shutil.which(words[0])
    path = str(as_path(program, "the program")) if program else words[0]
    return Grant("run", path, (Path(words[0]).name, *words[1:]))


def check_grantable(grant: Grant, store: Path, sensitive: bool) -> None:
    path = Path(grant.path)
    if any("*" in word for word in (grant.path, *grant.words)):
        raise UsageError(f"a grant is exact, and takes no wildcard: {grant}")
    if not (path.is_absolute() and os.access(path, os.X_OK if grant.action == "run" else os.F_OK)):
        raise UsageError(f"there is no {'program' if grant.action == 'run' else 'file or folder'} {grant.path}")
    if grant.is_sensitive(store) and path.is_dir():
        raise UsageError(f"{grant.path} is a sensitive folder; grant its files one by one, with --sensitive")
    if grant.is_sensitive(store) and not sensitive:
        raise UsageError(f"{grant.path} is sensitive; add --sensitive if you mean it")
