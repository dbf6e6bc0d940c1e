"""The open node, the screen that every write passes, and the shapes in which notes come out.

A `Node` joins a `Device` (folder, keys, clock, plugins) and an `OpenLog` (store, index, caches) to one opener's
`Policy`. This package imports only the leaves. Start with `node.py`, then `screen.py`.
"""

from typing import TYPE_CHECKING

from mnemule.node.base.first_use import modules_on_first_use

# A search needs none of these.
__all__ = ["audit_trail", "contagion", "enrolment", "project_folders"]

if TYPE_CHECKING:
    from mnemule.node.core import audit_trail, contagion, enrolment, project_folders
else:
    __getattr__ = modules_on_first_use(__name__, __all__)
