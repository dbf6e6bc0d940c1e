"""MCP over streamable HTTP, behind the same guard and keys as the rest."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from starlette.concurrency import run_in_threadpool
from starlette.types import Receive, Scope, Send

from mnemule.node.access.rights import Caller
from mnemule.node.server.settings import Settings

if TYPE_CHECKING:
    from mcp.server import Server

    from mnemule.node.mcp.server import Request


class McpEndpoint:
    """Answers `/mcp`. The SDK takes 25 MB and a second to import, so that waits for the first call."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._server: Server[Any] | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._server = self._server or await run_in_threadpool(self._build_server)
        from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

        # With no sessions, each call is judged by the key on its own request, and none outlives a revocation.
        manager = StreamableHTTPSessionManager(
            self._server, stateless=True, json_response=True, max_request_body_size=self._settings.body_max_bytes
        )
        async with manager.run():
            await manager.handle_request(scope, receive, send)

    def _build_server(self) -> "Server[Any]":
        from mnemule.node.mcp.server import build_server

        return build_server(_caller, self._settings.tool_sets)


def _caller(request: "Request") -> Caller:
    assert request.request is not None
    caller: Caller = request.request.state.caller
    # Each key has a sandbox of its own.
    return replace(caller, agent_id=request.request.state.key.agent_id) if caller.sandboxed else caller
