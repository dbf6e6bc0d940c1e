"""Working memory for agents: episodes, causal links, scratchpads and projects. All of them are kept as notes.

It imports `search` and what lies below. Start with `episodes.py` and `trials.py`, which write, and then `advice.py`.
`consolidation.py` turns episodes into links and facts.
"""

from typing import TYPE_CHECKING

from mnemule.node.base.first_use import modules_on_first_use

__all__ = ["advice", "consolidation", "episodes", "projects", "scratchpad", "trials"]

if TYPE_CHECKING:
    from mnemule.node.experience import advice, consolidation, episodes, projects, scratchpad, trials
else:
    __getattr__ = modules_on_first_use(__name__, __all__)
