"""The one rule for which notes a reader gets. Every read path goes through it."""

from typing import Literal, NamedTuple

from mnemule.crdt.notes import Note


def hold_on(note: Note) -> Literal["quarantine", "sandbox"] | None:
    """Returns the guard that keeps a note from its user. A quarantine hides it from its own agent too."""
    if note.flags and note.quarantine:
        return "quarantine"
    return "sandbox" if note.sandboxed else None


def has_readers(note: Note) -> bool:
    """Whether any reader may get the note. Only such a note is indexed, and only from such a note is more derived."""
    return note.live and hold_on(note) != "quarantine"


class Sight(NamedTuple):
    """What one reader may see."""

    today: int | None = None  # A date's ordinal. None shows expired notes.
    agent_id: str | None = None  # The agent that the read names. It alone sees its sandbox.
    project: str | None = None  # The reader sees this project alone. None sees every project.
    home_project: str | None = None  # The reader sees this project, and the notes that are in none.
    sees_deleted: bool = True  # Whether the reader may look into the past of a note that has been deleted.

    def allows(self, note: Note) -> bool:
        """Whether the reader may learn anything of the note, such as its history."""
        hold = hold_on(note)
        if hold == "quarantine":
            return False
        if hold == "sandbox" and (self.agent_id is None or self.agent_id != note.origin.agent_id):
            return False
        if not self.sees_deleted and not note.live:
            return False
        return self.reads(note.origin.project)

    def reads(self, project: str | None) -> bool:
        """Whether the reader gets the notes of this project. None stands for the notes that are in no project."""
        return self.reaches(project) and (self.home_project is None or project in (None, self.home_project))

    def reaches(self, project: str | None) -> bool:
        """Whether the reader may name this project, and manage its notes even where a guard holds them back."""
        return self.project is None or self.project == project

    def admits(self, note: Note) -> bool:
        """Whether the note is among the reader's present ones: allowed, and neither deleted nor expired."""
        if note.is_plain:
            return self.reads(note.writes[0].edit.origin.project)
        today = self.today
        return note.live and (today is None or (note.last_day or today) >= today) and self.allows(note)
