"""Answers questions from the notes with no LLM, counts notes, reports faults, and composes the context for a prompt.

`answers`, `counts`, `faults` and `briefing` each serve one call of `Memory`: start with the first. They rest on
`inquiry`, that on `log`, and that on `language`. It imports `search` and what lies below.
"""

from typing import TYPE_CHECKING

from mnemule.node.base.first_use import modules_on_first_use

__all__ = ["answers", "briefing", "counts", "faults", "log", "zones"]

if TYPE_CHECKING:
    from mnemule.node.answers import answers, briefing, counts, faults, log, zones
else:
    __getattr__ = modules_on_first_use(__name__, __all__)
