"""Files that a plugin's importer reads. Its records are taken like the objects of a JSON file."""

from collections.abc import Callable, Iterable, Iterator, Mapping

from mnemule.crdt.errors import UsageError
from mnemule.node.importers import rows
from mnemule.node.importers.drafts import Found, UnreadableError, guarded
from mnemule.node.importers.files import Source
from mnemule.node.importers.job import Job
from mnemule.node.importers.layouts import Layout
from mnemule.node.plugins.enabled import PluginError, blamed_on


def read(source: Source, job: Job, otherwise: Callable[[Source, Job], Iterator[Found]]) -> Iterator[Found]:
    """Yields the records of the first plugin that takes the file, or those of `otherwise` if none does."""
    for name, importer in job.importers.items():
        with source.open() as file:
            try:
                with blamed_on(name):
                    records = importer(source.name, file)
                if records is None:
                    continue
                for number, record in enumerate(_blamed(name, records), 1):
                    yield from guarded(_row(record, job), number)
                return
            except PluginError as error:
                raise UnreadableError(str(error)) from error
    yield from otherwise(source, job)


def _blamed(name: str, records: Iterable[object]) -> Iterator[object]:
    with blamed_on(name):
        yield from records


def _row(record: object, job: Job) -> Iterator[Found]:
    fields = {"text": record} if isinstance(record, str) else record
    if not isinstance(fields, Mapping) or not all(isinstance(key, str) for key in fields):
        raise UsageError("a plugin's record must be text, or a dict whose keys are text")
    yield from rows.row(fields, _layout(job))


def _layout(job: Job) -> Layout:
    is_given = job.date_column is not None
    return Layout(
        template=job.template, date=job.date_column, date_is_given=is_given, order=job.date_order, user=job.user_column
    )
