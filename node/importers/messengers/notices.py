"""Telling what a chat program wrote from what a person did, by the patterns in `notices.toml`."""

import re
import tomllib
from importlib import resources

NOTICE_MAX_CHARS = 400
# WhatsApp on an iPhone starts whatever it writes itself with this invisible mark, in every language.
OWN_MARK = "\u200e"
_TABLES = tomllib.loads(
    resources.files("mnemule.node.importers.messengers").joinpath("notices.toml").read_text(encoding="utf-8")
)
_PLACEHOLDER = re.compile("|".join(_TABLES["placeholders"]), re.IGNORECASE)
_ENCRYPTION = re.compile("|".join(_TABLES["encryption"]), re.IGNORECASE)
_EVENT = re.compile("|".join(_TABLES["events"]), re.IGNORECASE)
_PREAMBLE = re.compile("|".join(_TABLES["preamble"]), re.IGNORECASE)
NOT_SPEAKERS = frozenset(_TABLES["not_speakers"].split())
_EDITED = "|".join(_TABLES["edited"])
_FILE_NAME = r"[^<>\n\u200e]{1,150}\.[A-Za-z][A-Za-z0-9]{1,4}"
# What stands for a file that was sent, or marks an edit. The shapes are the same in every language.
_INSERT = re.compile(
    rf"\u200e?<[^<>:\n]{{1,30}} ?: ?(?P<iphone>{_FILE_NAME})>"
    rf"|^\u200e?(?P<android>(?:IMG|VID|AUD|PTT|STK|DOC)-\d{{8}}-WA\d+\.\w*) \([^()\n]{{1,30}}\)$"
    rf"|^\u200e?(?P<named>{_FILE_NAME}) \((?:file attached|Datei angehängt|fichier joint|ar[cq]\w+ a\w+)\)$"
    rf"|!?\[(?P<signal>{_FILE_NAME})\]\(\./media/[^()\n]{{1,300}}\)"
    rf"|<(?:\w+ ){{1,4}}(?:{_EDITED})(?: \w+){{0,2}}\.?>$"
    r"|\u200e<[^<>\n]{1,60}>$|\u200e\w+(?: \w+)? omitted$"
    r"|^\(- [^\n]{1,200} -\)$",  # Reactions, as signal-export lists them.
    re.MULTILINE,
)
_IN_BRACKETS = re.compile(r"<[^\W\d][\w ]{2,39}>")


def is_placeholder(text: str) -> bool:
    return len(text) <= NOTICE_MAX_CHARS and bool(_PLACEHOLDER.fullmatch(text.strip()))


def is_about_encryption(text: str) -> bool:
    return len(text) <= NOTICE_MAX_CHARS and bool(_ENCRYPTION.search(text))


def is_event(text: str) -> bool:
    return is_about_encryption(text) or (len(text) <= NOTICE_MAX_CHARS and bool(_EVENT.fullmatch(text)))


def is_preamble(line: str) -> bool:
    return len(line) <= NOTICE_MAX_CHARS and bool(_PREAMBLE.fullmatch(line.strip()))


def typed_part(text: str, is_whatsapp: bool) -> tuple[str, list[str]]:
    """Returns what a person typed of a logged message, and the names of the files that were sent with it."""
    files = [name for insert in _INSERT.finditer(text) for name in insert.groups() if name]
    is_marked = text.startswith(OWN_MARK) and not _INSERT.match(text)
    typed = _INSERT.sub("", text).replace(OWN_MARK, "").strip()
    # A shared place has a link, and a poll has several lines. Both say something.
    if is_marked and "\n" not in typed and "://" not in typed and len(typed) <= NOTICE_MAX_CHARS:
        return "", files
    first, _, caption = typed.partition("\n")
    if is_placeholder(first) or (is_whatsapp and _IN_BRACKETS.fullmatch(first)):
        return caption, files
    return typed, files
