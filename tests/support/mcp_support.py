"""The SDK's own client, on `mnemule mcp` in a subprocess."""

import json
from contextlib import asynccontextmanager

from helpers import MNEMULE
from mcp import Client, StdioServerParameters


@asynccontextmanager
async def connected(store, *options, mode="auto", before=(), folder="/"):
    server = StdioServerParameters(command=MNEMULE, args=["--store", str(store), *before, "mcp", *options], cwd=folder)
    async with Client(server, mode=mode, read_timeout_seconds=120) as client:
        yield client


async def call(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content
    if result.structured_content is None:
        return result.content[0].text
    assert json.loads(result.content[0].text) == result.structured_content
    return result.structured_content


async def found(client, tool, **arguments):
    return [note["memory"] for note in (await call(client, tool, **arguments))["results"]]


async def refusal(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert result.is_error
    return result.content[0].text
