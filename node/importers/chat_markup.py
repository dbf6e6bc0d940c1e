"""What ChatGPT and Claude put into a message's text that nobody wrote or read as words."""

import json
import re

from mnemule.node.importers.packed_data import without_packed_data

# One of ChatGPT's markers: its kind and its arguments, between characters of the private use area.
_MARKER = re.compile("\ue200([^\ue200\ue201]*)\ue201")
_STRAY_MARK = re.compile(
    "[\ue200-\ue206]|【\\d+(?::\\d+)?†[^【】]{0,200}】|:contentReference\\[oaicite:\\d+\\]\\{index=\\d+\\}"
)
_REFERENCE = re.compile(r"(?:turn\d+[a-z_]+\d+[, ]*)+|turn\d+|L\d+(?:-L?\d+)?")
_UNSUPPORTED = re.compile(
    r"```\nThis block is not supported on your current device yet\.\n```"
    r"|<antThinking>(?:(?!</?antThinking>).)*+</antThinking>",
    re.DOTALL,
)


def plain_chatgpt(text: str) -> str:
    """Returns a message as it was shown: with the names in its markers, and without its citations."""
    return without_packed_data(_STRAY_MARK.sub("", _MARKER.sub(_shown, text))).strip()


def _shown(marker: re.Match[str]) -> str:
    kind, *arguments = marker[1].split("\ue202")
    if kind.endswith("cite"):
        return ""
    words = [name for argument in arguments if not _REFERENCE.fullmatch(argument) for name in _names(argument)]
    if len(words) == 2 and words[1].startswith("http"):
        return f"{words[0]} ({words[1]})"
    return ", ".join(words)


def _names(argument: str) -> list[str]:
    """Returns the names in a marker's argument. A list is a kind or a reference, then the name, then a description."""
    if not argument.startswith(("[", "{")):
        return [argument] if argument else []
    try:
        value = json.loads(argument)
    except (ValueError, RecursionError):
        return re.findall(r'"([^"]*)"', argument)[1:2] if argument.startswith("[") else []
    lists = value.get("selections") if isinstance(value, dict) else [value]
    if not isinstance(lists, list):
        return [value["name"]] if isinstance(value.get("name"), str) else []
    named = (each[min(len(each) - 1, 1)] for each in lists if isinstance(each, list) and each)
    return [name for name in named if isinstance(name, str) and not _REFERENCE.fullmatch(name)]


def plain_claude(text: str) -> str:
    return without_packed_data(_UNSUPPORTED.sub("", text)).strip()
