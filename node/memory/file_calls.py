"""The calls of `Memory` that take in files and write them."""

from collections.abc import Callable, Mapping
from typing import Any

from mnemule.node import admin, importers
from mnemule.node.base.home import PathLike
from mnemule.node.base.times import When
from mnemule.node.base.windows import window_of
from mnemule.node.core.node import Node
from mnemule.node.results.imports import ImportReport


class FileCalls:
    """Files."""

    _node: Node

    def import_from(
        self,
        path: PathLike,
        user_id: str | None = None,
        *,
        agent_id: str | None = None,
        encoding: str | None = None,
        date_order: str | None = None,
        text_column: str | None = None,
        template: str | None = None,
        date_column: str | None = None,
        user_column: str | None = None,
        dry_run: bool = False,
        default_user: str | None = None,
        rewrite: Callable[[str], str] | None = None,
    ) -> ImportReport:
        """Imports files, or another system's store or export, and detects the format. A rerun adds only what is new.

        Args:
            path: A file, a folder, or a zip, tar or gzip archive. It is only read.
            user_id, agent_id: The user and the agent of records that name none.
            encoding: The text's encoding, such as "cp1251", if it is not to be detected.
            date_order: "dmy", "mdy" or "ymd", for dates like 01/02/2024.
            text_column: The column or JSON field that has the text.
            template: Instead of `text_column`: how to make a row's text from its columns, as in "{Unit}: {Fault}".
            date_column, user_column: The column or JSON field that dates a row, and the one that names its user.
            dry_run: Store nothing. The report then has a `preview` of the notes, and says how `tables` were read.
            default_user: Like `user_id`, but an agent's records stay the agent's alone.
            rewrite: A function that each text passes through before it is stored, such as a redactor.
        Returns: Counts of the notes and of `undated` records, each that was `skipped` and why, and unusual `encodings`.
        Raises: StorageError if the path can't be read; UsageError if it is inside the store, or no file could be read.

        >>> _ = Path("log.txt").write_text("The gate is open.")
        >>> memory.import_from("log.txt", user_id="ops")["added"]
        1
        """
        job = importers.job.Job(
            user_id,
            agent_id=agent_id,
            encoding=encoding,
            date_order=date_order,
            text_column=text_column,
            template=template,
            date_column=date_column,
            user_column=user_column,
            dry_run=dry_run,
            default_user=default_user,
            rewrite=rewrite,
        )
        return importers.importer.import_path(self._node, path, job)

    def export(
        self,
        path: PathLike,
        format: str | None = None,
        *,
        user_id: str | None = None,
        agent_id: str | None = None,
        run_id: str | None = None,
        filters: Mapping[str, Any] | None = None,
        since: When | None = None,
        until: When | None = None,
    ) -> int:
        """Writes the memory, or a part of it, to a file, which is not encrypted.

        Args:
            path: The file, outside the store.
            format: "md" or "csv" for the live notes, or "jsonl" for everything. Default: by suffix, else "jsonl".
            user_id, agent_id, run_id: Only this scope's notes. Default: everyone's.
            filters: Only the notes that match, as in `search`. No scope is needed.
            since, until: Only the notes that were said in this period.
        Returns: How many notes were written.
        Raises: RefusedError in a sync folder or over a key file; DamagedError, after writing, if the store is damaged.

        >>> memory.export("notes.csv", user_id="ines")
        1
        >>> "I live in Ghent." in Path("notes.csv").read_text("utf-8")
        True
        """
        choice = admin.export_choice.choice_of(user_id, agent_id, run_id, filters, window_of(since, until))
        return admin.export.export(self._node, path, format, choice)
