"""How the rows of one table are read: which columns give the text, the date, the user and the speaker."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from mnemule.node.base.arguments import unknown_names
from mnemule.node.importers import vocabulary
from mnemule.node.importers.cells import decimal_mark, is_missing
from mnemule.node.importers.date_columns import DATE_PARTS, Columns, clock_column, dating_column, holds_dates
from mnemule.node.importers.dates import is_ambiguous, settle_order, with_year
from mnemule.node.importers.drafts import UnreadableError
from mnemule.node.importers.job import Job
from mnemule.node.importers.shapes import FIELD_NAMES, KNOWN_NAMES, TEXT_NAMES, Fields, key_for, value_at
from mnemule.node.importers.templates import template_names
from mnemule.node.importers.text_columns import MAIN_NAMES, WHOLE_TEXT_NAMES, has_words, is_prose_name, prose_columns
from mnemule.node.importers.vocabulary import plain_name
from mnemule.node.importers.years import years_of
from mnemule.node.results.imports import TableReading

SURVEY_MAX_ROWS = 1000
_SPEAKER_NAMES = sorted(vocabulary.words("columns.speaker"), reverse=True)
_NAMES_WITH_DATES = frozenset((*FIELD_NAMES["created_at"], *FIELD_NAMES["expiration_date"]))


@dataclass(frozen=True)
class Layout:
    """What was chosen for a table. What it leaves open, each row settles by the usual names of its fields."""

    main_names: Sequence[str] = TEXT_NAMES  # The first of these that a row has is its main text.
    prose: Sequence[str] = ()  # These join the main text, or stand in for it where that is the whole text.
    takes_long_cells: bool = False  # Whether a cell that is too long for search to find as metadata joins the text.
    whole_row: bool = False  # No column is prose, so the text lists every cell.
    prose_is_optional: bool = False  # Whether a row with no prose lists its cells, as a reading with no remark does.
    template: str | None = None
    date: str | None = None
    date_is_given: bool = False
    clock: str | None = None
    date_columns: Sequence[str] = ()
    years: Mapping[str, int] = field(default_factory=dict)  # For the columns whose dates have none.
    order: str | None = None
    user: str | None = None
    speaker: str | None = None
    separator: str | None = None  # Of a table, whose cells are all text. None for JSON, whose values have types.
    decimal_marks: Mapping[str, str | None] = field(default_factory=dict)  # By column.
    titles: Mapping[str, str] = field(default_factory=dict)  # The columns' names as the file spells them.


def layout_of(
    sample: Sequence[Fields],
    every_row: Callable[[], Iterable[tuple[int, Fields]]],
    job: Job,
    titles: Mapping[str, str] | None = None,
    separator: str | None = None,
    names: Iterable[str] = (),
) -> Layout:
    """Returns the layout that the caller's choices and a table's first rows show. `every_row` gives rows by line.

    `names` are the table's titles and the names of its sheet and file, which may give the year of its dates.
    Raises UnreadableError if a column that the caller names is missing, or if the dates can be read in two ways.
    """
    columns = _columns(sample, titles or {})
    for name in job.named_columns():
        if not key_for(columns, [plain_name(name)]) and all(value_at(row, name) is None for row in sample):
            known = list((titles or {}).values()) or list(columns)
            raise UnreadableError(f"{unknown_names([name], known, 'column')}. It has: {', '.join(known):.300}")
    years = years_of(columns, names, job.date_column)
    columns = {name: [with_year(value, years.get(name)) for value in values] for name, values in columns.items()}
    dates = [name for name, values in columns.items() if holds_dates(name, values)]
    date = job.date_column or dating_column({name: columns[name] for name in dates})
    layout = Layout(
        main_names=[plain_name(job.text_column)] if job.text_column else MAIN_NAMES if separator else TEXT_NAMES,
        template=job.template,
        date=date,
        date_is_given=job.date_column is not None,
        clock=clock_column(date, columns) if date else None,
        date_columns=dates,
        years=years,
        user=job.user_column,
        separator=separator,
        decimal_marks={name: decimal_mark(values) for name, values in columns.items()} if separator else {},
        titles=titles or {name: name for name in columns},
    )
    if not job.template and not job.text_column:
        layout = _with_text(layout, columns)
    if plain_name(key_for(columns, layout.main_names) or "") in WHOLE_TEXT_NAMES:
        layout = replace(layout, speaker=key_for(columns, _SPEAKER_NAMES))
    return replace(layout, order=job.date_order or _order(layout, columns, every_row))


def _columns(sample: Sequence[Fields], titles: Mapping[str, str]) -> Columns:
    columns: dict[str, list[object]] = defaultdict(list, {name: [] for name in titles})
    for row in sample:
        for name, value in row.items():
            columns[name] += [] if is_missing(value) else [value]
    return dict(columns)


def _with_text(layout: Layout, columns: Columns) -> Layout:
    main = key_for(columns, layout.main_names)
    taken = {*layout.date_columns, layout.clock, key_for(columns, [plain_name(layout.user or "")])}
    free = {
        name: values for name, values in columns.items() if name not in taken and plain_name(name) not in KNOWN_NAMES
    }
    prose = prose_columns(free, main)
    if not prose and layout.separator is None:
        prose = [name for name in free if is_prose_name(name)]  # JSON has no whole row to fall back on.
    is_a_form = layout.date is None and not any(layout.titles.values())  # Its cells make sense only side by side.
    if any(free.get(name) for name in prose) and not is_a_form:
        is_a_table = layout.separator is not None
        is_optional = is_a_table and main not in WHOLE_TEXT_NAMES
        return replace(layout, prose=prose, takes_long_cells=is_a_table, prose_is_optional=is_optional)
    # Its text columns, if it has any, are empty. What the rows say is in their other cells.
    return replace(
        layout, prose=prose, whole_row=has_words(free) and bool(layout.separator) and main not in WHOLE_TEXT_NAMES
    )


def _order(layout: Layout, columns: Columns, every_row: Callable[[], Iterable[tuple[int, Fields]]]) -> str | None:
    """Returns the order of day and month. Any column of dates may show it. Only those in use must have one."""
    needed = {name for name in columns if plain_name(name) in _NAMES_WITH_DATES} | set(filter(None, [layout.date]))

    def dates(names: Iterable[str]) -> Iterator[tuple[int, object]]:
        for line, row in every_row():
            for name in names:
                yield line, with_year(value_at(row, name), layout.years.get(name))

    others = set(layout.date_columns) - needed
    try:
        order = settle_order(dates(sorted(needed))) if needed else None
    except UnreadableError:
        return settle_order(dates(sorted(needed | others)))
    if order or not any(is_ambiguous(value) for name in others for value in columns[name]):
        return order
    try:
        return settle_order(dates(sorted(others)))
    except UnreadableError:
        return None  # Those dates stay as they were written.


def _date_parts(titles: Mapping[str, str]) -> str | None:
    names = [key_for(titles, [part]) for part in DATE_PARTS]
    return ", ".join(titles[name] for name in names if name) if all(names) else None


def reading_of(layout: Layout, file: str, sheet: str | None = None, header_line: int | None = None) -> TableReading:
    """Returns a layout as a dry run reports it."""
    # A key of JSON may hold half of a character, which no report can.
    titles = {name: title.encode(errors="replace").decode() for name, title in layout.titles.items()}

    def title(*names: str | None) -> str | None:
        key = key_for(titles, [plain_name(name) for name in names if name])
        return titles[key] if key else None

    main = key_for(titles, layout.main_names)
    is_whole = main is not None and plain_name(main) in WHOLE_TEXT_NAMES
    text = [name for name in titles if name == main or (name in layout.prose and not is_whole)]
    if layout.whole_row:
        text = [name for name in titles if name not in (layout.date, layout.clock)]
    return TableReading(
        file=file,
        sheet=sheet,
        header_line=header_line,
        columns=list(titles.values()),
        text=template_names(layout.template) if layout.template else [titles[name] for name in text],
        date=title(layout.date) or layout.date or _date_parts(titles),
        date_order=layout.order,
        user=title(layout.user, *FIELD_NAMES["user_id"]),
    )
