"""Chats that are exported as text, with a time and a name at the start of each message."""

import io
import itertools
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import NamedTuple

from mnemule.node.importers import links
from mnemule.node.importers.dates import has_clock, is_clock, read_time, settle_order, time_if_any, time_in_any_order
from mnemule.node.importers.drafts import Found, UnreadableError, guarded
from mnemule.node.importers.job import Job
from mnemule.node.importers.messengers import notices
from mnemule.node.importers.messengers.messages import Chat, Message, note_of
from mnemule.node.importers.text import Document

SNIFF_MAX_LINES = 200
# Someone may have put a few lines above an export's first message.
PREAMBLE_MAX_LINES = 8
SPOKEN_MIN_SHARE = 0.5
_STAMP = r"(?P<stamp>[^\[\]\t]{4,48}?)"
# A colon between quotes is no end of a name, as in: Ilse changed the subject to "Farm: north".
_NAME = r"""(?P<speaker>(?:[^:"“«„\t]|["“«„][^:"“”«»\t]{1,30}["“”»]){1,60}?)"""
_SAID = rf"(?:{_NAME} ?[:：](?: |$))?(?P<text>.*)"


class Form(NamedTuple):
    """One way to start a message."""

    start: re.Pattern[str]
    more: re.Pattern[str] | None = None  # Further lines that are the program's. One of them may have the `stamp`.
    section: re.Pattern[str] | None = None  # Starts lines of the program's that go on up to an empty one.
    may_be_whatsapp: bool = False
    has_day_lines: bool = False  # Whether a line with only a date is the program's, and dates the times below it.
    is_unmistakable: bool = False  # Whether no log or diary is written so.


_FORMS = (
    # WhatsApp on an iPhone and in a browser, and signal-export.
    Form(re.compile(rf"\[{_STAMP}\] {_SAID}"), may_be_whatsapp=True),
    # WhatsApp on Android.
    Form(re.compile(rf"{_STAMP} [-–] {_SAID}"), may_be_whatsapp=True),
    # IRC.
    Form(
        re.compile(rf"\[?{_STAMP}\]?\s<[ @+]?(?P<speaker>[^<>\s]{{1,40}})>\s(?P<text>.*)"),
        has_day_lines=True,
        is_unmistakable=True,
    ),
    # KakaoTalk on a phone, and on a computer.
    Form(
        re.compile(rf"(?P<stamp>[^\t]{{4,40}}?:\d\d(?: ?[AP]M)?), {_NAME} : (?P<text>.*)"),
        has_day_lines=True,
        is_unmistakable=True,
    ),
    Form(re.compile(rf"\[{_NAME}\] \[{_STAMP}\] (?P<text>.*)"), has_day_lines=True, is_unmistakable=True),
    # LINE, under a line for each day.
    Form(re.compile(r"(?P<stamp>[^\t]{4,12})\t(?P<speaker>[^\t]{0,60})\t(?P<text>[^\t]*)"), has_day_lines=True),
    # Zoom.
    Form(
        re.compile(rf"{_STAMP}\s+From\s+{_NAME}\s+[Tt]o\s+[^:]{{1,80}}:\s*(?P<text>.*)"),
        is_unmistakable=True,
    ),
    # Copied from Telegram.
    Form(re.compile(rf"{_NAME}, \[{_STAMP}\]:?"), is_unmistakable=True),
    # DiscordChatExporter, and copied from Teams: the text starts on the next line.
    Form(
        re.compile(rf"\[{_STAMP}\] (?P<speaker>[^\s:]+(?: [^\s:.]+){{0,2}}?)(?: \(pinned\))?"),
        re.compile(r"={20,}|Exported [\d,]+ message\(s\)"),
        section=re.compile(r"\{(?:Attachments|Reactions|Stickers)\}"),
    ),
    # sigtop, for Signal.
    Form(
        re.compile(r"From: (?P<speaker>.{1,80}?)(?: \([^()]*\))?"),
        re.compile(r"Sent: (?P<stamp>.*)|(?:Type|Received|Reaction|Attachment): .*"),
    ),
)
_NAMED_A_CHAT = re.compile(r"chat|whatsapp|signal|telegram|teams|discord|kakao|\[line\]|conversa", re.IGNORECASE)
_NAMED_WHATSAPP = re.compile(r"whatsapp|(?:^|/)_chat\.txt$", re.IGNORECASE)
_PHONE_NUMBER = re.compile(r"\+\d[\d ()‑-]+")
_INVISIBLE = re.compile("[\u200f\u202a-\u202e\u2066-\u2069\ufeff]")


@dataclass
class _Entry:
    line: int
    stamp: str
    speaker: str | None
    lines: list[str]

    @property
    def text(self) -> str:
        return "\n".join(self.lines).strip()


class ChatLog(NamedTuple):
    form: Form
    is_whatsapp: bool


def chat_log_in(head: str, file_name: str, is_markdown: bool) -> ChatLog | None:
    """Returns the form of a chat's lines, or None if the text is no chat. A log with times is none."""
    lines = [line for line in itertools.islice(io.StringIO(head), SNIFF_MAX_LINES) if line.strip()]
    readings = [(form, list(_entries(lines, form))) for form in _FORMS]
    form, entries = max(readings, key=lambda reading: sum(bool(each.speaker and each.text) for each in reading[1]))
    is_named_a_chat = bool(_NAMED_A_CHAT.search(file_name))
    # A page that only quotes a chat has words of its own above it.
    above = entries.pop(0).lines if entries and not entries[0].stamp else []
    if len(above) > (PREAMBLE_MAX_LINES if is_named_a_chat and not is_markdown else 0):
        return None
    if not entries or not time_in_any_order(entries[0].stamp):
        return None
    is_whatsapp = form.may_be_whatsapp and (
        bool(_NAMED_WHATSAPP.search(file_name))
        or notices.is_about_encryption(entries[0].text)
        or any(notices.OWN_MARK in line for line in lines)
    )
    if is_whatsapp and (_speakers(entries) or notices.is_about_encryption(entries[0].text)):
        return ChatLog(form, True)
    return ChatLog(form, False) if _is_a_talk(entries, form, is_named_a_chat) else None


def _speakers(entries: list[_Entry]) -> list[str]:
    """Returns the speaker of each entry that has one and says something."""
    return [entry.speaker for entry in entries if entry.speaker and entry.text]


def _is_a_talk(entries: list[_Entry], form: Form, is_named_a_chat: bool) -> bool:
    speakers = _speakers(entries)
    said = [entry for entry in entries if entry.speaker or not notices.is_event(entry.text)]
    if len(speakers) <= SPOKEN_MIN_SHARE * len(said):
        return False
    if form.is_unmistakable or is_named_a_chat:
        return True
    # With the text on the next line, any few words after a time would pass for a name.
    if "text" not in form.start.groupindex and not all(entry.text for entry in entries[:-1]):
        return False
    if sum(map(_is_a_persons_name, speakers)) < SPOKEN_MIN_SHARE * len(speakers):
        return False
    # Programs' logs start with the year. A phone's way to write the time is evidence enough for a single speaker.
    return len(set(speakers)) > 1 or (len(speakers) == len(said) and not entries[0].stamp[:4].isdigit())


def _is_a_persons_name(name: str) -> bool:
    if _PHONE_NUMBER.fullmatch(name):
        return True
    return name.lower() not in notices.NOT_SPEAKERS and not re.search(r"\d", name) and len(name.split()) <= 4


def read(document: Document, log: ChatLog, job: Job) -> Iterator[Found]:
    def entries() -> Iterator[_Entry]:
        with document.open() as text:
            yield from _entries(text, log.form)

    chat = Chat(job.owner(), _chat_name(document.source.name), "whatsapp" if log.is_whatsapp else None)
    try:
        order = job.date_order or settle_order((entry.line, entry.stamp) for entry in entries())
    except UnreadableError:
        # A chat runs forward in time, which may rule one order out.
        orders = [order for order in ("dmy", "mdy") if _runs_forward(entries(), order)]
        if len(orders) != 1:
            raise
        order = orders[0]
    files: list[str] = []
    for entry in entries():
        is_a_notice = (log.is_whatsapp and "\n" not in entry.text) or notices.is_event(entry.text)
        if entry.speaker or not (entry.stamp and is_a_notice):
            yield from guarded(_note(entry, log, chat, order, files), entry.line)
    yield from links.left_out(files, job.file_names)


def _note(entry: _Entry, log: ChatLog, chat: Chat, order: str | None, files: list[str]) -> Iterator[Found]:
    text, sent = notices.typed_part(entry.text, log.is_whatsapp)
    files += sent
    yield from note_of(Message(text, entry.speaker, read_time(entry.stamp, order)), chat)


def _chat_name(file_name: str) -> str:
    """Returns the file's name, or its folder's where every export's file has the same one."""
    path = PurePosixPath(file_name)
    is_generic = path.stem.lower() in ("_chat", "chat", "index", "messages") and path.parent.name
    return path.parent.name.removesuffix(".zip") if is_generic else path.stem.lstrip("_")


def _runs_forward(entries: Iterable[_Entry], order: str) -> bool:
    days = (moment.date() if (moment := time_if_any(entry.stamp, order)) else None for entry in entries if entry.stamp)
    return all(earlier and later and earlier <= later for earlier, later in itertools.pairwise(days))


def _entries(lines: Iterable[str], form: Form) -> Iterator[_Entry]:
    """Yields the messages. A line that starts none carries on the one before. Words above the first have no stamp."""
    entry: _Entry | None = None
    day = ""
    is_in_a_section = False
    for number, raw in enumerate(lines, 1):
        line = _INVISIBLE.sub("", raw.rstrip("\r\n")).replace("\xa0", " ")
        is_in_a_section = bool(line and (is_in_a_section or (form.section and form.section.fullmatch(line))))
        if started := _started(line.lstrip(notices.OWN_MARK), number, form, day):
            if entry:
                yield entry
            entry = started
            is_in_a_section = False
        elif new_day := _day_of(line, form):
            day = new_day
        elif entry and form.more and (own := form.more.fullmatch(line)):
            entry.stamp = entry.stamp or own.groupdict().get("stamp") or ""
        elif entry and not is_in_a_section:
            entry.lines.append(line)
        elif not entry and line.strip() and not notices.is_preamble(line):
            entry = _Entry(number, "", None, [line])
    if entry:
        yield entry


def _started(line: str, number: int, form: Form, day: str) -> _Entry | None:
    if not (found := form.start.fullmatch(line)):
        return None
    parts = found.groupdict()
    stamp = parts.get("stamp") or ""
    if day and is_clock(stamp):
        stamp = f"{day} {stamp}"
    if "stamp" in parts and not (has_clock(stamp) and time_in_any_order(stamp)):
        return None
    # WhatsApp puts a tilde before the name of someone who is not a contact.
    speaker = (parts["speaker"] or "").replace(notices.OWN_MARK, "").strip().removeprefix("~").strip()
    return _Entry(number, stamp, speaker or None, [parts.get("text") or ""])


def _day_of(line: str, form: Form) -> str | None:
    """Returns the date of a line that only says which day the messages below it are of."""
    day = line.strip("- ")
    return day if form.has_day_lines and not day.isdigit() and time_in_any_order(day) else None
