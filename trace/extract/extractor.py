"""The extractor's interface: the statements of a message, and the reading of a query."""

import bisect
import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from functools import cache, cached_property
from pathlib import Path

from mnemule.trace.extract.dates import Window
from mnemule.trace.extract.discourse import Discourse
from mnemule.trace.extract.language import Languages
from mnemule.trace.extract.lexicon import TOKEN
from mnemule.trace.extract.namesakes import differences
from mnemule.trace.extract.pack_files import BUILT_IN
from mnemule.trace.extract.parser import Heard, Message, Parsed, parse
from mnemule.trace.extract.pasted import Stretch
from mnemule.trace.extract.questions import named_period, read_question
from mnemule.trace.extract.recorder import Place
from mnemule.trace.extract.sentence_reader import SentenceReader
from mnemule.trace.extract.sentences import QUOTATION_MARK, SENTENCE_MAX_CHARS
from mnemule.trace.extract.statements import Question, Setting, Statement
from mnemule.trace.extract.time_phrases import TimePhrase, time_phrases

MESSAGE_MAX_STATEMENTS = 1_000
_PARTING = re.compile("[\n:,]")  # What could part a sentence from its introduction.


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

    def statements(self, text: str, setting: Setting) -> list[Statement]:
        """Returns what a message states, in the order in which it does."""
        return self.stated(next(self.parse([(text, setting)])), setting)

    def parse(self, messages: Iterable[Message]) -> Iterator[Parsed]:
        """Splits messages into clauses for `stated`, which is quicker for many at once. It ignores `earlier`."""
        return parse(self._languages, messages)

    def stated(self, message: Parsed, setting: Setting) -> list[Statement]:
        """Returns what a parsed message states, leaving out whatever its writer only pasted."""
        return [*differences(message.text), *self._own_statements(message, setting)][:MESSAGE_MAX_STATEMENTS]

    def _own_statements(self, message: Parsed, setting: Setting) -> list[Statement]:
        found = self._read(message.sentences, setting)
        # Looking for pasted text is dear, and matters only in the few messages that state something.
        if not found or (len(message.sentences) == 1 and not _PARTING.search(message.text)):
            return found
        pasted = self._languages.pasting.stretches(message.text, setting.speaker)
        return self._read(_own_part(message.sentences, pasted), setting) if pasted else found

    def _read(self, message: list[Heard], setting: Setting) -> list[Statement]:
        so_far: list[Heard] = []
        discourse = None  # Most messages have no sentence that passes the prefilter.
        is_pretending = False
        for heard in message:
            so_far.append(heard)
            if not (sentence := heard.parsed):
                continue
            if is_pretending and not sentence.is_real:
                continue
            discourse = discourse or Discourse(setting, self._languages.relations, so_far)
            if sentence.takes_back and len(so_far) > 1:
                discourse.found = [said for said in discourse.found if said.span[0] < so_far[-2].offset]
            SentenceReader(sentence, heard.language, discourse, Place(heard.offset, heard.written)).run()
            is_pretending = sentence.pretends
            if len(discourse.found) >= MESSAGE_MAX_STATEMENTS:
                break
        return _last_of_each(discourse.found)[:MESSAGE_MAX_STATEMENTS] if discourse and discourse.found else []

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


def _own_part(message: list[Heard], pasted: list[Stretch]) -> list[Heard]:
    """Returns the sentences, with each that ends in pasted text replaced by a mark that states nothing."""
    own = message.copy()
    ends = [heard.offset + len(heard.written) - 1 for heard in message]
    for start, end in pasted:
        for place in range(bisect.bisect_left(ends, start), bisect.bisect_left(ends, end)):
            own[place] = Heard(message[place].offset, QUOTATION_MARK, message[place].language)
    return own


def _last_of_each(statements: list[Statement]) -> list[Statement]:
    """Drops repeated statements. The last of each keeps its place, since later statements win."""
    latest = {(s.subject, s.relation, s.value, s.negated, s.tense, s.valid_from): s for s in statements}
    return [s for s in statements if latest[s.subject, s.relation, s.value, s.negated, s.tense, s.valid_from] is s]
