"""The words of a piece of HTML, as team chats store their messages."""

import re
from html.parser import HTMLParser

_BREAKS = frozenset(("br", "p", "div", "li", "tr", "h1", "h2", "h3", "h4", "h5", "h6", "blockquote", "pre"))
_UNSEEN = frozenset(("script", "style", "legacyquote"))


def text_of_html(html: str) -> str:
    words = _Words()
    try:
        words.feed(html)
        words.close()
    except AssertionError:  # The parser's way to refuse a malformed declaration.
        return html
    return re.sub(r"\s*\n\s*", "\n", "".join(words.pieces)).strip()


class _Words(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.pieces: list[str] = []
        self._is_unseen = False
        self._link: tuple[str, int] | None = None  # The open link's address, and the place where its words start.

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        attributes = dict(attrs)
        if tag in _UNSEEN:
            self._is_unseen = True
        elif tag == "a":
            self._link = (attributes.get("href") or "", len(self.pieces))
        elif tag == "emoji":
            self.pieces.append(attributes.get("alt") or "")
        self._separate(tag)

    def handle_endtag(self, tag: str) -> None:
        if tag in _UNSEEN:
            self._is_unseen = False
        elif tag == "a" and self._link:
            address, start = self._link
            if address.startswith("http") and address not in "".join(self.pieces[start:]):
                self.pieces.append(f" ({address})")
            self._link = None
        self._separate(tag)

    def handle_data(self, data: str) -> None:
        if not self._is_unseen:
            self.pieces.append(data)

    def _separate(self, tag: str) -> None:
        if tag in _BREAKS:
            self.pieces.append("\n")
        elif tag == "td":
            self.pieces.append(" ")
