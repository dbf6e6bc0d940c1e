"""Each way into a store, in one shape: `calls()` names what it offers, with each call's parameters; `ask` makes one."""

import inspect
import json
from contextlib import contextmanager

import click
from click.testing import CliRunner
from fastapi.testclient import TestClient
from mcp import Client

from mnemule import AsyncMemory, Memory, MnemuleError
from mnemule.node.access.rights import Caller
from mnemule.node.cli.main import cli
from mnemule.node.mcp.extra_tools import SETS
from mnemule.node.mcp.server import build_server
from mnemule.node.server.app import create_app
from mnemule.node.server.keys import KeyFile
from mnemule.node.server.settings import Settings


class Refused(str):
    """An error's message. It can leak as well as an answer can."""


def written_to(arguments):
    path = arguments.get("path") or arguments.get("file")
    return path.read_text() if path and path.exists() else ""


class Python:
    tied = False

    def __init__(self, memory, portal=None):
        self.memory, self.portal = memory, portal

    def calls(self):
        names = (name for name in dir(type(self.memory)) if not name.startswith("_"))
        return {name: set(inspect.signature(getattr(Memory, name)).parameters) for name in names}

    def ask(self, name, arguments):
        shown_to_model = []
        if name == "enrich":
            arguments = arguments | {"reader": lambda *note: shown_to_model.append(note) or []}
        try:
            answer = getattr(self.memory, name)(**arguments)
            if isinstance(self.memory, AsyncMemory):
                answer = self.portal.call(lambda: answer)
        except MnemuleError as error:
            return Refused(error)
        return f"{answer!r} {shown_to_model} {written_to(arguments)}"


class CommandLine:
    tied = False

    def __init__(self, store):
        self.store, self.commands = store, dict(self._commands(cli, ""))

    def _commands(self, group, prefix):
        context = click.Context(group)
        for name in group.list_commands(context):
            command = group.get_command(context, name)
            is_group = isinstance(command, click.Group)
            yield from self._commands(command, f"{name} ") if is_group else [(prefix + name, command)]

    def calls(self):
        return {name: {parameter.name for parameter in command.params} for name, command in self.commands.items()}

    def ask(self, name, arguments):
        line = ["--store", self.store, *name.split()]
        for parameter in self.commands[name].params:
            if (value := arguments.get(parameter.name)) is not None:
                line += [parameter.opts[0]] if isinstance(parameter, click.Option) else []
                line += [] if value is True else [value]
        event = json.dumps({"hook_event_name": "SessionStart", "cwd": "/nowhere/winch"})
        done = CliRunner().invoke(
            cli, list(map(str, line)), input=event, env={"COLUMNS": "1000"}, catch_exceptions=False
        )
        return Refused(done.output) if done.exit_code else done.output + written_to(arguments)


class Mcp:
    def __init__(self, client, portal):
        self.client, self.portal = client, portal

    @classmethod
    @contextmanager
    def connected(cls, memory, user_id, portal):
        caller = Caller(memory, "admin", user_id)
        with portal.wrap_async_context_manager(Client(build_server(lambda _: caller, list(SETS)))) as client:
            front = cls(client, portal)
            front.tied = user_id is not None
            yield front

    def calls(self):
        return {
            tool.name: set(tool.input_schema["properties"]) for tool in self.portal.call(self.client.list_tools).tools
        }

    def ask(self, name, arguments):
        result = self.portal.call(self.client.call_tool, name, arguments)
        return (Refused if result.is_error else str)(result.model_dump_json())


class Rest:
    def __init__(self, memory, store, user_id):
        keys, self.tied = KeyFile(store), user_id is not None
        self.app = create_app(memory, keys, Settings(rate_max_per_minute=10**6), lambda: 0.0)
        key = keys.create(f"key {len(keys.read())}", "admin", user_id)
        self.client = TestClient(self.app, "http://127.0.0.1", headers={"X-API-Key": key})

    def calls(self):
        document, calls = self.app.openapi(), {}
        for path, methods in document["paths"].items():
            for method, route in methods.items():
                body = route.get("requestBody", {}).get("content", {}).get("application/json", {}).get("schema", {})
                fields = document["components"]["schemas"].get(body.get("$ref", "").split("/")[-1], {})
                parameters = (parameter["name"] for parameter in route.get("parameters", ()))
                calls[f"{method.upper()} {path}"] = {*parameters, *fields.get("properties", ())}
        return calls

    def ask(self, name, arguments):
        method, path = name.split()
        rest = {key: value for key, value in arguments.items() if f"{{{key}}}" not in path}
        reply = self.client.request(method, path.format(**arguments), **{"params" if method == "GET" else "json": rest})
        return reply.text if reply.is_success else Refused(reply.text)
