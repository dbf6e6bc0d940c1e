"""Telling a table's rows of totals from its entries."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Mapping

from mnemule.node.importers import vocabulary
from mnemule.node.importers.cells import is_figure
from mnemule.node.importers.layouts import Layout
from mnemule.node.importers.vocabulary import words_of_name

_TOTAL_ALONE = re.compile(rf"(?:{vocabulary.any_of('cells.totals')}|sub-? ?totals?\b.*) ?:?", re.IGNORECASE)
_TOTAL_WORDS = vocabulary.words("cells.totals")
_WITH_EXPONENT = re.compile(r"-?\d+(?:[.,]\d+)?[eE][-+]?\d+")
_LABEL_MAX_WORDS = 5
_SUMMED_MIN_ROWS = 2
_ROUNDING = 0.011  # Each cell may be shown with two decimals, and so may their sum.


class Totals:
    """Follows a table row by row, with the sums of its columns.

    "Total" alone marks a row of totals. "Total stock" does so only if it adds up, since "Total chlorine" is a reading.
    """

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._table = _Sums()
        self._section = _Sums()  # Since the last row of totals.
        self._words_above: set[str] = set()

    def take(self, cells: Mapping[str, str]) -> bool:
        """Takes the next row, and returns whether it is one of totals."""
        amounts = {name: self._amount(name, cell) for name, cell in cells.items() if is_figure(cell)}
        label, *others = [cell for name, cell in cells.items() if cell and name not in amounts] or [""]
        words = set(words_of_name(label[:100]))
        if self._is_dated(cells, label):
            is_total = False
        elif _TOTAL_ALONE.fullmatch(label):
            is_total = not any(char.isalpha() for cell in others for char in cell)
        else:
            adds_up = self._table.are_in(amounts) or self._section.are_in(amounts)
            is_total = adds_up and self._names_a_total(words)
        if is_total:
            self._section = _Sums()
        else:
            self._table.add(amounts)
            self._section.add(amounts)
            self._words_above = words
        return is_total

    def _names_a_total(self, words: set[str]) -> bool:
        # Under "Free chlorine" and "Combined chlorine", their total is one more reading.
        is_like_the_row_above = not self._words_above.isdisjoint(words - _TOTAL_WORDS)
        return len(words) <= _LABEL_MAX_WORDS and not words.isdisjoint(_TOTAL_WORDS) and not is_like_the_row_above

    def _is_dated(self, cells: Mapping[str, str], label: str) -> bool:
        return cells.get(self._layout.date or "", "") not in ("", label)

    def _amount(self, column: str, figure: str) -> float:
        """Returns the value of a figure, without its signs for money and its marks between thousands."""
        if _WITH_EXPONENT.fullmatch(figure):
            return float(figure.replace(",", "."))
        mark = self._layout.decimal_marks.get(column) or ("," if self._layout.separator == ";" else ".")
        whole, _, fraction = (re.sub(r"\D", "", part) for part in figure.partition(mark))
        amount = float(f"0{whole}.{fraction}")
        return -amount if figure.startswith(("-", "(")) else amount


class _Sums:
    def __init__(self) -> None:
        self._sums: defaultdict[str, float] = defaultdict(float)
        self._rows: Counter[str] = Counter()

    def add(self, amounts: Mapping[str, float]) -> None:
        for column, amount in amounts.items():
            if amount:
                self._sums[column] += amount
                self._rows[column] += 1

    def are_in(self, amounts: Mapping[str, float]) -> bool:
        """Returns whether one of these amounts is the sum of its column."""
        return any(
            self._rows[column] >= _SUMMED_MIN_ROWS and math.isclose(amount, self._sums[column], abs_tol=_ROUNDING)
            for column, amount in amounts.items()
        )
