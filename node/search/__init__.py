"""Turns a query into ranked hits, and hits into a context for a prompt.

`query` parses the text once, the palace ranks the notes, and `planner` finds the facts that answer it. `hits` fuses the
two: start there. It imports `notes` and what lies below.
"""

from typing import TYPE_CHECKING

from mnemule.node.base.first_use import modules_on_first_use

__all__ = ["context", "hits"]

if TYPE_CHECKING:
    from mnemule.node.search import context, hits
else:
    __getattr__ = modules_on_first_use(__name__, __all__)
