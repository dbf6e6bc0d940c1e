"""The MCP server and its tools, a thin front over `Memory`.

It imports `access` and what lies below. Start with `tool.py`, then `core_tools.py`.
"""
