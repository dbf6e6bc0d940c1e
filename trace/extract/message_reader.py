"""Reading the statements of a message, sentence by sentence."""

import bisect
import re
from collections.abc import Iterable, Iterator

from mnemule.trace.extract.discourse import Discourse
from mnemule.trace.extract.language import Languages
from mnemule.trace.extract.namesakes import differences
from mnemule.trace.extract.parser import Heard, Message, Parsed, parse
from mnemule.trace.extract.pasted import Stretch
from mnemule.trace.extract.recorder import Place
from mnemule.trace.extract.sentence_reader import SentenceReader
from mnemule.trace.extract.sentences import QUOTATION_MARK
from mnemule.trace.extract.statements import Setting, Statement

MESSAGE_MAX_STATEMENTS = 1_000
_PARTING = re.compile("[\n:,]")  # What could part a sentence from its introduction.


class MessageReader:
    """The part of the extractor that a write needs, and a search doesn't."""

    def __init__(self, languages: Languages) -> None:
        self._languages = languages

    def parse(self, messages: Iterable[Message]) -> Iterator[Parsed]:
        return parse(self._languages, messages)

    def stated(self, message: Parsed, setting: Setting) -> list[Statement]:
        found = differences(message.text)
        if message.is_promising:
            found += self._own_statements(message, setting)
        return found[:MESSAGE_MAX_STATEMENTS]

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
