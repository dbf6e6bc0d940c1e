"""Naming the project that a folder belongs to, so that two clones agree. It reads git's files and runs nothing."""

import os
import re
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from blake3 import blake3

GIT_FILE_MAX_BYTES = 1024 * 1024
# At four bytes each, a name stays within the limit on a label.
PATH_NAME_MAX_CHARACTERS = 250

_WINDOWS_PROGRAM_FOLDERS = ("LOCALAPPDATA", "PROGRAMFILES", "SYSTEMROOT")
_URL = re.compile(r"(?:[a-z][\w+.-]*::)?(?P<scheme>[a-z][\w+.-]*)://(?P<rest>.*)", re.IGNORECASE)
# Two letters at least, or C:\code would be a host.
_SCP = re.compile(r"(?:[^/]*@)?(?P<host>[\w.-]{2,}|\[[\w:.]+\]):(?P<path>.*)")
_HOST = re.compile(r"(?P<host>[\w.-]+|\[[\w:.]+\])(?::\d*)?(?P<path>/.*|)")
_SECTION = re.compile(r'\s*\[\s*([\w.-]+)(?:\s+"((?:[^"\\]|\\.)*)")?\s*\](.*)')
_SETTING = re.compile(r'\s*([\w-]+)\s*=((?:"(?:[^"\\]|\\.)*"|[^"#;])*)')
# How a remote's name or a folder's path starts. A name such as "acme/sales" was chosen, and has no short form.
_DETECTED = re.compile(r"(?:~|[A-Za-z]:|[\w-]+(?:\.[\w-]+)+)?/")
# Forges that spell one repository in two ways, by protocol.
_ALIASES = (
    (re.compile(r"^(?:ssh|altssh|www)\.(?=(?:github\.com|gitlab\.com|bitbucket\.org)/)"), ""),
    (re.compile(r"^ssh\.dev\.azure\.com/v3/"), "dev.azure.com/"),
    (re.compile(r"^(dev\.azure\.com/.*)/_git/"), r"\1/"),
    (re.compile(r"^([^/]+)/scm/(?=[^/]+/[^/]+$)"), r"\1/"),
)


class Detected(NamedTuple):
    name: str
    root: Path | None  # The folder whose path the name is. None if the name is a remote's.


def detect_project(folder: Path) -> str:
    """Returns its repository's remote, as `host/owner/name`; else the repository's path; else the folder's."""
    return detect(folder).name


def detect(folder: Path) -> Detected:
    try:
        folder = folder.resolve()
    except (OSError, RuntimeError, ValueError):
        folder = folder.absolute()
    home = _home()
    for place in (folder, *folder.parents):
        # A home folder that is kept in git, for its dot-files, is not the project of all that lies in it.
        if (place == folder or place != home) and (git := _git_folder(place)):
            return _of_repository(git, place)
    return _by_path(folder)


def is_short_for(short: str, project: str) -> bool:
    """Whether a name is the end of a detected one, as "winch" and "field/winch" are of "example.org/field/winch"."""
    return bool(_DETECTED.match(project)) and project.casefold().endswith(f"/{short.casefold()}")


def is_workplace(folder: Path) -> bool:
    """Whether a program that starts in this folder is at work on something of the user's.

    A desktop app starts its programs in the home folder or above it, or on Windows where it is installed.
    """
    folder = folder.resolve()
    installed = (Path(os.environ[name]) for name in _WINDOWS_PROGRAM_FOLDERS if os.environ.get(name))
    return not _home().is_relative_to(folder) and not any(map(folder.is_relative_to, installed))


def _home() -> Path:
    return Path(os.path.realpath(os.path.expanduser("~")))  # noqa: PTH111 - Path's raises for a user with no home


def _of_repository(git: Path, place: Path) -> Detected:
    url = _remote(_read(git / "config")).strip()
    if name := project_of_remote(url):
        return Detected(_printable(name), None)
    root = _repository_root(git, place)
    if url and "\0" not in url and not _is_hosted(url):
        # A clone of a folder goes by that folder's path, as the folder itself does.
        source = _without_suffix(url.removeprefix("file://").replace("\\", "/"))
        return _by_path(Path(os.path.realpath(root / source)))
    return _by_path(root)


def _by_path(root: Path) -> Detected:
    """Names a folder by its path, from `~` where it can, so that the same folder on another machine agrees."""
    home = _home()
    is_at_home = root.is_relative_to(home) and home != home.parent
    name = _printable((Path("~") / root.relative_to(home) if is_at_home else root).as_posix())
    if len(name) > PATH_NAME_MAX_CHARACTERS:
        name = f"{blake3(name.encode()).hexdigest(8)}…{name[-PATH_NAME_MAX_CHARACTERS // 2 :]}"
    return Detected(name, root)


def _is_hosted(url: str) -> bool:
    spelled = _URL.fullmatch(url)
    return spelled["scheme"].lower() != "file" if spelled else bool(_SCP.fullmatch(url))


def project_of_remote(url: str) -> str:
    """Returns `host/owner/name`, or nothing for a remote that is a folder.

    It is the same for ssh and https, and never has a user name, a password, a port or a query.
    """
    url = url.strip()
    if not _is_hosted(url):
        return ""
    if spelled := _URL.fullmatch(url):
        # After the last @, since a password may hold any character.
        remote = _HOST.fullmatch(re.split("[?#]", spelled["rest"].rpartition("@")[2])[0])
    else:
        remote = _SCP.fullmatch(url)
    if not remote:
        return ""
    name = f"{remote['host']}/{_without_suffix(unquote(remote['path']).removeprefix('~/')).lstrip('/')}".lower()
    for pattern, replacement in _ALIASES:
        name = pattern.sub(replacement, name)
    return name.rstrip("/")


def _without_suffix(path: str) -> str:
    return path.rstrip("/").removesuffix(".git").rstrip("/")


def _git_folder(place: Path) -> Path | None:
    """Returns the folder with git's settings. A worktree shares its main clone's, and a submodule has its own."""
    git = place / ".git"
    if (pointer := _read(git)).startswith("gitdir:"):
        git = place / pointer.removeprefix("gitdir:").strip()
    if not _read(git / "HEAD"):
        return None
    return (git / _read(git / "commondir").strip()).resolve()


def _repository_root(git: Path, place: Path) -> Path:
    if git.name == ".git":
        return git.parent
    return git.with_suffix("") if git.suffix == ".git" else place


def _remote(config: str) -> str:
    """Returns the URL of `origin`, or else of the first remote."""
    urls: dict[str, str] = {}
    remote = None
    for line in config.splitlines():
        if section := _SECTION.match(line):
            remote = section[2] if section[1].lower() == "remote" else None
            line = section[3]
        if remote is not None and (setting := _SETTING.match(line)) and setting[1].lower() == "url":
            urls.setdefault(remote, re.sub(r'\\(.)|"', r"\1", setting[2].strip()))
    return urls.get("origin") or next(iter(urls.values()), "")


def _read(path: Path) -> str:
    """Returns the start of a file as text, or "" if it is no file or can't be read."""
    try:
        if not path.is_file():
            return ""
        with path.open("rb") as file:
            return file.read(GIT_FILE_MAX_BYTES).decode("utf-8-sig", "replace")
    except (OSError, ValueError):
        return ""


def _printable(name: str) -> str:
    return "".join(letter if letter.isprintable() else "_" for letter in name).strip()
