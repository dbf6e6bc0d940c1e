"""From messages to clauses: all that does not depend on what was said before.

Each step goes through a block of messages before the next begins. That keeps its code and tables in the processor's
caches, and is a quarter quicker than taking one message through every step.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from mnemule.trace.extract import clauses
from mnemule.trace.extract.clauses import Sentence
from mnemule.trace.extract.language import Language, Languages
from mnemule.trace.extract.lexicon import TOKEN
from mnemule.trace.extract.make_believe import doubt_make_believe
from mnemule.trace.extract.name_forms import MAY_HAVE_A_SIGN, with_plain_numbers
from mnemule.trace.extract.prefilter import FOREIGN, is_casual
from mnemule.trace.extract.sentences import has_digit, sentences
from mnemule.trace.extract.shorthand import MAY_HAVE_AN_ASIDE, without_asides
from mnemule.trace.extract.statements import Setting

BLOCK_MAX_CHARS = 32_768

Message = tuple[str, Setting]


@dataclass(slots=True)
class Heard:
    """One sentence of a message."""

    offset: int
    written: str
    language: Language
    parsed: Sentence | None = None  # None if the prefilter passed over it.


@dataclass(slots=True)
class Parsed:
    text: str
    sentences: list[Heard]
    is_promising: bool = False  # Whether any of its sentences passed the prefilter.


def parse(languages: Languages, messages: Iterable[Message]) -> Iterator[Parsed]:
    """Yields each message with its sentences, of which the promising ones are split into clauses."""
    block, chars = [], 0
    for message in messages:
        block.append(message)
        chars += len(message[0])
        if chars >= BLOCK_MAX_CHARS:
            yield from _parse_block(languages, block)
            block, chars = [], 0
    yield from _parse_block(languages, block)


def _parse_block(languages: Languages, messages: Sequence[Message]) -> list[Parsed]:
    usual, abbreviations, is_known = languages.all[0], languages.abbreviations, languages.is_known
    found = [
        Parsed(text, [Heard(at, written, usual) for at, written in sentences(text, abbreviations, is_known)])
        for text, _ in messages
    ]
    promising = []
    for message, (_, setting) in zip(found, messages, strict=True):
        language = usual
        for heard in message.sentences:
            letters = language.prefilter.letters(heard.written)
            if FOREIGN in letters:
                language = languages.detect(TOKEN.findall(heard.written), language)
                letters = language.prefilter.letters(heard.written).replace(FOREIGN, "")
            heard.language = language
            if language.prefilter.passes(heard.written, letters, setting.listener is not None):
                message.is_promising = True
                promising.append((heard, setting.said_at))

    tokens = [TOKEN.findall(heard.written) for heard, _ in promising]
    read = [heard.language.lexicon.read(own) for (heard, _), own in zip(promising, tokens, strict=True)]
    for (heard, said_at), (words, origins) in zip(promising, read, strict=True):
        if MAY_HAVE_AN_ASIDE.search(heard.written):
            words, origins = without_asides(words, origins)
        if has_digit(heard.written) and MAY_HAVE_A_SIGN.search(heard.written):
            words, origins = with_plain_numbers(words, origins)
        sentence = clauses.split(words, origins, heard.language.pack, said_at, is_casual(heard.written))
        heard.parsed = sentence
        if sentence.names_a_setting:
            doubt_make_believe(sentence)
        # In chat, "im allergic to kiwi??" is astonishment.
        astonished = sentence.casual and heard.written.endswith("??") and sentence.words[0].role == "speaker"
        _doubt_questions(sentence, "?" in heard.written[-3:] and not astonished)
    return found


def _doubt_questions(sentence: Sentence, marked: bool) -> None:
    """Marks the clauses of a question as doubted. Those before it may still state: "I'm vegan, any tips?"."""
    asking = False
    for clause in sentence.clauses:
        opening = sentence.words[clause.start].tags
        asking |= clause.inverted or (clause.start == 0 and "<asker>" in opening)
        if marked:
            asking |= not opening.isdisjoint(("<auxiliary>", "<modal>", "<asker>"))
            personal = sentence.casual or not opening.isdisjoint(("<speaker>", "<my>", "<first>"))
            clause.doubted |= clause is sentence.clauses[-1] or not personal
        clause.doubted |= asking
