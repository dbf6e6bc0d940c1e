"""Finding what a writer has pasted: letters, mails and chats, in which "I" is somebody else."""

import bisect
import re
from collections.abc import Callable, Iterable, Iterator

from mnemule.trace.extract.pack_files import Pack

Stretch = tuple[int, int]

_OPENING = r"(?:^|(?<=[.!?:] ))[ \t>]*+"
_SAME_SENTENCE = r"[^.!?:\n]{0,80}?"
_NAME = r"(?-i:[^\W\d_a-z])[\w.'’-]{0,30}(?: [\w.'’-]{1,30}){0,3}"
_NAME_MAX_CHARS = 140
_LAST_NAME = re.compile(r"\n[-–— ]{0,3}(?P<name>[^\W\d_a-z][^\W\d_]+(?: [^\W\d_a-z][^\W\d_]+)?)\s*\Z")
_INTRODUCTION_END = re.compile(r"[:.!]\s|\n")  # Far quicker to look for than an introduction.
_BLANK_LINE = re.compile(r"\n[ \t\r]*\n")
_CHAT_LINE = re.compile(rf"^(?:\[?[\d:/., ]{{4,22}}(?:[ap]m)?\]?[ -]{{0,3}})?({_NAME}): ([^\n]*)", re.MULTILINE)


class Pasting:
    """Finds pasted text by the marks of every language, since a letter need not be in that of its introduction."""

    def __init__(self, packs: Iterable[Pack], is_common_word: Callable[[str], bool]) -> None:
        self._packs = list(packs)
        self._is_common_word = is_common_word
        document, header, sender = self._any("documents"), self._any("headers"), self._any("senders")
        not_own = f"(?!{_SAME_SENTENCE}{self._any('own')} {document})"
        pointed_at = f"{self._any('pointers')}{not_own}{_SAME_SENTENCE}{document}"
        before_a_colon = (
            pointed_at,  # "this letter"
            f"{self._any('arrivals')}{_SAME_SENTENCE}{document}",  # "I got a letter"
            f"{document} {sender}",  # "a letter from"
            f"['’]s {document}",  # "Tom's letter"
            rf"(?<!\bI )(?<!\bwe ){self._any('reports')}",  # "Tom wrote"
        )
        introductions = (
            rf"(?:{'|'.join(before_a_colon)}){_SAME_SENTENCE}:\s",
            rf"{pointed_at}{_SAME_SENTENCE}[.!?]?[ \t\r]*\n(?=[ \t\r]*\n)",  # "Is this letter real?", and a gap
            rf"{_OPENING}{self._any('presenters')}{not_own}{_SAME_SENTENCE}{document}{_SAME_SENTENCE}(?:[.!]\s|\n)",
            rf"^{document} {sender} [^.!?:\n]{{1,40}}\n",  # "Letter from Tom", as a title
        )
        self._introduction = _pattern("|".join(introductions))
        self._afterword = _pattern(rf"{self._any('back_pointers')} {document}|{document} {self._any('back_pointers')}")
        self._mail = _pattern(
            rf"^[ \t>-]*+{self._any('forwards')}"
            rf"|^{self._any('subjects')} ?:[^\d\n]{{1,120}}\n\r?\n"
            rf"|^{sender} ?: ?(?:[^\d\n]{{1,80}}|[^\n@]{{0,80}}@[^\n]{{1,80}})\n(?:\r?\n|{header} ?:)"
        )
        self._greeting = _pattern(
            rf"{_OPENING}(?:(?P<formal>{self._any('formal_greetings')})|{self._any('greetings')})"
            rf"(?: (?P<name>[\w.'’/ -]{{1,50}}?))?[ ]?(?:[,:!]|\r?$)"
        )
        self._closing = _pattern(
            rf"{_OPENING}(?:(?P<formal>{self._any('formal_closings')})|{self._any('closings')})"
            rf"(?:[,.!]?[ \t\r]*\n\s{{0,8}}|, )(?P<name>{_NAME})[ \t\r]*$"
        )
        self._confidant = _pattern(self._any("confidants"))
        self._own_label = _pattern(self._any("own_labels"))
        self._first_person = _pattern(f"{self._any('speaker', 'words')}|{self._any('my', 'words')}")

    def _any(self, name: str, table: str = "pasting") -> str:
        """Returns a pattern for any entry of this list, as whole words."""
        entries = {entry for pack in self._packs for entry in pack.tables[table].get(name, ())}
        choices = "|".join(re.escape(entry).replace("'", "['’]") for entry in sorted(entries, key=len, reverse=True))
        return rf"(?<!\w)(?:{choices})(?!\w)"

    def stretches(self, text: str, speaker: str) -> list[Stretch]:
        """Returns the parts of a message that its speaker didn't write. They may overlap."""
        closings = list(self._closing.finditer(text))
        found, resume = list(self._chat_lines(text, speaker)), 0
        for start, is_inline in sorted(self._starts(text, speaker, closings)):
            if start < resume:
                continue
            place = bisect.bisect_left(closings, start, key=lambda closing: closing.start())
            closing = closings[place] if place < len(closings) else None
            # A signature runs to the end of its paragraph, and so does a quotation that has none.
            last = closing.end() if closing else start if is_inline else len(text)
            resume = blank.start() if (blank := _BLANK_LINE.search(text, last)) else len(text)
            is_own = closing is not None and _is_named(closing["name"], speaker)
            # "Message from Ridge: pump 3 is in bay 7" is the writer's own news.
            is_news = is_inline and not self._first_person.search(text, start, resume)
            if not is_own and not is_news:
                found.append((start, resume))
        if "\n" in text and (afterword := self._afterword.search(text)):
            found.append((0, max(text.rfind("\n", 0, afterword.start()), 0)))
        return found

    def _starts(self, text: str, speaker: str, closings: list[re.Match[str]]) -> Iterator[tuple[int, bool]]:
        """Yields where pasted text begins, and whether that is on the line of its introduction."""
        for introduction in self._introduction.finditer(text) if _INTRODUCTION_END.search(text) else ():
            yield introduction.end(), introduction[0][-1] not in "\r\n"
        for mail in self._mail.finditer(text):
            yield mail.start(), False
        greetings = list(self._greeting.finditer(text))
        for greeting in greetings:
            if self._opens_a_letter(greeting, speaker, closings[-1] if closings else None):
                yield greeting.start(), False
        if not greetings and any(closing["formal"] for closing in closings) and not self._introduction.search(text):
            yield 0, False

    def _opens_a_letter(self, greeting: re.Match[str], speaker: str, closing: re.Match[str] | None) -> bool:
        """Whether a greeting opens a pasted letter.

        People greet an assistant too, but seldom sign or use their own name.
        """
        name = greeting["name"] or ""
        if self._confidant.search(name):
            return False
        if _is_named(name, speaker):
            return True
        text = greeting.string
        ends_its_line = text[greeting.end() : greeting.end() + 1] in ("\r", "\n")
        # Under a greeting that has a line to itself, a bare name on the last line is a signature.
        signature = closing or (ends_its_line and _LAST_NAME.search(text, max(len(text) - _NAME_MAX_CHARS, 0)))
        if signature and signature.start() >= greeting.end() and not _is_named(signature["name"], name):
            return not _is_named(signature["name"], speaker)
        return bool(greeting["formal"]) and (name[:1].isupper() or ends_its_line)

    def _chat_lines(self, text: str, speaker: str) -> Iterator[Stretch]:
        """Yields the lines of a pasted chat in which the other people speak of themselves."""
        lines = list(_CHAT_LINE.finditer(text)) if "\n" in text else []
        turns = [line for line in lines if self._confidant.fullmatch(line[1]) or not self._is_common_word(line[1])]
        if len(turns) < 2:
            return
        for line in turns:
            is_own = _is_named(line[1], speaker) or self._own_label.fullmatch(line[1])
            if not is_own and self._first_person.search(line[2]):
                yield line.span()


def _pattern(source: str) -> re.Pattern[str]:
    return re.compile(source, re.IGNORECASE | re.MULTILINE)


def _is_named(written: str, name: str) -> bool:
    """Whether two ways to write a name share a word, as "Ms Ines Duarte" and "ines" do."""
    return not set(re.findall(r"\w\w+", written.lower())).isdisjoint(re.findall(r"[^\W_]{2,}", name.lower()))
