"""The names that the manual shows, with what each takes. `uv run python tests/support/surface.py` pins them.

The pinned file has a line for each name: `NAME | PROMISE; PROMISE`. Only what a caller's code could break on is there.
"""

import inspect
import itertools
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import anyio
import click
from helpers import ROOT
from mcp import Client, StdioServerParameters
from python_reference import promised_parameters, public_methods, result_types

import mnemule
import mnemule.palace
from mnemule.node.cli.main import cli
from mnemule.node.plugins.gate import DeniedError, Gate
from mnemule.node.server.app import create_app
from mnemule.node.server.keys import KeyFile
from mnemule.node.server.settings import Settings

PINNED = ROOT / "tests" / "release" / "surface.txt"
EXISTS = "exists"
# The one kind of line that binds the caller, so it may go but not come.
REQUIRED = " is required"


class Promise(NamedTuple):
    owner: str
    text: str

    def __str__(self):
        return f"{self.owner} | {self.text}"


def pinned():
    lines = (line.partition(" | ") for line in PINNED.read_text("utf-8").splitlines())
    return {promise for owner, _, texts in lines for promise in promises(owner, filter(None, texts.split("; ")))}


def pin(surface):
    lines = []
    for owner, owned in itertools.groupby(sorted(surface), key=lambda promise: promise.owner):
        texts = "; ".join(promise.text for promise in owned if promise.text != EXISTS)
        lines.append(f"{owner} | {texts}\n" if texts else f"{owner}\n")
    PINNED.write_text("".join(lines), "utf-8")


def broken(old, new):
    """What would stop code that was written against `old`."""
    gone = {promise for promise in old - new if not promise.text.endswith(REQUIRED)}
    demands = {promise for promise in new - old if promise.text.endswith(REQUIRED)}
    demanded = {promise for promise in demands if Promise(promise.owner, EXISTS) in old}
    return sorted([*(f"gone: {promise}" for promise in gone), *(f"new: {promise}" for promise in demanded)])


def current():
    with tempfile.TemporaryDirectory() as folder:
        store = Path(folder, "store")
        return {*python_names(), *commands(cli, "mnemule"), *routes(store), *anyio.run(tools, store)}


def promises(owner, texts):
    return [Promise(owner, text) for text in (EXISTS, *texts)]


def python_names():
    for name in mnemule.__all__:
        yield from python_object(f"mnemule.{name}", getattr(mnemule, name))
    # `AsyncMemory` has a test of its own, which holds it to `Memory`.
    for name, method in public_methods().items():
        if name != "__init__":
            yield from python_object(f"mnemule.Memory.{name}", method)
    for name, shape in result_types().items():
        yield from promises(f"result {name}", (f"has {key}" for key in shape.__annotations__))
    yield from python_object("mnemule.palace.hamming_top_k", mnemule.palace.hamming_top_k)
    yield from python_object("mnemule.node.plugins.gate.DeniedError", DeniedError)
    for method in (Gate.open, Gate.read, Gate.run):
        yield from python_object(f"gate.{method.__name__}", method)


def python_object(name, value):
    if not inspect.isclass(value):
        return promises(name, parameters(value))
    if issubclass(value, Exception):
        return promises(name, (f"is a {base.__name__}" for base in value.__mro__[1:] if base not in Exception.__mro__))
    return promises(name, parameters(value.__init__) if value is mnemule.Memory else ())


def parameters(function):
    for position, each in enumerate(promised_parameters(function), 1):
        if each.kind == each.VAR_KEYWORD:
            continue
        yield f"takes {each.name}"
        if each.kind != each.KEYWORD_ONLY:
            yield f"{each.name} is argument {position}"
        if each.default is each.empty:
            yield each.name + REQUIRED
        elif isinstance(each.default, str | int | float):
            yield f"{each.name} defaults to {each.default!r}"


def commands(command, path):
    yield from promises(path, (text for place in range(len(command.params)) for text in flag(command, place)))
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            if not (child := command.get_command(context, name)).hidden:
                yield from commands(child, f"{path} {name}")


def flag(command, place):
    given = command.params[place]
    if isinstance(given, click.Argument):
        names = [f"argument {sum(isinstance(each, click.Argument) for each in command.params[: place + 1])}"]
    else:
        names = sorted([*given.opts, *given.secondary_opts], key=len, reverse=True)
    is_switch = isinstance(given, click.Option) and given.is_flag
    yield from (f"takes {name}{' alone' if is_switch else ''}" for name in names)
    yield from (f"{names[0]} may be {choice}" for choice in getattr(given.type, "choices", ()))
    if given.multiple or given.nargs == -1:
        yield f"{names[0]} may be repeated"
    if given.required:
        yield names[0] + REQUIRED
    if isinstance(given.default, str | int | float) and not is_switch:
        yield f"{names[0]} defaults to {given.default!r}"


def routes(store):
    with mnemule.Memory(store) as memory:
        api = create_app(memory, KeyFile(store), Settings()).openapi()
    for path, operations in api["paths"].items():
        for method, operation in operations.items():
            yield from promises(f"{method.upper()} {path}", route_fields(operation, api["components"]["schemas"]))


def route_fields(operation, schemas):
    for each in operation.get("parameters", ()):
        if each["in"] != "path":  # The route's own name shows those.
            yield from field(f"{each['in']} {each['name']}", each["schema"], each.get("required"))
    for media in operation.get("requestBody", {}).get("content", {}).values():
        for schema in media["schema"].get("anyOf", [media["schema"]]):
            yield from fields(schemas[schema["$ref"].split("/")[-1]] if "$ref" in schema else schema)


async def tools(store):
    command = str(Path(sys.executable).with_name("mnemule"))
    server = StdioServerParameters(command=command, args=["--store", str(store), "mcp", "--tools", "all"])
    async with Client(server, read_timeout_seconds=120) as client:
        listed = (await client.list_tools()).tools
    return [promise for tool in listed for promise in promises(f"tool {tool.name}", fields(tool.input_schema))]


def fields(schema):
    for name, each in schema.get("properties", {}).items():
        yield from field(name, each, name in schema.get("required", ()))


def field(name, schema, required):
    yield f"takes {name}"
    for option in schema.get("anyOf", [schema]):
        yield from (f"{name} may be {each}" for each in option.get("enum", ()))
    if required:
        yield name + REQUIRED
    if schema.get("default") is not None:
        yield f"{name} defaults to {schema['default']!r}"


if __name__ == "__main__":
    pin(current())
