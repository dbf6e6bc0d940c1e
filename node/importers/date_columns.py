"""Finding the columns of a table that hold dates, and the one among them that dates its rows."""

import re
from collections.abc import Mapping, Sequence

from mnemule.node.importers import vocabulary
from mnemule.node.importers.cells import is_figure
from mnemule.node.importers.dates import are_bare_clocks, is_clock, time_in_any_order
from mnemule.node.importers.shapes import FIELD_NAMES
from mnemule.node.importers.vocabulary import plain_name, words_of_name

Columns = Mapping[str, Sequence[object]]  # Each column's values in the first rows, without the empty ones.

_DAY = vocabulary.words("columns.dates.day")
_CLOCK = vocabulary.words("columns.dates.clock")
_MADE = vocabulary.words("columns.dates.made")
_RECEIVED = vocabulary.words("columns.dates.received")
_LATER = vocabulary.words("columns.dates.later")
_UNRELATED = vocabulary.words("columns.dates.unrelated")
DATE_PARTS: list[str] = vocabulary.entry("columns.dates.parts").split()
_HINTS = _DAY | _CLOCK | _MADE | _RECEIVED | _LATER | {"at"}
_PLAUSIBLE_YEARS = range(1900, 2100)
_UNIX_MIN_DIGITS = 10
_VERSION = re.compile(r"(?!\d\d\.\d\d\.)\d\d?\.\d\d?\.\d\d")
# The share of its values that must be dates. People type "unknown" into a column of dates too.
_NAMED_MIN_SHARE = 0.5
_UNNAMED_MIN_SHARE = 0.8
_CHECKED_MAX_VALUES = 100


def is_date_name(name: str) -> bool:
    return not _DAY.isdisjoint(words_of_name(name))


def reads_like_a_date_name(text: str) -> bool:
    return not (_DAY | _CLOCK | {"when"}).isdisjoint(words_of_name(text))


def tells_of_another_time(text: str) -> bool:
    """Returns whether a name or a heading has a word, such as "due", by which its date is not that of writing."""
    return not _UNRELATED.isdisjoint(words_of_name(text))


def tells_of_a_later_time(text: str) -> bool:
    return not _LATER.isdisjoint(words_of_name(text))


def holds_dates(name: str, values: Sequence[object]) -> bool:
    values = values[:_CHECKED_MAX_VALUES]
    is_hinted = not _HINTS.isdisjoint(words_of_name(name))
    dates = sum(_is_date(value, name, is_hinted) for value in values)
    return dates > 0 and dates >= len(values) * (_NAMED_MIN_SHARE if is_hinted else _UNNAMED_MIN_SHARE)


def _is_date(value: object, name: str, is_hinted: bool) -> bool:
    moment = time_in_any_order(value)
    if moment is None or moment.year not in _PLAUSIBLE_YEARS:
        return False
    text = str(value)
    if re.fullmatch(r"\d+([.,]\d+)?", text) and is_figure(value):
        # Amounts and ids look the same, so the name has to say it. Under "time", a small number is a duration.
        return is_date_name(name) or (is_hinted and len(re.split("[.,]", text)[0]) >= _UNIX_MIN_DIGITS)
    return is_hinted or not _VERSION.fullmatch(text)


def dating_column(columns: Columns) -> str | None:
    """Returns the column that most likely says when its row was written. Among equals, the first of the fullest."""
    related = [name for name in columns if not tells_of_another_time(name) and holds_dates(name, columns[name])]
    dates = {
        name: sum(bool(time_in_any_order(value)) for value in columns[name][:_CHECKED_MAX_VALUES]) for name in related
    }
    enough = _UNNAMED_MIN_SHARE * max(dates.values(), default=0)
    return min(related, key=lambda name: (_remoteness(name), dates[name] < enough), default=None)


def _remoteness(name: str) -> tuple[int, int]:
    usual_names, words = FIELD_NAMES["created_at"], set(words_of_name(name))
    if plain_name(name) in usual_names:
        return 0, usual_names.index(plain_name(name))
    if words & _LATER:
        return 4, 0
    if words & _RECEIVED:
        return 2, 0
    return 1 if words & (_MADE | _DAY | _CLOCK) else 3, 0


def clock_column(date_column: str, columns: Columns) -> str | None:
    """Returns the column with the time of day that belongs to a column of days, as "Start time" does to "Date"."""
    own_words = set(words_of_name(date_column)) - _DAY
    for name, values in columns.items():
        words = set(words_of_name(name))
        other_words = words - _CLOCK - {"of", "day", "utc", "local"}
        belongs = other_words <= own_words or (not own_words and other_words <= _MADE)
        checked = values[:_CHECKED_MAX_VALUES]
        if words & _CLOCK and belongs and (any(map(is_clock, checked)) or are_bare_clocks(checked)):
            return name
    return None
