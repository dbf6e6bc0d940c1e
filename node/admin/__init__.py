"""Looking after one store: status, repair, backups, retention and exports.

It imports `fleet` and what lies below the areas. Each module is one call of `Memory`; start with `status.py`.
"""

from typing import TYPE_CHECKING

from mnemule.node.base.first_use import modules_on_first_use

__all__ = ["backups", "export", "export_choice", "repair", "reset", "retention", "status"]

if TYPE_CHECKING:
    from mnemule.node.admin import backups, export, export_choice, repair, reset, retention, status
else:
    __getattr__ = modules_on_first_use(__name__, __all__)
