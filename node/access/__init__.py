"""What a caller of the REST routes or the MCP tools may see and do.

It imports `memory` and what lies below. Start with `rights.py`.
"""
