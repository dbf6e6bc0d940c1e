"""Chats that are exported as JSON. Each program is one entry of `PROGRAMS`, which says where a message has what."""

import html
import re
from collections.abc import Callable, Mapping
from datetime import UTC, datetime, timedelta, timezone
from typing import Any, NamedTuple

from mnemule.crdt.errors import UsageError
from mnemule.node.importers.dates import read_time, time_if_any
from mnemule.node.importers.html_text import text_of_html
from mnemule.node.importers.messengers.messages import Message
from mnemule.node.importers.messengers.notices import is_placeholder
from mnemule.node.importers.shapes import Fields, joined_pieces

People = Mapping[str, str]  # Names by id.
Paths = tuple[str, ...]  # Ways to a value, such as "from.user.displayName". The first that leads to one counts.

_SLACK_MARKUP = re.compile(r"<(?P<sign>[@#!]?)(?P<target>[^<>|]*)(?:\|(?P<label>[^<>]*))?>")
_OFFSET_STEP = timedelta(minutes=15)
_OFFSET_MAX = timedelta(hours=14)


def _as_written(text: str, message: Fields, people: People) -> str:
    return text


def _from_html(text: str, message: Fields, people: People) -> str:
    return text if _at(message, "body.contentType") == "text" else text_of_html(text)


def _from_slack(text: str, message: Fields, people: People) -> str:
    def shown(markup: re.Match[str]) -> str:
        sign, target, label = markup.groups()
        if sign:
            return ("#" if sign == "#" else "@") + (label or people.get(target, target)).lstrip("@")
        return f"{label} ({target})" if label and label not in target else label or target

    return html.unescape(_SLACK_MARKUP.sub(shown, text))


def _from_discord(text: str, message: Fields, people: People) -> str:
    mentioned = {
        str(_at(each, "id")): _first(each, ("nickname", "name", "username")) for each in _all(message, "mentions")
    }
    return re.sub(r"<@!?(\d+)>", lambda mention: f"@{mentioned.get(mention[1]) or mention[1]}", text)


def _from_bytes(text: str) -> str:
    """Returns a text of Facebook's, which writes each byte of UTF-8 as a character of its own."""
    try:
        return text.encode("latin-1").decode()
    except UnicodeError:
        return text


class Program(NamedTuple):
    name: str
    # A record that has all of these is one of its messages or notices. "a|b=c" asks for `a`, or for `b` to be "c".
    marks: tuple[str, ...]
    text: Paths  # All of these are joined.
    speaker: Paths
    time: Paths
    id: Paths = ()
    files: Paths = ()
    kinds: Mapping[str, tuple[object, ...]] = {}  # What a person wrote has one of these values at each path.
    plain: Callable[[str, Fields, People], str] = _as_written
    spelled: Callable[[str], str] = str
    is_in_order: bool = True


PROGRAMS = (
    Program(
        "telegram",
        marks=("id", "type=message|type=service", "date", "text", "from|from_id|actor|actor_id|text_entities"),
        text=("text", "poll.question", "poll.answers.text"),
        speaker=("from", "author", "from_id"),
        time=("date",),
        id=("id",),
        files=("file", "photo"),
        kinds={"type": ("message",)},
    ),
    Program(
        "slack",
        marks=("ts", "type=message", "user|subtype|bot_id"),
        text=("text", "attachments.title", "attachments.text", "files.plain_text"),
        speaker=("user_profile.real_name", "user_profile.display_name", "user", "username"),
        time=("ts",),
        id=("ts",),
        files=("files.name",),
        kinds={"subtype": (None, "thread_broadcast", "file_share", "me_message", "bot_message")},
        plain=_from_slack,
    ),
    Program(
        "discord",
        marks=("timestamp", "content", "author.name|author.username|author.id", "type=Default|isPinned|channel_id"),
        text=("content", "embeds.title", "embeds.description"),
        speaker=("author.nickname", "author.global_name", "author.name", "author.username"),
        time=("timestamp",),
        id=("id",),
        files=("attachments.fileName", "attachments.filename"),
        kinds={"type": (None, "Default", "Reply", 0, 19)},
        plain=_from_discord,
    ),
    Program(
        "teams",
        marks=("createdDateTime", "body.content"),
        text=("subject", "body.content"),
        speaker=("from.user.displayName", "from.application.displayName", "from.emailAddress.name"),
        time=("createdDateTime",),
        id=("id",),
        files=("attachments.name",),
        kinds={"messageType": (None, "message"), "deletedDateTime": (None,)},
        plain=_from_html,
        is_in_order=False,
    ),
    Program(
        "skype",  # And the free Teams.
        marks=("originalarrivaltime", "messagetype"),
        text=("content",),
        speaker=("displayName", "from"),
        time=("originalarrivaltime",),
        id=("id",),
        kinds={"messagetype": ("Text", "RichText", "RichText/Html")},
        plain=_from_html,
        is_in_order=False,
    ),
    Program(
        "messenger",  # And Instagram.
        marks=("sender_name", "timestamp_ms"),
        text=("content", "share.link"),
        speaker=("sender_name",),
        time=("timestamp_ms",),
        files=("photos.uri", "videos.uri", "audio_files.uri", "files.uri"),
        kinds={"type": (None, "Generic", "Share"), "call_duration": (None,), "is_unsent": (None, False)},
        spelled=_from_bytes,
        is_in_order=False,
    ),
    Program(
        "google-chat",
        marks=("creator", "created_date"),
        text=("text",),
        speaker=("creator.name", "creator.email"),
        time=("created_date",),
        id=("message_id",),
        files=("attached_files.export_name",),
    ),
    Program(
        "matrix",
        marks=("origin_server_ts", "sender", "type"),
        text=("content.body",),
        speaker=("sender",),
        time=("origin_server_ts",),
        id=("event_id",),
        kinds={"type": ("m.room.message",), "content.msgtype": ("m.text", "m.emote", "m.location")},
    ),
    Program(
        "signal",
        marks=("sent_at", "conversationId", "type"),
        text=("body",),
        speaker=("sourceName", "source", "sourceServiceId"),
        time=("sent_at",),
        id=("id",),
        files=("attachments.fileName",),
        kinds={"type": ("incoming", "outgoing")},
    ),
)


def program_of(record: Fields) -> Program | None:
    def meets(condition: str) -> bool:
        path, _, value = condition.partition("=")
        return bool(_at(record, path) == value) if value else path in record or _at(record, path) is not None

    def has(mark: str) -> bool:
        return any(map(meets, mark.split("|")))

    return next((program for program in PROGRAMS if all(map(has, program.marks))), None)


def message_of(record: Fields, program: Program, people: People) -> Message | None:
    """Returns the message in a record, or None if it is one of the program's notices."""
    if any(_at(record, path) not in kinds for path, kinds in program.kinds.items()):
        return None
    if not any(path.partition(".")[0] in record for path in program.time):
        raise UsageError(f"it has no `{program.time[0]}`")
    texts = [_texts_at(record, path) for path in program.text]
    if "blocks" in record and not any(texts):
        texts = [joined_pieces(record["blocks"])]
    text = "\n".join(filter(None, (program.spelled(program.plain(each, record, people)) for each in texts)))
    speaker = _first(record, program.speaker)
    return Message(
        "" if is_placeholder(text) else text,
        speaker and program.spelled(people.get(speaker, speaker)),
        _time(record, program),
        _first(record, program.id),
        [name for path in program.files for name in _all(record, path) if isinstance(name, str)],
    )


def _time(record: Fields, program: Program) -> datetime | None:
    """Returns a message's time. Telegram gives it by the wall clock and as Unix time, which shows the offset."""
    shown = read_time(_first(record, program.time))
    instant = time_if_any(_first(record, ("date_unixtime",)))
    if not (shown and instant):
        return shown
    offset = shown.replace(tzinfo=UTC) - instant
    is_a_zone = abs(offset) <= _OFFSET_MAX and not offset % _OFFSET_STEP
    return shown.replace(tzinfo=timezone(offset)) if is_a_zone else shown


def _texts_at(record: Fields, path: str) -> str:
    if "." not in path:
        return joined_pieces(record.get(path))
    return "\n".join(text for text in _all(record, path) if isinstance(text, str))


def _all(record: object, path: str) -> list[Any]:
    """Returns every value that a path leads to. It looks into each item of a list."""
    values = [record]
    for key in path.split("."):
        found = (value.get(key) for value in values if isinstance(value, Mapping))
        values = [each for value in found for each in (value if isinstance(value, list) else [value])]
    return [value for value in values if value is not None]


def _at(record: object, path: str) -> Any:
    return next(iter(_all(record, path)), None)


def _first(record: object, paths: Paths) -> str | None:
    values = (_at(record, path) for path in paths)
    return next((str(value) for value in values if isinstance(value, str | int | float) and value != ""), None)


def chat_name(outer: Fields, program: Program) -> str | None:
    """Returns the name that the object around the messages gives their chat."""
    name = _first(outer, ("channel.name", "name", "title", "displayName", "room_name", "topic"))
    return name and program.spelled(name)


def people_in(records: list[Any]) -> People:
    """Returns the names in Slack's list of users."""
    names = {_first(each, ("id",)): _first(each, ("real_name", "profile.real_name", "name")) for each in records}
    return {person: name for person, name in names.items() if person and name}
