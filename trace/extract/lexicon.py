"""From the tokens of a sentence to words of one language."""

import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, compress, count, pairwise

from mnemule.trace.extract.forms import Tags, unaccented
from mnemule.trace.extract.memo import Memo
from mnemule.trace.extract.pack_files import Pack
from mnemule.trace.extract.suffixes import Suffixes
from mnemule.trace.extract.words import FUNCTION_TAGS, Word

CACHE_MAX_WORDS = 40_000
STEM_MIN_CHARS = 3
SLIP_MIN_CHARS = 8  # A shorter word with a letter left out is too often another word.

# A capital and a full stop that have not ended their sentence are initials.
TOKEN = re.compile(
    r"[a-z]++(?= )"  # It is only a short cut, for most tokens.
    r"|(?:[A-Z]\.)++(?= [A-Z])|[$€£#/~°+-]?\w++(?:(?:[-./:@'&°]|://|,(?=\d)(?<=\d,))\w++)*+[%+#°€]*+|--?>|\S"
)
_NUMBER = re.compile(r"[~+-]?\d+(?:[.,]\d+)?(?:,\d{3})*(?:[-/]\d+(?:[.,]\d+)?)?")
_GLUED_UNIT = re.compile(r"[~+-]?\d+(?:[.,]\d+)*(?:-\d+(?:\.\d+)?)?(\D.*)|([$€£])\d[\d.,]*[km]?")
_PER_UNIT = re.compile(r"[a-z]+/([a-z]+)")
_SHAPES = (
    (re.compile(r"\d{4}-\d\d-\d\d|\d\d?[./]\d\d?[./]\d{4}"), frozenset({"<time>", "<date>"})),
    (re.compile(r"\d\d?:\d\d(?:[ap]m)?|\d\d?(?:\.\d\d)?[ap]m|\d\d?h\d\d"), frozenset({"<clock>"})),
    (re.compile(r"\d{1,3}(?:\.\d{1,3}){3}(?:[:/]\d+)?|\w+://.+|/.+|.+@.+\..+"), frozenset({"<code>", "<address>"})),
    (re.compile(r"v\d+(?:\.\w+)*(?:-\w+)?|\d+(?:\.\d+){2}(?:-?\w+)?"), frozenset({"<code>", "<version>"})),
)
_CODE = re.compile(r"\d|_|\w\w[./]\w\w")
_OPENERS = frozenset(':-*•(–—"¿¡')  # After one of these, as at the start, a capital letter makes no name.
_COMPOUND_HEADS = frozenset({"<job>", "<thing>", "<noun>"})
_STRETCHED = re.compile(r"(.)\1\1+")
_NOTHING: frozenset[str] = frozenset()
_CAPITAL = frozenset({"<capital>"})
# A capital letter in mid-sentence makes a name of any word ("Will", "Next") but these.
_NEVER_NAMES = frozenset(
    f"<{name}>" for name in ("speaker", "time", "my", "article", "listener", "your", "there", "it")
)


def lower(text: str) -> str:
    return text.replace("İ", "i").lower()


class Lexicon:
    """The vocabulary of one language."""

    def __init__(self, pack: Pack, literals: Iterable[str], suffixes: Suffixes | None) -> None:
        self._pack = pack
        self._spellings = {unaccented(form): meant for form, meant in pack.spellings.items()} | pack.spellings
        self._tags = Tags(pack, literals)
        self._suffixes = suffixes
        self._slips = {slip: word for word in pack.tables["words"].get("often_mistyped", ()) for slip in _slips(word)}
        endings = {name: tuple(ends) for name, ends in pack.tables["endings"].items()}
        self._noun_endings, self._file_endings = endings.pop("noun", ()), endings.pop("file", ())
        self._any_ending = tuple(chain(self._noun_endings, *endings.values()))
        self._endings = [(ends, f"<{name}>") for name, ends in endings.items()]
        phrases = {form for form in (*self._tags, *self._spellings) if " " in form}
        # In a statement, a cue for questions such as "reports to" must stay two words.
        asking = {form for forms in pack.tables["questions"].values() for form in forms}
        cues = {form for form in phrases & {*asking, *map(unaccented, asking)} if _is_only_a_cue(self._tags[form])}
        tokens_of = {phrase: TOKEN.findall(phrase) for phrase in phrases}
        self._phrases = _by_first_pair(tokens_of[phrase] for phrase in phrases - cues)
        self._question_phrases = _by_first_pair(tokens_of.values())
        self.entries = Memo(self._look_up, CACHE_MAX_WORDS)
        self.first_entries = Memo(partial(self._look_up, first=True), CACHE_MAX_WORDS)  # Where a capital makes no name.

    def read(self, tokens: list[str], asking: bool = False) -> tuple[list[Word], list[int]]:
        """Returns the words, and for each the index of the token that it starts at."""
        tokens, starts = _join_phrases(tokens, self._question_phrases if asking else self._phrases)
        entries = list(map(self.entries.__getitem__, tokens))
        openings = [0] if tokens else []
        if not _OPENERS.isdisjoint(tokens):
            openings += [at for at, token in enumerate(tokens[:-1], 1) if token in _OPENERS]
        for index in openings:
            if tokens[index][0].isupper():
                entries[index] = self.first_entries[tokens[index]]
        words = list(chain.from_iterable(entries))
        if len(words) == len(tokens):
            return words, starts
        return words, [start for start, entry in zip(starts, entries, strict=True) for _ in entry]

    def _look_up(self, text: str, first: bool = False) -> tuple[Word, ...]:
        key = lower(text)
        capital = text[0].isupper()
        named = capital and not first and not (text.isupper() and len(text) > 2)
        if capital and key.endswith("."):
            return (Word(text, key, _CAPITAL),)
        if key in self._spellings and not (named and key.isalpha() and " " not in self._spellings[key]):
            forms = self._spellings[key].split()
            return tuple(self._word(text if form.startswith("-") else form, form) for form in forms)
        if key in self._tags:
            return (self._known(text, key, capital, named),)
        if not named and self._suffixes and (parts_of := self._suffixes.split(key)):
            stem, suffix = parts_of
            return self._word(stem, stem), self._word(text[len(stem) :], suffix)
        if not named and (meant := self._slips.get(key)):
            return (self._word(meant, meant),)
        if key.isalpha() and not _STRETCHED.search(key):
            return (self._unknown(text, key, capital, named),)
        if "'" in key and (parts := self._split_at_apostrophe(text, first)):
            return parts
        if text[0] == "x" and text[1:].isdecimal():  # "fuses x12"
            return self._look_up("x") + self._look_up(text[1:])
        number, *rest = key.split("-")
        if rest and number.isdecimal() and len(rest) > 1 and all(part in self._tags for part in rest):  # "34-year-old"
            return tuple(word for part in (number, *rest) for word in self._look_up(part))
        if len(rest) == 1 and number in self._pack.numbers and rest[0] in self._pack.numbers:  # "forty-two"
            return self._look_up(number) + self._look_up(rest[0])
        if key.isalpha() and _STRETCHED.search(key):
            for form in (_STRETCHED.sub(r"\1", key), _STRETCHED.sub(r"\1\1", key)):
                if form in self._tags:
                    return (self._word(form, form),)
        return (self._unknown(text, key, capital, named),)

    def _word(self, text: str, key: str) -> Word:
        return Word(text, key, self._tags.get(key, _NOTHING))

    def _known(self, text: str, key: str, capital: bool, named: bool) -> Word:
        tags = self._tags[key]
        if named and len(text) == 1 and "<speaker>" not in tags:
            return Word(text, key, _CAPITAL | {"<letter>", *(tag for tag in tags if tag.startswith("<unit"))})
        if named and _NEVER_NAMES.isdisjoint(tags):
            return Word(text, key, tags - FUNCTION_TAGS - {"<verb>"} | _CAPITAL)
        if capital and ("<proper>" in tags or (text.isupper() and "<noun>" in tags)):
            tags |= _CAPITAL
        return Word(text, key, tags)

    def _split_at_apostrophe(self, text: str, first: bool) -> tuple[Word, ...]:
        left, _, right = text.partition("'")
        if lower(left) + "'" in self._tags or lower(left) + "'" in self._spellings:
            return self._look_up(left + "'", first=True) + self._look_up(right)
        left, _, right = text.rpartition("'")
        if left and ("'" + lower(right) in self._tags or "'" + lower(right) in self._spellings):
            return self._look_up(left, first) + self._look_up("'" + right)
        return ()

    def _unknown(self, text: str, key: str, capital: bool, named: bool) -> Word:
        if text[0] == "V" and key[1:].isdecimal():  # A valve's tag rather than a version.
            return Word(text, key, _CAPITAL | {"<code>"})
        if not key.isalpha() and (shape := self._shape(key)):
            return Word(text.removeprefix("#"), key, shape | _CAPITAL if capital else shape)
        if "-" not in key and len(key) > 1 and not key.endswith(self._any_ending):
            return Word(text, key, _CAPITAL if capital else _NOTHING)
        for ending in self._noun_endings:
            stem = key.removesuffix(ending)
            tags = self._tags.get(stem, _NOTHING)
            if "<noun>" in tags and len(stem) >= STEM_MIN_CHARS and "<proper>" not in tags:
                tags = tags - FUNCTION_TAGS - {"<verb>", "<plain>"} | {"<inflected>"}
                return Word(text, stem, tags | _CAPITAL if named else tags)
        tags = _CAPITAL | {"<letter>"} if named and len(text) == 1 else _CAPITAL if capital else _NOTHING
        head = self._tags.get(key.rpartition("-")[2], _NOTHING) & _COMPOUND_HEADS
        if len(head) > 1:
            return Word(text, key, tags | head | {"<known>"})
        for endings, tag in self._endings:
            if key.endswith(endings) and len(key) > STEM_MIN_CHARS + 2:
                if not named:
                    tags |= {tag, "<known>"}  # The capital stays, for "Ahmed" and "Irving".
                elif self._pack.order == "verb-second":  # Such languages capitalise their nouns.
                    tags |= {tag}
        return Word(text, key, tags)

    def _shape(self, key: str) -> frozenset[str]:
        if not any(map(str.isalnum, key)):
            return frozenset({key, "<symbol>"} if key in "=&/%°+@" or key.endswith("->") else {key, "<stop>"})
        if key.endswith(self._file_endings) and "://" not in key:
            return frozenset({"<code>", "<file>"})
        for pattern, tags in _SHAPES:
            if pattern.fullmatch(key):
                return tags
        if _NUMBER.fullmatch(key.removeprefix("#")):
            return frozenset({"<number>"})
        if glued := _GLUED_UNIT.fullmatch(key):
            unit = self._tags.get(glued[1] or glued[2], _NOTHING)
            if "<ordinal>" in unit:
                return frozenset({"<nth>"})
            if "<unit>" in unit:
                return frozenset({"<measure>", *(tag for tag in unit if tag.startswith("<unit:"))})
        if (per := _PER_UNIT.fullmatch(key)) and "<unit:duration>" in self._tags.get(per[1], _NOTHING):
            return frozenset({"<unit>", "<unit:rate>"})  # "strokes/min"
        return frozenset({"<code>"}) if _CODE.search(key) else _NOTHING


def _slips(word: str) -> Iterator[str]:
    """Yields a word with two letters swapped or one doubled and, if it is long, with one left out."""
    for place in range(1, len(word)):
        start, letter, rest = word[:place], word[place], word[place + 1 :]
        yield start + rest[:1] + letter + rest[1:]
        yield start + letter + letter + rest
        if len(word) >= SLIP_MIN_CHARS:
            yield start + rest


def _join_phrases(tokens: list[str], phrases: dict[tuple[str, str], list[list[str]]]) -> tuple[list[str], list[int]]:
    """Returns the tokens with each known phrase as one, and the index that each had."""
    keys = lower("\n".join(tokens)).split("\n")
    starts = list(range(len(tokens)))
    joined, resume = tokens.copy(), 0
    for index in compress(count(), map(phrases.__contains__, pairwise(keys))):
        for phrase in phrases[keys[index], keys[index + 1]] if index >= resume else ():
            if keys[index : index + len(phrase)] == phrase:
                resume = index + len(phrase)
                place = index - (len(tokens) - len(joined))
                joined[place : place + len(phrase)] = [" ".join(tokens[index:resume])]
                del starts[place + 1 : place + len(phrase)]
                break
    return joined, starts


def _is_only_a_cue(tags: frozenset[str]) -> bool:
    classes = [tag for tag in tags if tag.startswith("<") and tag != "<known>"]
    return bool(classes) and all(tag.startswith("<asks:") for tag in classes)


def _by_first_pair(phrases: Iterable[list[str]]) -> dict[tuple[str, str], list[list[str]]]:
    """Indexes phrases, each a list of tokens, by their first two tokens and with the longest first."""
    index: dict[tuple[str, str], list[list[str]]] = {}
    for tokens in sorted(phrases, key=len, reverse=True):
        index.setdefault((tokens[0], tokens[1]), []).append(tokens)
    return index
