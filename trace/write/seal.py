"""Declaring that an edit's words have been screened. pyproject.toml lists the modules that may import this one."""

from mnemule.crdt.edits import Edit
from mnemule.trace.write.screened import Screened


def seal(edit: Edit) -> Screened:
    """Returns the edit as screened. The caller has screened its words, or took them from what has been."""
    return tuple.__new__(Screened, edit)
