"""The year of a table whose dates have none, such as "15 Mar". It is taken from the table, never from a clock."""

import itertools
import re
from collections.abc import Iterable, Sequence

from mnemule.node.importers.date_columns import Columns, is_date_name, tells_of_a_later_time, tells_of_another_time
from mnemule.node.importers.dates import lacks_a_year, time_if_any, time_in_any_order, with_year
from mnemule.node.importers.vocabulary import plain_name

# A whole date in a file's name is usually the day of its export, which may be in the next year.
_WHOLE_DATE = re.compile(r"\d{1,4}[-_./]\d\d?[-_./]\d{1,4}")
_YEAR = re.compile(r"(?<![^\W_])(?:19|20)\d\d(?![^\W_]|/\d)")
# From November or December to January or February.
_NEW_YEAR_MIN_MONTHS = 10


def years_of(columns: Columns, names: Iterable[str], date_column: str | None) -> dict[str, int]:
    """Returns the year for each column of dates that need one, where that is beyond doubt.

    `names` are the table's titles, and the names of its sheet and file.
    """
    telling = itertools.filterfalse(tells_of_a_later_time, names)
    named = {int(year) for name in telling for year in _YEAR.findall(_WHOLE_DATE.sub(" ", name))}
    years = {}
    for name, values in columns.items():
        is_chosen = date_column is not None and plain_name(name) == plain_name(date_column)
        may_date_rows = is_chosen or (is_date_name(name) and not tells_of_another_time(name))
        if may_date_rows and any(map(lacks_a_year, values)) and (year := _only_year(values, named)):
            years[name] = year
    return years


def _only_year(values: Sequence[object], named: set[int]) -> int | None:
    written = {moment.year for value in values if not lacks_a_year(value) and (moment := time_in_any_order(value))}
    if len(named | written) != 1:
        return None
    (year,) = named | written
    if all(str(value).endswith(f"/{year % 100:02}") for value in values):
        return None  # These are months, as in 03/24.
    dates = [with_year(value, year) for value in values]
    return None if _cross_a_new_year(dates) else year


def _cross_a_new_year(dates: Sequence[object]) -> bool:
    """Returns whether two neighbouring dates are nearly a year apart, in the order that reads most of them."""
    readings = [[at.month for date in dates if (at := time_if_any(date, order))] for order in ("dmy", "mdy")]
    months = max(readings, key=len)
    return any(abs(first - second) >= _NEW_YEAR_MIN_MONTHS for first, second in itertools.pairwise(months))
