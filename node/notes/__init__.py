"""Changes to notes: adding, updating, deleting, erasing, importing and holding them.

A change is screened, read for facts, and then written in one transaction. This package imports `facts` and what lies
below. Start with `changes.py`.
"""

from typing import TYPE_CHECKING

from mnemule.node.base.first_use import modules_on_first_use

__all__ = ["census", "changes", "erasure", "held", "listing"]

if TYPE_CHECKING:
    from mnemule.node.notes import census, changes, erasure, held, listing
else:
    __getattr__ = modules_on_first_use(__name__, __all__)
