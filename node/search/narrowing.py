"""Keeping a search from reading every hit when its filter admits few notes or none."""

import itertools
from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

from mnemule.node.base.arguments import SCOPE_FIELDS
from mnemule.node.base.filters import Selection
from mnemule.node.core.node import Node
from mnemule.palace.query.hit import Hit
from mnemule.trace.views.note_views import Views

# So many hits are passed on as they are. Most searches end sooner, and so never need the catalogue. One of these hits
# may also bring up a note that holds in its place, though the filter admits only that one.
UNNARROWED_HITS = 200


def narrowed(
    node: Node,
    views: Views,
    selection: Selection,
    hits: Iterator[Hit],
    hits_among: Callable[[NDArray[np.uint32]], Iterator[Hit]],
    notes_in_sight: int,
) -> Iterator[Hit]:
    """Yields the first hits, and after those only the ones that the selection may admit."""
    given = set()
    for hit in itertools.islice(hits, UNNARROWED_HITS):
        given.add(hit.key)
        yield hit
    if len(given) < UNNARROWED_HITS:
        return
    asks_only_for_a_scope = any(selection.scope) and selection.keys.issubset(SCOPE_FIELDS)
    if asks_only_for_a_scope or not node.log.catalogue.is_worth_making(views, notes_in_sight):
        yield from hits
        return
    keys = node.log.catalogue.notes(views).live().perhaps_selected(selection).keys()
    if len(keys):
        yield from (hit for hit in hits_among(keys) if hit.key not in given)
