"""The web application: the routes and the console, inside the guard."""

import time
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI
from starlette.middleware.cors import CORSMiddleware
from starlette.responses import Response
from starlette.routing import Route

from mnemule import Memory
from mnemule.node.base.extras import has_extra
from mnemule.node.daemon.board import Board
from mnemule.node.server import (
    answer_routes,
    errors,
    fact_routes,
    fleet_routes,
    held_routes,
    mem0_routes,
    node_routes,
    note_routes,
    sync_routes,
)
from mnemule.node.server.guard import Guard
from mnemule.node.server.keys import KeyFile
from mnemule.node.server.mcp_route import McpEndpoint
from mnemule.node.server.replies import Metrics, Observer
from mnemule.node.server.requests import HAS_MORE_HEADER
from mnemule.node.server.settings import Settings

HAS_MCP = has_extra("mcp")
# Not left to `mimetypes`, which on Windows may call a script plain text.
_MEDIA_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}


def create_app(
    memory: Memory,
    keys: KeyFile,
    settings: Settings,
    clock: Callable[[], float] = time.monotonic,
    board: Board | None = None,
) -> FastAPI:
    """Returns the application. `board` is that of the daemon in this process, if there is one."""
    app = FastAPI(
        title="mnemule",
        version=version("mnemule"),
        summary="Long-term memory for AI agents. The routes of Mem0's self-hosted server, and more.",
        # FastAPI's pages for browsing the API would load from a CDN.
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
    )
    for kind in errors.HANDLED:
        app.add_exception_handler(kind, errors.reply_to)
    for module in (
        mem0_routes,
        note_routes,
        fact_routes,
        answer_routes,
        held_routes,
        node_routes,
        sync_routes,
        fleet_routes,
    ):
        app.include_router(module.router)
    if HAS_MCP:
        app.router.routes.append(Route("/mcp", McpEndpoint(settings), methods=["POST"]))
    console = _console_routes()
    app.router.routes.extend(console)
    app.state.metrics = Metrics(memory)
    app.state.board = board

    # Innermost first. A browser's preflight carries no key, so it is answered outside the guard.
    public_paths = {"/health", "/openapi.json", *(route.path for route in console)}
    app.add_middleware(Guard, memory=memory, keys=keys, settings=settings, public_paths=public_paths, clock=clock)
    if settings.allowed_origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=settings.allowed_origins,
            allow_methods=["*"],
            allow_headers=["*"],
            expose_headers=[HAS_MORE_HEADER],
        )
    app.add_middleware(Observer, metrics=app.state.metrics)
    return app


def _console_routes() -> list[Route]:
    files = (file for file in Path(__file__).with_name("console").iterdir() if file.suffix in _MEDIA_TYPES)
    return [_file_route("/" if file.name == "index.html" else f"/console/{file.name}", file) for file in files]


def _file_route(path: str, file: Path) -> Route:
    return Route(path, lambda _: Response(file.read_bytes(), media_type=_MEDIA_TYPES[file.suffix]))
