"""MCP over streamable HTTP, behind the same guard and keys as the rest."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace

from fastapi import FastAPI
from mcp.server.streamable_http_manager import StreamableHTTPASGIApp, StreamableHTTPSessionManager
from starlette.routing import Route

from mnemule.node.access.rights import Caller
from mnemule.node.mcp.server import Request, build_server
from mnemule.node.server.settings import Settings


def add_mcp(app: FastAPI, settings: Settings) -> None:
    # With no sessions, each call is judged by the key on its own request, and none outlives a revocation.
    manager = StreamableHTTPSessionManager(
        build_server(_caller, settings.tool_sets),
        stateless=True,
        json_response=True,
        max_request_body_size=settings.body_max_bytes,
    )

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        async with manager.run():
            yield

    app.router.lifespan_context = lifespan
    app.router.routes.append(Route("/mcp", StreamableHTTPASGIApp(manager), methods=["POST"]))


def _caller(request: Request) -> Caller:
    assert request.request is not None
    caller: Caller = request.request.state.caller
    # Each key has a sandbox of its own.
    return replace(caller, agent_id=request.request.state.key.agent_id) if caller.sandboxed else caller
