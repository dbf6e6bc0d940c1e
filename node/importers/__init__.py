"""Readers for other systems' files, and the import that takes their records into the store.

It imports `search` and what lies below. Start with `importer.py`, then `formats.py`, which picks a file's reader.
Tables go from `headers.py` through `layouts.py` to `rows.py`, and pages of every format end in `passages.py`.
"""

from typing import TYPE_CHECKING

from mnemule.node.base.first_use import modules_on_first_use

__all__ = ["importer", "job"]

if TYPE_CHECKING:
    from mnemule.node.importers import importer, job
else:
    __getattr__ = modules_on_first_use(__name__, __all__)
