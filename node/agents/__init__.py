"""Coding assistants: setting up their clients, and the hooks that they run.

It imports `access` and what lies below. Start with `hooks.py`.
"""

from typing import TYPE_CHECKING

from mnemule.node.base.first_use import modules_on_first_use

# Each serves one kind of event, and a hook's process gets only one event.
__all__ = ["capture", "reminders", "working_state"]

if TYPE_CHECKING:
    from mnemule.node.agents import capture, reminders, working_state
else:
    __getattr__ = modules_on_first_use(__name__, __all__)
