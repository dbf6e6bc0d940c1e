"""What the writers and the readers of exports have to agree on."""

import re

from mnemule.node.base.arguments import SCOPE_FIELDS

EXPORT_FORMAT = 1
MARKDOWN_MARK = "<!-- mnemule export -->"
CSV_COLUMNS = (
    "id",
    "memory",
    *SCOPE_FIELDS,
    "role",
    "actor_id",
    "created_at",
    "expiration_date",
    "metadata",
    "project",
)
# The node that wrote the text. It follows the columns by which an export is recognised, and is not imported.
CSV_NODE_COLUMN = "node"
CSV_CIRCLE_COLUMN = "circle"  # The last, in a managed fleet only.
# A spreadsheet that is set to another separator ignores our quotes, and starts a cell after any of these.
_CELL_START = r"(?:\A|(?<=[;\t\r\n]))"
_NEEDS_GUARD = re.compile(rf"""\A(?=[\t\r\n])|{_CELL_START}(?='|(?:[^\S\t\r\n]|["\0])*[-=+@－＝＋＠])""")
_GUARD = re.compile(f"{_CELL_START}'")


def guarded(cell: str) -> str:
    """Returns a cell that a spreadsheet takes as text. An apostrophe is doubled, so that `unguarded` is exact."""
    return _NEEDS_GUARD.sub("'", cell)


def unguarded(cell: str) -> str:
    return _GUARD.sub("", cell)
