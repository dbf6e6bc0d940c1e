"""The one rule for which notes a reader gets. Every read path goes through it."""

from typing import NamedTuple

from mnemule.crdt.notes import Note


class Sight(NamedTuple):
    today: int | None = None  # A date's ordinal. None shows expired notes.
    agent_id: str | None = None  # The agent that the read names. It alone sees its sandbox.
    project: str | None = None  # The reader sees this project alone. None sees every project.
    home_project: str | None = None  # The reader sees this project, and the notes that are in none.
    sees_deleted: bool = True  # Whether the reader may look into the past of a note that has been deleted.

    def allows(self, note: Note) -> bool:
        """Whether the reader may learn anything of the note, such as its history."""
        if note.flags and note.quarantine:
            return False
        if note.sandboxed and (self.agent_id is None or self.agent_id != note.origin.agent_id):
            return False
        if not self.sees_deleted and not note.live:
            return False
        if self.home_project is not None and note.origin.project not in (None, self.home_project):
            return False
        return self.project is None or self.project == note.origin.project

    def admits(self, note: Note) -> bool:
        """Whether it is among the reader's present notes."""
        today = self.today
        return note.live and (today is None or (note.last_day or today) >= today) and self.allows(note)
