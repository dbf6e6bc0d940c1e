"""Spares a command that ends within a moment the work that pays off only in a process that lasts.

These settings are the whole process's, so only the command line makes them, and never the library.
"""

import atexit
import gc
import os

# The commands that hooks and scripts run all day.
SHORT_COMMANDS = frozenset(
    {"add", "search", "list", "show", "update", "ask", "context", "facts", "about", "status", "sync", "hook"}
    | {"record", "learn", "feedback", "advise", "scratchpad"}
)
# Imports and the language packs make about this many objects, and hardly any garbage.
OBJECTS_BETWEEN_COLLECTIONS = 200_000


def prepare(command: str | None) -> None:
    """Sets up the process for this command. Call it before NumPy is imported."""
    # At its exit Python searches all objects for cycles several times, only to free memory that is about to go anyway.
    atexit.register(gc.freeze)
    if command in SHORT_COMMANDS:
        gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
        # Otherwise NumPy starts a thread for each core, and they spin for longer than the command takes.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
