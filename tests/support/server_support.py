"""Servers for the tests: the real command in a subprocess, or the same application in this process."""

import re
import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import uvicorn
from fastapi.testclient import TestClient
from helpers import MNEMULE

from mnemule.node.server.app import create_app
from mnemule.node.server.keys import KeyFile
from mnemule.node.server.settings import Settings


@contextmanager
def serving(store, *options, before=()):
    """Gives the address of `mnemule serve`, on loopback. It has to stop cleanly, with no traceback on the way."""
    log = store.with_name(f"{store.name}-serve.log")
    command = [MNEMULE, "--store", store, *before, "serve", "--port", "0", *options]
    with log.open("w") as errors, subprocess.Popen(command, stderr=errors) as server:
        try:
            while not (found := re.search(r"REST at (\S+)\n", log.read_text())):
                try:
                    server.wait(0.05)
                except subprocess.TimeoutExpired:
                    continue
                raise AssertionError(log.read_text())
            yield found[1]
        finally:
            server.send_signal(signal.SIGINT)
            try:
                server.wait(60)
            finally:
                server.kill()
    assert server.returncode == 0
    assert "Traceback" not in log.read_text(), log.read_text()


@contextmanager
def serving_in_thread(memory, store):
    """Gives the address of the same application on loopback, without the cost of starting a process."""
    server = uvicorn.Server(uvicorn.Config(create_app(memory, KeyFile(store), Settings()), log_config=None, ws="none"))
    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor(1) as thread:
        running = thread.submit(server.run, [listener])
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
        running.result()


class Site:
    """`site.client("read", "alice")` calls the application with a new key of that kind."""

    def __init__(self, memory, store, clock=lambda: 0.0, **settings):
        self.memory, self.keys = memory, KeyFile(store)
        self.app = create_app(memory, self.keys, Settings(**settings), clock)

    def client(self, role="admin", user_id=None):
        key = role and self.keys.create(f"key {len(self.keys.read())}", role, user_id)
        return TestClient(self.app, "http://127.0.0.1:8888", headers={"X-API-Key": key} if key else {})


def ok(reply):
    assert reply.status_code == 200, reply.text
    return reply.json()
