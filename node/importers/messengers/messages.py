"""One message of a chat between people, and the note that it becomes."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from mnemule.node.importers.drafts import NO_ID, Draft
from mnemule.node.importers.packed_data import without_packed_data
from mnemule.node.importers.shapes import filled
from mnemule.node.importers.text import tidy
from mnemule.node.notes.records import Record

CHAT_NAME_MAX_CHARS = 200


class Message(NamedTuple):
    text: str
    speaker: str | None
    at: datetime | None
    id: str | None = None  # Its id in the program, by which an edited version is recognised.
    files: Sequence[str] = ()  # The names of those that were sent with it.


class Chat(NamedTuple):
    owner: str  # The user whose memory it goes into. The people who speak in it are its notes' actors.
    name: str | None
    program: str | None = None
    is_in_order: bool = True


def note_of(message: Message, chat: Chat) -> Iterator[Draft]:
    """Yields a message's note, unless it has no words.

    Its key leaves out the chat's name, which changes with the file's, so that a later export adds only what is new.
    """
    if not (text := tidy(without_packed_data(message.text))):
        return
    name = tidy(chat.name or "")[:CHAT_NAME_MAX_CHARS] or None
    speaker = tidy(message.speaker or "") or None
    record = Record(
        NO_ID,
        text,
        chat.owner,
        run_id=name,
        actor_id=speaker,
        created_at=message.at,
        metadata=filled(source=chat.program, chat=name),
        is_in_order=chat.is_in_order,
        is_chat=True,
    )
    at = message.at and message.at.timestamp()
    if message.id and at:
        yield Draft(record, ("message", chat.program, message.id, at), known_by="id")
    else:
        yield Draft(record, ("message", speaker, at, text), may_repeat=True)
