"""What every reader of one import may ask: the caller's choices, and the other files."""

import codecs
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from mnemule.crdt.errors import UsageError, quoted
from mnemule.node.base.arguments import scope_id
from mnemule.node.importers.dates import DATE_ORDERS
from mnemule.node.importers.drafts import Repeats, UnreadableError
from mnemule.node.importers.files import Source
from mnemule.node.importers.templates import template_names
from mnemule.node.importers.vocabulary import plain_name
from mnemule.node.results.imports import TableReading

NO_OWNER = "it names no user; say whose notes these are with user_id"


@dataclass
class Job:
    user_id: str | None = None  # For records that name no user.
    default_user: str | None = None  # For those that name no user or agent, if there is no `user_id`.
    encoding: str | None = None
    date_order: str | None = None
    text_column: str | None = None
    rewrite: Callable[[str], str] | None = None  # Applied to each text before it is stored. Ids don't depend on it.
    dry_run: bool = False
    template: str | None = None
    date_column: str | None = None
    user_column: str | None = None
    agent_id: str | None = None  # For records that name no agent. Ids don't depend on it.
    collection: str | None = None  # The only one to take from a Chroma database, which may hold several.
    default_circle: str | None = None  # Where the notes go in a managed fleet, if the caller named no circle.
    importers: Mapping[str, Callable[..., Any]] = field(default_factory=dict)  # The plugins', by name.
    sources: Mapping[str, Source] = field(default_factory=dict)
    passages: Repeats = field(default_factory=Repeats)  # Across files: a passage's id leaves out its file's name.
    encodings: dict[str, str] = field(default_factory=dict)  # By file, for those that are not Unicode.
    node_names: Mapping[str, str] | None = None  # Of a graph, once an edge has needed them.
    people: dict[str, Mapping[str, str]] = field(default_factory=dict)  # Names by id, for each export of a team chat.
    tables: list[TableReading] = field(default_factory=list)  # How each table was read.

    def __post_init__(self) -> None:
        self.user_id = scope_id(self.user_id, "user_id")
        self.default_user = scope_id(self.default_user, "default_user")
        self.agent_id = scope_id(self.agent_id, "agent_id")
        if not isinstance(self.dry_run, bool):
            raise UsageError(f"dry_run can be True or False, not {quoted(self.dry_run)}")
        if self.date_order not in (None, *DATE_ORDERS):
            raise UsageError(f"the date order can be {', '.join(DATE_ORDERS)}, not {quoted(self.date_order)}")
        for what, name in (("text", self.text_column), ("date", self.date_column), ("user", self.user_column)):
            if name is not None and not (isinstance(name, str) and name.strip()):
                raise UsageError(f"the {what} column must be a name, not {quoted(name)}")
        if self.template is not None:
            template_names(self.template)
        if self.template and self.text_column:
            raise UsageError("give a template or a text column, not both")
        if not (self.rewrite is None or callable(self.rewrite)):
            raise UsageError(f"rewrite must be a function, not {quoted(self.rewrite)}")
        if self.encoding is not None:
            try:
                "text".encode(self.encoding).decode(self.encoding, "replace")
            except (LookupError, TypeError, ValueError):
                raise UsageError(f"unknown encoding {quoted(self.encoding)}; try cp1252 or shift_jis") from None
            # Python's plain utf-16 and utf-32 refuse a file with no mark, and a mark needs no option.
            name = codecs.lookup(self.encoding).name
            self.encoding = f"{name}-le" if name in ("utf-16", "utf-32") else name

    def named_columns(self) -> list[str]:
        """Returns the columns that the caller has named, which every table must have."""
        in_template = template_names(self.template) if self.template else []
        return [*in_template, *filter(None, (self.text_column, self.date_column, self.user_column))]

    def is_steered_away_from(self, text_name: str) -> bool:
        """Returns whether the caller wants a known format, whose text has this name, read as a plain table."""
        has_other_text = self.text_column is not None and plain_name(self.text_column) != text_name
        return has_other_text or any((self.template, self.date_column, self.user_column))

    @cached_property
    def file_names(self) -> frozenset[str]:
        """The names, without their folders and in lower case, of all the files that this import reads."""
        return frozenset(source.base_name.lower() for source in self.sources.values())

    def owner(self) -> str:
        """Returns the user for a format that never names one. Raises UnreadableError if none was given."""
        if not (owner := self.user_id or self.default_user):
            raise UnreadableError(NO_OWNER)
        return owner
