import json
import shutil
import subprocess
import sys
import sysconfig
import tomllib

import anyio
import pytest
from carrier_support import SEARCH_PATH, require
from helpers import cli, texts
from mcp import Client, StdioServerParameters
from mcp_support import call

from mnemule import Memory


def test_the_bundle_is_valid_and_serves_from_its_own_files(node, tmp_path):
    require("mcpb")
    node("a")
    mcpb, bundle, folder = shutil.which("mcpb", path=SEARCH_PATH), tmp_path / "mnemule.mcpb", tmp_path / "unpacked"
    cli("setup", "claude-desktop", "--bundle", bundle, "--user", "u")
    for arguments in (["unpack", bundle, folder], ["validate", folder / "manifest.json"]):
        subprocess.run([mcpb, *arguments], check=True, capture_output=True)
    manifest = json.loads((folder / "manifest.json").read_text())
    assert manifest["user_config"]["store"]["default"] == ""
    dependencies = " ".join(tomllib.loads((folder / "pyproject.toml").read_text())["project"]["dependencies"])
    assert [name in dependencies for name in ("lmdb", "mcp", "fastapi", "langgraph")] == [True, True, False, False]

    # In place of uv, this Python runs it. With -S it has the dependencies, but no way to the checkout.
    config = manifest["server"]["mcp_config"]
    assert [config["command"], *config["args"][:3]] == ["uv", "run", "--directory", "${__dirname}"]
    settings = {
        name: value.replace("${user_config.store}", str(tmp_path / "a")) for name, value in config["env"].items()
    }
    settings["PYTHONPATH"] = sysconfig.get_path("purelib")
    server = StdioServerParameters(command=sys.executable, args=["-S", *config["args"][3:]], env=settings, cwd=folder)

    async def remember():
        async with Client(server, read_timeout_seconds=120) as client:
            await call(client, "remember", text="Pump 3 is in bay 2.")

    anyio.run(remember)
    with Memory(tmp_path / "a") as memory:
        assert texts(memory) == ["Pump 3 is in bay 2."]
        assert (len(memory.facts(user_id="u")), memory.projects(user_id="u")) == (1, [])


@pytest.mark.parametrize(("client", "name"), [("cursor", "a.mcpb"), ("claude-desktop", "a.zip")])
def test_a_bundle_that_no_client_would_open_is_refused(tmp_path, client, name):
    cli("setup", client, "--bundle", tmp_path / name, code=2)
    assert list(tmp_path.iterdir()) == []
