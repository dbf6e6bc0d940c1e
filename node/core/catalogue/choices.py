"""Choosing among the catalogue's notes as `Sight` and a scope would, and counting and ordering them."""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from mnemule.crdt.sight import Sight
from mnemule.node.base.arguments import SCOPE_FIELDS
from mnemule.node.base.filters import Selection
from mnemule.node.base.windows import Order, Window
from mnemule.node.core.catalogue.entries import CIRCLE_ID, Mark
from mnemule.node.core.catalogue.sheets import Columns, Keys, Sheet
from mnemule.node.core.catalogue.shelf import Part
from mnemule.node.core.catalogue.sieve import Sieve
from mnemule.palace.kernels.arrays import Mask, Rows
from mnemule.palace.source import Scope
from mnemule.trace.views.note_views import Views

FIRST_BATCH_NOTES = 128

# The columns to sort by, the chief one first. `~column` sorts from the highest down.
Ranking = Callable[[Columns], list[NDArray[Any]]]


class Notes:
    """A set of notes in the catalogue. Each method that narrows it returns a new one."""

    def __init__(self, parts: list[Part]) -> None:
        self._parts = parts

    @classmethod
    def in_view(cls, views: Views, parts: list[Part]) -> "Notes":
        """Returns those of a shelf's notes that are in the circle that is being read."""
        circle = views.log.circle if views.log.seating else None
        return cls(parts).with_text(CIRCLE_ID, circle.hex()) if circle else cls(parts)

    def where(self, choose: Callable[[Sheet], Mask]) -> "Notes":
        narrowed = (Part(sheet, rows & choose(sheet)) for sheet, rows in self._parts)
        return Notes([part for part in narrowed if part.rows.any()])

    def marked(self, marks: Mark) -> "Notes":
        """Returns those that have any of the marks."""
        return self.where(lambda sheet: sheet.marked(marks))

    def unmarked(self, marks: Mark) -> "Notes":
        """Returns those that have none of the marks."""
        return self.where(lambda sheet: ~sheet.marked(marks))

    def live(self) -> "Notes":
        return self.marked(Mark.LIVE)

    def deleted(self) -> "Notes":
        """Returns those that someone has deleted, and not those that were folded into another."""
        return self.unmarked(Mark.LIVE | Mark.FOLDED)

    def held_by(self, guard: Literal["quarantine", "sandbox"]) -> "Notes":
        """Returns the live ones that this guard holds back."""
        return self.live().marked(Mark.QUARANTINED if guard == "quarantine" else Mark.SANDBOXED)

    def with_text(self, name: str, text: str | None) -> "Notes":
        """Returns those in which one of a note's own fields is this text. None matches anything."""
        return self if text is None else self.where(lambda sheet: sheet.with_text(name, text))

    def in_scope(self, scope: Scope) -> "Notes":
        notes = self
        for name, wanted in zip(SCOPE_FIELDS, scope, strict=True):
            notes = notes.with_text(name, wanted)
        return notes

    def reached_by(self, sight: Sight) -> "Notes":
        return self.with_text("project", sight.project)

    def allowed_by(self, sight: Sight) -> "Notes":
        notes = self.reached_by(sight).unmarked(Mark.QUARANTINED)
        if agent_id := sight.agent_id:
            notes = notes.where(lambda sheet: ~sheet.marked(Mark.SANDBOXED) | sheet.with_text("agent_id", agent_id))
        else:
            notes = notes.unmarked(Mark.SANDBOXED)
        if home := sight.home_project:
            notes = notes.where(lambda sheet: ~sheet.with_field(("project",)) | sheet.with_text("project", home))
        return notes if sight.sees_deleted else notes.live()

    def admitted_by(self, sight: Sight) -> "Notes":
        today = sight.today or 0
        return self.where(lambda sheet: sheet.marked(Mark.LIVE) & (sheet.columns.last_day >= today)).allowed_by(sight)

    def said_within(self, window: Window) -> "Notes":
        notes = self
        if (since_ms := window.since_ms) is not None:
            notes = notes.where(lambda sheet: sheet.columns.said_ms >= since_ms)
        if (until_ms := window.until_ms) is not None:
            notes = notes.where(lambda sheet: sheet.columns.said_ms <= until_ms)
        return notes

    def perhaps_selected(self, selection: Selection) -> "Notes":
        """Returns all that the selection admits, and perhaps others. The caller asks it about each."""
        notes = self.in_scope(selection.scope)
        if selection.is_unfiltered:
            return notes
        return notes.where(lambda sheet: Sieve(sheet).verdict(selection.condition).maybe)

    def are_surely_selected(self, selection: Selection) -> bool:
        """Whether the selection's filter is sure to admit every one of them."""
        return all(Sieve(sheet).verdict(selection.condition).surely[rows].all() for sheet, rows in self._parts)

    def count(self) -> int:
        return sum(int(np.count_nonzero(rows)) for _, rows in self._parts)

    def count_repeats(self) -> int:
        """Returns how many imports have made one of them once more."""
        return sum(int(sheet.columns.repeats[rows].sum()) for sheet, rows in self._parts)

    def count_by_user(self) -> Counter[str | None]:
        """Returns the count for each user, and under None that of the notes that have none."""
        counts = Counter[str | None]()
        for sheet, rows in self._parts:
            counts.update(sheet.values.of_field(("user_id",)).counts(rows))
        if without_user := self.count() - counts.total():
            counts[None] = without_user
        return counts

    def keys(self) -> Keys:
        return np.concatenate([np.empty(0, np.uint32), *(sheet.columns.key[rows] for sheet, rows in self._parts)])

    def last_hidden_first(self) -> Iterator[int]:
        """Yields their keys by when each deletion arrived here, or by when each hold was written."""
        return self._keys_by(lambda columns: [~columns.hidden_at, ~columns.id_start])

    def last_written_first(self) -> Iterator[int]:
        return self._keys_by(lambda columns: [~columns.stamp, columns.id_start])

    def in_order_of_time(self, order: Order) -> Iterator[int]:
        """Yields their keys by when they were said, and those of one moment as they were written."""
        if order == "newest":
            return self._keys_by(lambda columns: [~columns.said_ms, ~columns.stamp, ~columns.id_start])
        return self._keys_by(lambda columns: [columns.said_ms, columns.stamp, columns.id_start])

    def _keys_by(self, ranking: Ranking) -> Iterator[int]:
        """Yields their keys in this order. It sorts only a few times as many as are taken."""
        keys = self.keys()
        by_part = [[column[rows] for column in ranking(sheet.columns)] for sheet, rows in self._parts]
        # The key settles ties, so that each batch goes on where the last one stopped.
        ranks = [*(np.concatenate(parts) for parts in zip(*by_part, strict=True)), keys]
        given, wanted = 0, FIRST_BATCH_NOTES
        while given < len(keys):
            yield from keys[_lowest(ranks, wanted)[given:]].tolist()
            given, wanted = wanted, 8 * wanted


def _lowest(ranks: list[NDArray[Any]], count: int) -> Rows:
    """Returns the first `count` rows in the order of these columns, of which the last has no ties."""
    chief, *others = ranks
    chosen = np.arange(len(chief))
    if len(chief) > count:
        bound = np.partition(chief, count - 1)[count - 1]
        below, tied = np.flatnonzero(chief < bound), np.flatnonzero(chief == bound)
        if len(below) + len(tied) > count:
            tied = tied[_lowest([column[tied] for column in others], count - len(below))]
        chosen = np.concatenate([below, tied])
    return chosen[np.lexsort([column[chosen] for column in reversed(ranks)])]
