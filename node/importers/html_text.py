"""The words of a piece of HTML, as team chats store their messages.

`html.parser` takes time that grows with the square of the text where tags are never closed, so this uses patterns.
"""

import html
import re

_BREAKS = frozenset(("br", "p", "div", "li", "tr", "h1", "h2", "h3", "h4", "h5", "h6", "blockquote", "pre"))
_UNSEEN = re.compile(r"<(script|style|legacyquote)\b(?:(?!</?\1\b).)*+</\1>", re.DOTALL | re.IGNORECASE)
_LINK = re.compile(r"""<a\s[^<>]{0,500}?href=["'](http[^"'<>]*+)["'][^<>]*+>((?:(?!</?a\b).)*+)</a>""", re.DOTALL)
_TAG = re.compile(r"</?(?P<name>[A-Za-z][\w:-]*+)(?P<attributes>[^<>]*+)>")
_ALT = re.compile(r'\balt="([^"]*)"')


def text_of_html(markup: str) -> str:
    words = _TAG.sub(_in_place_of, _LINK.sub(_with_its_address, _UNSEEN.sub("", markup)))
    return "\n".join(filter(None, map(str.strip, html.unescape(words).split("\n"))))


def _with_its_address(link: re.Match[str]) -> str:
    address, words = link.groups()
    return words if address in words else f"{words} ({address})"


def _in_place_of(tag: re.Match[str]) -> str:
    name = tag["name"].lower()
    if name == "emoji" and (alt := _ALT.search(tag["attributes"])):
        return alt[1]
    return "\n" if name in _BREAKS else " " if name == "td" else ""
