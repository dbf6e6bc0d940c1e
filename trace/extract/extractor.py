"""The extractor's interface: the statements of a message, and the reading of a query."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from mnemule.trace.extract.dates import Window
from mnemule.trace.extract.language import Languages
from mnemule.trace.extract.lexicon import TOKEN
from mnemule.trace.extract.pack_files import BUILT_IN
from mnemule.trace.extract.questions import named_period, read_question
from mnemule.trace.extract.statements import Question, Setting, Statement
from mnemule.trace.extract.time_phrases import TimePhrase, time_phrases
from mnemule.trace.extract.words import SENTENCE_MAX_CHARS

if TYPE_CHECKING:
    from mnemule.trace.extract.message_reader import MessageReader
    from mnemule.trace.extract.parser import Message, Parsed


@cache
def _built_in() -> Languages:
    return Languages(BUILT_IN)


class Extractor:
    """Reads text with the built-in language packs and the given pack files. Threads may share one."""

    def __init__(self, packs: Sequence[Path] = ()) -> None:
        # The caller's packs are read at once, so that a bad one is reported here and not by a later write.
        if packs:
            self._languages = Languages([*BUILT_IN, *map(Path, packs)]).checked()

    @cached_property
    def _languages(self) -> Languages:
        return _built_in()

    @cached_property
    def _reader(self) -> "MessageReader":
        from mnemule.trace.extract.message_reader import MessageReader  # It is large, and no search needs it.

        return MessageReader(self._languages)

    def statements(self, text: str, setting: Setting) -> list[Statement]:
        """Returns what a message states, in the order in which it does."""
        return self.stated(next(self.parse([(text, setting)])), setting)

    def parse(self, messages: Iterable["Message"]) -> Iterator["Parsed"]:
        """Splits messages into clauses for `stated`, which is quicker for many at once. It ignores `earlier`."""
        return self._reader.parse(messages)

    def stated(self, message: "Parsed", setting: Setting) -> list[Statement]:
        """Returns what a parsed message states, leaving out whatever its writer only pasted."""
        return self._reader.stated(message, setting)

    def read_query(self, text: str, speaker: str, now: datetime, dated: bool = True) -> tuple[Question, Window | None]:
        """Returns what a query asks of the facts and, unless `dated` is false, the period that it names.

        "I" is the speaker, and relative dates count from `now`.
        """
        tokens = TOKEN.findall(text[:SENTENCE_MAX_CHARS].replace("’", "'"))
        language = self._languages.detect(tokens, self._languages.all[0])
        words, _ = language.lexicon.read(tokens, asking=True)
        period = named_period(words, language, now) if dated else None
        return read_question(words, language.pack, speaker, now), period

    def time_phrases(self, text: str, now: datetime) -> list[TimePhrase]:
        """Returns the time phrases of a text with their places in it. Relative ones count from `now`."""
        return list(time_phrases(text[:SENTENCE_MAX_CHARS], self._languages, now))

    def is_declared(self, relation: str) -> bool:
        """Whether a pack names this relation. Any other is an attribute, in the writer's own words."""
        return relation in self._languages.relations

    def is_single(self, relation: str) -> bool:
        """Whether a new value retires the old. A relation that no pack declares is an attribute, so it does."""
        declared = self._languages.relations.get(relation)
        return declared is None or declared.single
