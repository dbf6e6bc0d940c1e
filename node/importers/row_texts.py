"""The text of a row's note: one cell, several cells under their columns' titles, or the caller's template."""

from mnemule.node.importers.cells import SEARCHED_MAX_CHARS, count_words, is_missing, says_nothing
from mnemule.node.importers.layouts import Layout
from mnemule.node.importers.packed_data import without_packed_data
from mnemule.node.importers.shapes import KNOWN_NAMES, Fields, joined_pieces, value_at
from mnemule.node.importers.templates import filled_in
from mnemule.node.importers.text import tidy
from mnemule.node.importers.text_columns import WHOLE_TEXT_NAMES
from mnemule.node.importers.vocabulary import plain_name

_PROSE_MIN_WORDS = 8
_NOT_SHOWN = KNOWN_NAMES - {"id", "role"}  # Beside no message, a role is a job.
_STATEMENT_MIN_CELLS = 2  # A thing, and something about it.


def text_of(fields: Fields, main: str | None, layout: Layout) -> tuple[str, list[str]]:
    """Returns a row's text, and the columns that it uses up, which are left out of the metadata."""
    if layout.template:
        return tidy(filled_in(layout.template, lambda name: _shown(value_at(fields, name), name))), []
    if layout.whole_row:
        return _whole_row(fields, layout)
    is_a_message = "role" in fields
    main_text = _said(value_at(fields, main or layout.main_names[0]), is_a_message)
    long = [
        name for name, value in fields.items() if layout.takes_long_cells and name != main and _is_long_prose(value)
    ]
    if main_text and (main is None or plain_name(main) in WHOLE_TEXT_NAMES or layout.separator is None):
        return "\n".join([main_text, *(_titled(name, _said(fields[name], False), layout) for name in long)]), []
    taken = {main, *layout.prose, *long}
    texts = {name: _said(value, is_a_message) for name, value in fields.items() if name in taken}
    texts = {name: text for name, text in texts.items() if text}
    # A mark such as "NA" is an answer that there is nothing to tell, while a blank only means that there is no remark.
    is_blank = layout.prose_is_optional and not any(fields.get(name) for name in layout.prose)
    if is_blank and not texts and _count_stated(fields, layout) >= _STATEMENT_MIN_CELLS:
        return _whole_row(fields, layout)
    # Among several cells of prose, a short one may be a label such as a kind of fault, and stays in the metadata too.
    spent = [name for name, text in texts.items() if len(text) > SEARCHED_MAX_CHARS or list(layout.prose) == [name]]
    if len(texts) == 1:
        return "".join(texts.values()), spent
    return "\n".join(_titled(name, text, layout) for name, text in texts.items()), spent


def _whole_row(fields: Fields, layout: Layout) -> tuple[str, list[str]]:
    names = (name for name in fields if name not in (layout.date, layout.clock))
    cells = {name: _shown(fields[name], name) for name in names if plain_name(name) not in _NOT_SHOWN}
    untitled = [name for name in cells if not layout.titles.get(name)]
    return "; ".join(_titled(name, cell, layout) for name, cell in cells.items() if cell), untitled


def _count_stated(fields: Fields, layout: Layout) -> int:
    """Returns how many of a row's cells say something besides when it was written, by whom and under which id."""
    names = set(fields) - {*layout.date_columns, *layout.prose, layout.clock, *KNOWN_NAMES}
    # The unused rows of a sheet have formulas that give 0.
    return sum(not is_missing(fields[name], name) and fields[name] != "0" for name in names)


def _is_long_prose(value: object) -> bool:
    if not isinstance(value, str) or len(value) <= SEARCHED_MAX_CHARS or value.startswith(("{", "[")):
        return False
    return count_words(value[: 10 * SEARCHED_MAX_CHARS]) >= _PROSE_MIN_WORDS


def _said(value: object, is_a_message: bool) -> str:
    """Returns the words in a field. In a conversation, "none" or "?" is an answer like any other."""
    text = tidy(without_packed_data(joined_pieces(value)))
    return "" if says_nothing(text) and not is_a_message else text


def _shown(value: object, name: str) -> str:
    if is_missing(value, name):
        return ""
    if isinstance(value, list) and all(isinstance(each, str | int | float) for each in value):
        return ", ".join(map(str, value))
    return without_packed_data(joined_pieces(value) if isinstance(value, list | dict) else str(value))


def _titled(name: str, text: str, layout: Layout) -> str:
    title = layout.titles.get(name, name)
    if not title:
        return text
    return f"{title} {text}" if title.endswith(("?", ":", "？", "：")) else f"{title}: {text}"
