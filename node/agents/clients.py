"""Where each MCP client keeps its configuration, and what goes into it."""

import os
import platform
import re
import shlex
import stat
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import platformdirs
from filelock import FileLock

from mnemule import StorageError, UsageError
from mnemule.node.agents import jsonc
from mnemule.node.agents.hooks import END_EVENTS, PROMPT_EVENT, START_EVENT
from mnemule.spool.files import LocalFiles, publish

NAMES = ("claude-code", "claude-desktop", "cursor", "vscode")
HOOK_TIMEOUT_S = 10
_OUR_HOOK = re.compile(r"""(?:^|[/\\'"])mnemule(?:\.exe)?['"]? (?:'?--store'? .+ )?'?hook'?(?: '?--user'? .+)?$""")


class Launch(NamedTuple):
    """How a client starts mnemule. Paths are absolute, since a desktop app lacks the shell's environment."""

    program: Path
    store: Path | None  # None leaves it to the environment.
    user_id: str | None
    tool_sets: Sequence[str]
    read_only: bool
    agent_id: str | None
    policy: Mapping[str, Any]  # The options that come before a command.
    no_project: bool = False

    def arguments(self, command: str) -> list[str]:
        """Returns the arguments that run a command on the store."""
        before = [f"--{name}" if value is True else f"--{name}={value}" for name, value in self.policy.items() if value]
        store = [] if self.store is None else ["--store", str(self.store)]
        return [*store, *before, command, *(["--user", self.user_id] if self.user_id else [])]

    def server_arguments(self) -> list[str]:
        arguments = self.arguments("mcp") + [word for name in self.tool_sets for word in ("--tools", name)]
        arguments += ["--agent", self.agent_id] if self.agent_id else []
        arguments += ["--no-project"] if self.no_project else []
        return arguments + ["--read-only"] * self.read_only


class Change(NamedTuple):
    path: Path
    edit: Callable[[str], str]


def program() -> Path:
    started = Path(sys.argv[0]).absolute()
    return started.with_suffix(".exe") if os.name == "nt" else started


def _usual_file(client: str) -> Path:
    applications = Path(platformdirs.user_config_dir(roaming=True))
    return {
        "claude-code": Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home()) / ".claude.json",
        "claude-desktop": _claude_desktop_folder(applications) / "claude_desktop_config.json",
        "cursor": Path.home() / ".cursor" / "mcp.json",
        "vscode": applications / "Code" / "User" / "mcp.json",
    }[client]


def _claude_desktop_folder(applications: Path) -> Path:
    """Returns where Claude Desktop reads its settings. Windows gives the Store build a folder of its own."""
    packaged = platformdirs.user_data_path().glob("Packages/Claude_*/LocalCache/Roaming/Claude")
    return min(packaged, default=applications / "Claude")


def server_change(client: str, launch: Launch, path: Path | None) -> Change:
    path = path or _usual_file(client)
    # VS Code's own files are called mcp.json. Those that it shares with other clients use their spelling.
    entry = ("servers" if client == "vscode" and path.name == "mcp.json" else "mcpServers", "mnemule")
    fields: dict[str, Any] = {} if client == "claude-desktop" else {"type": "stdio"}
    fields |= {"command": str(launch.program), "args": launch.server_arguments()}

    def edit(text: str) -> str:
        if _at(jsonc.load(text), *entry, "url"):
            raise UsageError("it already has a server called mnemule, reached by URL; rename or remove that one")
        # Field by field, so that what the user added to the entry stays.
        for name, value in fields.items():
            text = jsonc.put(text, (*entry, name), value)
        return text

    return Change(path, edit)


def hooks_change(launch: Launch, path: Path | None) -> Change:
    fields = _hook_fields([launch.program.as_posix(), *launch.arguments("hook")])
    events = [START_EVENT, PROMPT_EVENT, *(() if launch.read_only else END_EVENTS)]

    def edit(text: str) -> str:
        for event in events:
            text = _with_hook(text, event, fields)
        return text

    folder = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")
    return Change(path or folder / "settings.json", edit)


def _hook_fields(words: list[str]) -> dict[str, str]:
    """Returns the fields of a hook that say what to run."""
    if platform.system() != "Windows":
        return {"command": shlex.join(words)}
    # Left to itself, Claude Code picks Git Bash or PowerShell, and no quoted command suits both.
    quoted = ("'" + re.sub("['‘’]", r"\g<0>\g<0>", word) + "'" for word in words)
    return {"command": f"& {' '.join(quoted)}", "shell": "powershell"}


def _with_hook(text: str, event: str, fields: dict[str, str]) -> str:
    """Returns the settings with our hook for the event: updated if it is there, else added."""
    groups = _items(_at(jsonc.load(text), "hooks", event))
    for group_number, group in enumerate(groups):
        for number, hook in enumerate(_items(_at(group, "hooks"))):
            command = str(_at(hook, "command"))
            if command == fields["command"] or _OUR_HOOK.search(command):
                for name, value in fields.items():
                    text = jsonc.put(text, ("hooks", event, group_number, "hooks", number, name), value)
                return text
    hook = {"type": "command", **fields, "timeout": HOOK_TIMEOUT_S}
    # Stop comes after every reply: the session should not even wait for Python to start.
    background = {"async": True} if event == "Stop" else {}
    return jsonc.put(text, ("hooks", event, len(groups)), {"hooks": [hook | background]})


def _at(value: Any, *names: str) -> Any:
    for name in names:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def _items(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def apply(changes: Sequence[Change]) -> list[tuple[Path, bool]]:
    """Edits the files, and returns each with whether it changed. If one can't be understood, none is written."""
    for change in changes:
        _edited(change)
    # Two set-ups at once would share a temporary file. The lock is kept out of the client's folder.
    with FileLock(platformdirs.user_cache_path("mnemule", ensure_exists=True) / "setup.lock"):
        return [(change.path, _write(change)) for change in changes]


def _write(change: Change) -> bool:
    old, new = _edited(change)
    if new == old:
        return False
    target = change.path.resolve()  # A link into a dotfiles repository stays a link.
    target.parent.mkdir(parents=True, exist_ok=True)
    mode = stat.S_IMODE(target.stat().st_mode) if target.exists() else 0o600
    publish(LocalFiles(), target, [new], mode)
    target.chmod(mode)  # The umask may have taken some of it away.
    return True


def _edited(change: Change) -> tuple[bytes, bytes]:
    old = change.path.read_bytes() if change.path.exists() else b""
    try:
        return old, change.edit(old.decode()).encode()
    except (UnicodeDecodeError, UsageError) as error:
        reason = error if isinstance(error, UsageError) else "it is not UTF-8 text"
        raise StorageError(
            f"nothing was changed. Can't merge into {change.path}: {reason}. "
            "Mend it, or leave out --write and paste the configuration in"
        ) from None
