"""An MCP bundle (`.mcpb`), which Claude Desktop installs with a click.

It holds mnemule's own code and names its dependencies. The client fetches those, and Python, with uv, so one bundle
serves every platform.
"""

import io
import json
import re
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from importlib.metadata import metadata, requires
from pathlib import Path
from typing import Any

import mnemule
from mnemule.spool.files import LocalFiles, publish

# In a checkout, the package's folder also holds tests, docs and environments.
_PACKAGES = ("crdt", "node", "palace", "spool", "trace", "transport")
_ENTRY_POINT = "server.py"
_SERVER = '"""Starts mnemule from this folder."""\n\nfrom mnemule.node.cli.main import main\n\nmain()\n'
_OF_AN_EXTRA = re.compile(r""";\s*extra == ["'](?P<extra>[\w-]+)["']$""")


def write_bundle(path: Path, arguments: Sequence[str], store: Path | None) -> None:
    """Writes a bundle whose server runs `mnemule` with these arguments, and by default on this store."""
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as bundle:
        for name, content in _files(arguments, store):
            # With no date in it, the same code gives the same bundle.
            entry = zipfile.ZipInfo(name)
            entry.external_attr = 0o644 << 16
            bundle.writestr(entry, content, zipfile.ZIP_DEFLATED)
    publish(LocalFiles(), path, [archive.getvalue()], 0o644)


def _files(arguments: Sequence[str], store: Path | None) -> Iterator[tuple[str, str | bytes]]:
    about = {field: metadata("mnemule")[field] for field in ("Version", "Summary", "Requires-Python")}
    yield "manifest.json", json.dumps(_manifest(about, arguments, store), indent=2)
    yield "pyproject.toml", _project(about)
    yield _ENTRY_POINT, _SERVER
    # The server reads its own version from here.
    yield (
        f"mnemule-{about['Version']}.dist-info/METADATA",
        f"Metadata-Version: 2.1\nName: mnemule\nVersion: {about['Version']}\n",
    )
    root = Path(mnemule.__file__).parent
    for file in sorted([root / "__init__.py", *(file for name in _PACKAGES for file in (root / name).rglob("*"))]):
        inside = file.relative_to(root)
        if file.is_file() and not any(part == "__pycache__" or part.startswith(".") for part in inside.parts):
            yield f"mnemule/{inside.as_posix()}", file.read_bytes()


def _manifest(about: Mapping[str, str], arguments: Sequence[str], store: Path | None) -> dict[str, Any]:
    return {
        "manifest_version": "0.4",
        "name": "mnemule",
        "version": about["Version"],
        "description": about["Summary"],
        "author": {"name": "The mnemule project"},
        "license": "Apache-2.0",
        "server": {
            "type": "uv",
            "entry_point": _ENTRY_POINT,
            "mcp_config": {
                "command": "uv",
                "args": ["run", "--directory", "${__dirname}", _ENTRY_POINT, *arguments],
                "env": {"MNEMULE_HOME": "${user_config.store}"},
            },
        },
        "tools_generated": True,
        "user_config": {
            "store": {
                "type": "directory",
                "title": "Store",
                "description": "The folder that holds the notes. Leave it empty for the one that `mnemule` uses.",
                # Without a default, the client would pass the placeholder on as the folder's name.
                "default": str(store or ""),
            }
        },
        "compatibility": {"runtimes": {"python": about["Requires-Python"]}},
    }


def _project(about: Mapping[str, str]) -> str:
    """Returns a pyproject.toml with mnemule's dependencies and those of its `mcp` extra."""
    dependencies = []
    for requirement in requires("mnemule") or ():
        marker = _OF_AN_EXTRA.search(requirement)
        if marker is None or marker["extra"] == "mcp":
            dependencies.append(_OF_AN_EXTRA.sub("", requirement))
    fields = {
        "name": "mnemule-bundle",
        "version": about["Version"],
        "requires-python": about["Requires-Python"],
        "dependencies": dependencies,
    }
    return "[project]\n" + "".join(f"{name} = {json.dumps(value)}\n" for name, value in fields.items())
