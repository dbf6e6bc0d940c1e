"""Noticing sheets that have outlived an erasure or a reset.

The first release knows nothing of the catalogue, and so leaves it as it is. An old `index/` may also have been copied
beside a newer log. Every opener asks, so this reads no sheet and imports none of their code.
"""

from pathlib import Path

from mnemule.crdt.ops import Kind
from mnemule.node.core.index_source import TraceSource
from mnemule.palace.segments.folder import has_segments, purged_until
from mnemule.trace.views.note_views import Views

# The folders of the two shelves, within that of the index.
ALL_NOTES = "catalogue"
EVENTFUL_NOTES = "eventful"


def has_leftovers(index: Path, views: Views) -> bool:
    """Whether a shelf has sheets, and no mark of a purge since this log's last erasure."""
    folders = filter(has_segments, (index / ALL_NOTES, index / EVENTFUL_NOTES))
    return any(purged_until(folder, TraceSource(views)) < end_of_erasures(views) for folder in folders)


def end_of_erasures(views: Views) -> int:
    """Returns the position after the last erasure or drop. It is at least 1, since a reset erases an earlier log."""
    return max(views.last_of_kind(kind) or 0 for kind in (Kind.ERASE, Kind.DROP)) + 1
