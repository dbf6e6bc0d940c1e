"""The server behind `mnemule serve`: REST, MCP over HTTP and the web console, a thin front over `Memory`.

It imports `mcp`, `access` and what lies below. Start with `app.py`, then `guard.py`.
"""
