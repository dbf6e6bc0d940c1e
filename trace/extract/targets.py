"""Judges whether a correction can be aimed at a statement, or other words lie between that it may as well mean."""

import itertools
from collections.abc import Sequence
from functools import cached_property

from mnemule.trace.extract.language import Language
from mnemule.trace.extract.lexicon import TOKEN
from mnemule.trace.extract.sentences import QUOTATION_MARK, SENTENCE_MAX_CHARS, sentences
from mnemule.trace.extract.statements import Setting, Statement
from mnemule.trace.extract.words import Word

REACH_MAX_SENTENCES = 4
# "Noted, thanks" says nothing that a correction could be aimed at.
ACKNOWLEDGEMENT_MAX_WORDS = 4
_VERBS = frozenset({"<verb>", "<modal>", "<auxiliary>"})
_NUMBERS = frozenset({"<number>", "<count>", "<measure>", "<clock>", "<date>", "<nth>"})

Placed = tuple[int, str]  # A sentence, after its offset in its message.


class Targets:
    """Judges the corrections of one message."""

    def __init__(self, setting: Setting) -> None:
        self._setting = setting

    @cached_property
    def _sentences_before(self) -> list[Placed]:
        return list(sentences(self._setting.earlier_text, frozenset()))[-REACH_MAX_SENTENCES:]

    def words_since(
        self, old: Statement, said: Sequence[Placed], language: Language, is_about_own_words: bool
    ) -> list[Word] | None:
        """Returns the words between a statement and a correction. None if it lies too far back.

        `said` is the last sentences of this message, the very last cut off where the correction starts.
        """
        if any(old is earlier for earlier in self._setting.earlier):
            own = self._sentences_before
            since = [] if is_about_own_words else self._reply()
            since += [written for _, written in said]
        else:
            own, since = list(said), []
        if own and old.span[1] <= own[0][0]:
            return None
        since = [*(written for offset, written in own if offset >= old.span[1]), *since]
        if len(since) > REACH_MAX_SENTENCES:
            return None
        rest = next((written[old.span[1] - at :] for at, written in reversed(own) if at < old.span[1]), "")
        trailing, *later = (language.lexicon.read(TOKEN.findall(written))[0] for written in (rest, *since))
        # "I live in Lisbon, near the harbour" is one thought, and "I'm allergic to nuts, and I want pizza" two.
        goes_on = not later or any(not _VERBS.isdisjoint(word.tags) for word in trailing)
        return [*(trailing if goes_on else ()), *itertools.chain(*later)]

    def _reply(self) -> list[str]:
        reply = self._setting.reply[-SENTENCE_MAX_CHARS:]
        return [reply] if "?" in reply or len(reply.split()) > ACKNOWLEDGEMENT_MAX_WORDS else []


def says_something(words: list[Word]) -> bool:
    """Whether the words are more than "oh", "wait" and "sorry"."""
    telling = (word for word in words if word.role not in ("filler", "not"))
    return any(word.content or "<verb>" in word.tags or word.key == QUOTATION_MARK for word in telling)


def holds_a_rival(words: list[Word], value: str) -> bool:
    """Whether something in the words could be the slip that this value corrects."""
    if any(map(str.isdigit, value)):
        return any(not _NUMBERS.isdisjoint(word.tags) or any(map(str.isdigit, word.key)) for word in words)
    if value[:1].isupper():
        return any("<capital>" in word.tags for word in words)
    return says_something([word for word in words if "<retracting>" not in word.tags])
