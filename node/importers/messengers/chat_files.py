"""Reading a JSON file of one program's messages."""

from collections.abc import Iterator
from pathlib import PurePosixPath

from mnemule.crdt.errors import UsageError
from mnemule.node.importers import links
from mnemule.node.importers.drafts import Found, Skip, guarded
from mnemule.node.importers.files import READ_ERRORS
from mnemule.node.importers.job import Job
from mnemule.node.importers.json_records import outer_entries, records
from mnemule.node.importers.json_stream import Entry
from mnemule.node.importers.messengers.chat_records import People, Program, chat_name, message_of, people_in
from mnemule.node.importers.messengers.messages import Chat, note_of
from mnemule.node.importers.shapes import as_object
from mnemule.node.importers.text import Document, document_of


def read(document: Document, program: Program, job: Job) -> Iterator[Found]:
    # Slack has a folder for each channel, and the list of its users beside those.
    folder = PurePosixPath(document.source.name).parent
    people = _people(str(folder.parent / "users.json"), job) if program.name == "slack" else {}
    owner = job.owner()
    files: list[str] = []

    def notes(entry: Entry) -> Iterator[Found]:
        if message := message_of(as_object(entry.value), program, people):
            files.extend(message.files)
            name = chat_name(entry.outer, program) or folder.name
            yield from note_of(message, Chat(owner, name, program.name, program.is_in_order))

    for entry in records(document):
        yield from [entry] if isinstance(entry, Skip) else guarded(notes(entry), entry.line)
    yield from links.left_out(files, job.file_names)


def _people(file_name: str, job: Job) -> People:
    if file_name not in job.people:
        job.people[file_name] = {}
        try:
            if (source := job.sources.get(file_name)) and (document := document_of(source, job.encoding)):
                users = [entry.value for entry in outer_entries(document) if isinstance(entry, Entry)]
                job.people[file_name] = people_in(users)
        except (UsageError, *READ_ERRORS):
            pass  # The speakers then go by their ids.
    return job.people[file_name]
