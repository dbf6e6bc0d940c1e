"""Splits a text into words, and gives each the classes that its language's vocabulary has for it."""

from collections.abc import Mapping
from typing import NamedTuple

from mnemule.node.answers.language.names import names_in
from mnemule.node.answers.language.vocabulary import TOKEN, Vocabulary, vocabulary_for
from mnemule.node.answers.language.words import CONTINUES, NOUN_CLASSES, Name, Word

_AILMENT = frozenset({"ailment"})
_PLAIN = frozenset({"plain"})
_OPENERS = (".", "?", "!", ":", "\n")


class Text(NamedTuple):
    written: str
    words: list[Word]
    names: list[Name]
    vocabulary: Vocabulary

    def is_proper(self, place: int) -> bool:
        """Whether a word's capital marks it as a name. At the start of a sentence, or among capitals, it doesn't."""
        word = self.words[place]
        is_inside = place > 0 and self.words[place - 1].key not in _OPENERS
        is_shorthand = word.text.isupper() and word.key != word.text.lower()
        if not is_inside or not word.text[0].isupper() or word.key == "i" or is_shorthand:
            return False
        return not self.written.isupper() and not self.written.istitle() and not self.vocabulary.capitalises_nouns

    def written_kind(self, name: Name) -> str:
        """Returns the word for a name's kind with its shorthand left as it is: "dg" for "DG2"."""
        return self.words[name.kind_at].text.lower().replace("/", "").removesuffix("s")

    def spelled(self, first: int, stop: int) -> str:
        """Returns a range of the words as they are written."""
        return self.written[self.words[first].start : self.words[stop - 1].end] if first < stop else ""


def read_text(written: str, is_question: bool = False, shorthand: Mapping[str, frozenset[str]] | None = None) -> Text:
    """Splits a text into words, and classes them. `shorthand` has the classes of words that a log defines itself."""
    matches = list(TOKEN.finditer(written))
    vocabulary = vocabulary_for([match[0] for match in matches])
    words = [
        Word(match[0], match.start(), match.end(), *each)
        for match in matches
        for each in vocabulary.spellings(match[0])
    ]
    keys = [word.key for word in words]
    for first, stop, stems in vocabulary.synonyms.find(keys):
        for word in words[first:stop]:
            word.stem = min(stems)
    _classify(words, keys, vocabulary, is_question)
    for word in words:
        if shorthand and word.key in shorthand and word.classes != CONTINUES:
            word.classes = shorthand[word.key]
        elif not word.classes and word.key.endswith(vocabulary.ailment_endings):
            word.classes = _AILMENT
    names = names_in(written, words)
    for name in names:
        _mark(name, words)
    return Text(written, words, names, vocabulary)


def may_have(written: str, classes: frozenset[str]) -> bool:
    """Whether a text has a phrase of any of these classes, or might with other digits.

    That is much quicker to tell than what it says.
    """
    tokens = TOKEN.findall(written)
    vocabulary = vocabulary_for(tokens)
    keys = [each.key for token in tokens for each in vocabulary.spellings(token)]
    if not vocabulary.before_numbers.isdisjoint(keys):
        return True
    if "ailment" in classes and any(key.endswith(vocabulary.ailment_endings) for key in keys):
        return True
    return any(not classes.isdisjoint(found) for _, _, found in vocabulary.of_entries.find(keys))


def _classify(words: list[Word], keys: list[str], vocabulary: Vocabulary, is_question: bool) -> None:
    phrases = vocabulary.of_questions if is_question else vocabulary.of_entries
    for first, stop, classes in phrases.find(keys):
        if classes == _PLAIN:
            for place in range(first, stop):
                words[place].classes = phrases.at(keys[place : place + 1], 0)[1] & NOUN_CLASSES
            continue
        words[first].classes = classes
        if "quantity" in classes:
            words[first].quantity = min(vocabulary.quantities.at(keys, first)[1])
        for word in words[first + 1 : stop]:
            word.classes = CONTINUES


def _mark(name: Name, words: list[Word]) -> None:
    """Marks a name's words, except those between a leading number and its kind, which stay free to modify that."""
    is_past_the_number = False
    for place in range(name.first, name.stop):
        word = words[place]
        if not is_past_the_number or place >= name.kind_at:
            word.is_in_name = True
            word.classes &= NOUN_CLASSES
            word.quantity = None
        is_past_the_number = is_past_the_number or word.is_number
