"""The optional dependencies, and what to say when one is missing."""

from importlib.util import find_spec

import click

_MODULES = {"langgraph": ("langgraph",), "mcp": ("mcp",), "server": ("fastapi", "uvicorn", "prometheus_client")}


def has_extra(extra: str) -> bool:
    return all(map(find_spec, _MODULES[extra]))


def how_to_install(extra: str) -> str:
    """Returns the commands that install an extra. They go by path, since the name could be anyone's on an index."""
    return f"In mnemule's source folder, run pip install '.[{extra}]' or uv tool install '.[{extra}]'"


def require_extra(extra: str) -> None:
    if not has_extra(extra):
        raise click.ClickException(f"this command needs the `{extra}` extra. {how_to_install(extra)}")
