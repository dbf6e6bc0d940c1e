"""Reads the notes as a log: finds the entries about a thing, and follows its outages and its readings.

`logbook` is the way to the notes, `topics` says what to look for, and `subjects` finds it. It imports `language`.
"""

from typing import TYPE_CHECKING

from mnemule.node.base.first_use import modules_on_first_use

__all__ = ["logbook"]

if TYPE_CHECKING:
    from mnemule.node.answers.log import logbook
else:
    __getattr__ = modules_on_first_use(__name__, __all__)
