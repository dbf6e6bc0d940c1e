"""Coding assistants: setting up their clients, and the hooks that they run.

It imports `access` and what lies below. Start with `hooks.py`.
"""
