"""Sites that run the recipes of docs/sync.md, and the real servers that they run them against."""

import os
import re
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import NamedTuple

import pytest
from helpers import MNEMULE, ROOT
from loopback_proxy import reserved_port

from mnemule.transport import envelope
from mnemule.transport.keys import FleetKey, Keyring

SEARCH_PATH = os.pathsep.join([str(Path(MNEMULE).parent), str(ROOT / ".tools" / "bin"), os.environ["PATH"]])
DEADLINE_S = 120


def recipes(title):
    manual = (ROOT / "docs" / "sync.md").read_text()
    section = manual.split(f"\n## {title}\n")[1].split("\n## ")[0]
    return re.findall(r"```sh\n(.*?)```", section, re.DOTALL)


def bare_environment(home):
    """Nothing of the user's reaches the programs: no settings, proxies or credentials."""
    return {"PATH": SEARCH_PATH, "HOME": str(home), "GIT_CONFIG_NOSYSTEM": "1"}


@cache
def _is_usable(program):
    path = shutil.which(program, path=SEARCH_PATH)
    if path and program == "rclone":
        return b"--auth-key" in subprocess.run([path, "serve", "s3", "--help"], capture_output=True).stdout
    return bool(path)


def require(program):
    if not _is_usable(program):
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up(f"{program} is missing or too old; .ci/install-carriers installs it")


class Site:
    def __init__(self, memory, **variables):
        status = memory.status()
        self.memory = memory
        self.name = status["name"]
        self.folder = Path(f"{status['path']}-site")
        self.folder.mkdir()
        self.hub = self.folder / "hub"
        self.variables = {"NAME": self.name, "MNEMULE_HOME": status["path"], **variables}

    def run(self, script, succeeds=True):
        done = subprocess.run(
            ["sh", "-euc", script],
            cwd=self.folder,
            env=bare_environment(self.folder) | self.variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=DEADLINE_S,
        )
        assert (done.returncode == 0) == succeeds, done.stderr
        return done

    def sync_locally(self):
        return self.memory.sync(inbox=self.hub, outbox=self.hub / self.name)


def envelopes(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*.mne")}


def reveals(folder, memory, word):
    """Whether someone with the fleet key can read the word in this folder."""
    keyring = Keyring(FleetKey.parse(memory.fleet_key()))
    sealed = (path.read_bytes() for path in folder.rglob("*.mne"))
    return any(word.encode() in envelope.unseal(envelope.read_header(data, keyring), data)[1] for data in sealed)


@contextmanager
def _serving(command, home):
    """Yields the port, which stands for PORT in the command."""
    log = home / "server.log"
    with reserved_port() as port, log.open("w") as output:
        words = [re.sub(r"PORT$", str(port), str(word)) for word in command]
        server = subprocess.Popen(
            words, env=bare_environment(home), stdin=subprocess.DEVNULL, stdout=output, stderr=output
        )
        try:
            deadline = time.monotonic() + DEADLINE_S
            while not _answers(port):
                assert server.poll() is None, log.read_text()
                assert time.monotonic() < deadline, log.read_text()
                time.sleep(0.05)
            yield port
        finally:
            server.kill()
            server.wait()


def _answers(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def rsync_server(home, folder):
    """Serves `folder` as the module "hub". Yields the port."""
    require("rsync")
    settings = home / "rsyncd.conf"
    owner = "uid = 0\ngid = 0\n" if os.getuid() == 0 else ""
    settings.write_text(
        f"use chroot = no\nreverse lookup = no\nlog file = {home}/rsyncd.log\n{owner}"
        f"[hub]\npath = {folder}\nread only = no\n"
    )
    command = ["rsync", "--daemon", "--no-detach", "--address=127.0.0.1", "--port=PORT", f"--config={settings}"]
    with _serving(command, home) as port:
        yield port


class Hub(NamedTuple):
    variables: dict[str, str]
    start: str  # For the first site only.
    join: str
    round: str
    contents: object  # Returns a folder with what the server has now.

    def sites(self, *memories):
        sites = [Site(memory, **self.variables) for memory in memories]
        sites[0].run(self.start)
        for site in sites:
            site.run(self.join)
        return sites

    def rounds(self, *sites):
        for site in sites:
            site.run(self.round)


@contextmanager
def rsync_hub(home):
    folder = home / "server"
    folder.mkdir()
    with rsync_server(home, folder) as port:
        yield Hub({"HUB": f"rsync://127.0.0.1:{port}/hub"}, "", "", *recipes("rsync hub"), lambda: folder)


@contextmanager
def git_hub(home):
    require("git")

    def git(*words):
        done = subprocess.run(["git", *words], env=bare_environment(home), check=True, capture_output=True, text=True)
        return done.stdout.strip()

    def contents():
        shutil.rmtree(home / "checkout", ignore_errors=True)
        git("clone", "-b", "main", home / "hub.git", home / "checkout")
        return home / "checkout"

    git("init", "--bare", home / "hub.git")
    # Not `git daemon`, which would be a child that outlives the kill.
    daemon = [f"{git('--exec-path')}/git-daemon", "--listen=127.0.0.1", "--port=PORT", f"--base-path={home}"]
    with _serving([*daemon, "--reuseaddr", "--export-all", "--enable=receive-pack"], home) as port:
        yield Hub({"HUB": f"git://127.0.0.1:{port}/hub.git"}, *recipes("git"), contents)


@contextmanager
def s3_hub(home):
    require("rclone")
    folder = home / "server"
    folder.mkdir()
    command = ["rclone", "serve", "s3", "--addr", "127.0.0.1:PORT", "--auth-key", "test,made-up", folder]
    with _serving(command, home) as port:
        variables = {"ENDPOINT": f"http://127.0.0.1:{port}", "ACCESS_KEY": "test", "SECRET_KEY": "made-up"}
        yield Hub({"HUB": "fleet:memory", **variables}, "", *recipes("S3 bucket"), lambda: folder / "memory")
