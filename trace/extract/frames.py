"""Frames: the clause shapes that packs declare, such as "WHO work at|for {works_at}"."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from mnemule.trace.extract.pack_files import Pack, Relation, Source, bad_pack
from mnemule.trace.extract.words import NOW, NUMBERS, OWNER_TAGS, WHOLE_MEASURES

SUBJECT_SLOTS = ("WHO", "WHO!", "WHOSE", "NEXT", "THING", "GEAR", "ITEM", "ATTRIBUTE", "OCCASION")
THING_SLOTS = SUBJECT_SLOTS[4:]
# Relations that the reader works out from the clause or from what was said before.
_CORRECTING = ("correction", "retraction")
COMPUTED_RELATIONS = ("link", "setting", "favourite", "place", "post", "called", "successor", *_CORRECTING)
# Kinds of value that are read by code. Any other kind is a class of words.
_NUMBER_READERS = ("number", "age", "measure", "spec")
READERS = ("any", "name", "label", "word", "when", "back", "nothing", "spot", "site", *_NUMBER_READERS)
# Classes that the lexicon gives to words by itself, so that no pack lists them.
_NUMBER_SHAPES = ("nth", "number", "count", "code", "measure", "version", "address", "clock")
SHAPES = ("capital", "link", "unit", "verb", "ing", *_NUMBER_SHAPES)
BLANK = "<blank>"  # Stands for the tags of a word that has none.
_READER_NEEDS = {
    "number": NUMBERS,
    "age": NUMBERS | {"<nth>"},
    "measure": NUMBERS | WHOLE_MEASURES | {"<every>"},
    "name": frozenset({BLANK, "<capital>", "<title>", "<proper>"}),
    "site": frozenset({"<place>", "<number>", "<code>", "<letter>"}),
    "spec": frozenset({"<number>", "<code>", "<measure>"}),
    "back": frozenset({"<it>", "<there>", "<them>"}),
}
_CLAUSE_ENDS = frozenset({"<stop>", "<join>"})
_PERSON_WORDS = frozenset(
    {BLANK, "<speaker>", "<listener>", "<person>", "<capital>", "<link>", "<pet>", "<suffix>", "<the_user>"}
)
# The last word of a person, or the start of a clause that leaves its subject out.
_PERSON_ENDS = _PERSON_WORDS | _CLAUSE_ENDS | {"<relative>"}
_MEASURED = WHOLE_MEASURES | {"<unit>", "<every>"}
_ATTRIBUTE_ENDS = frozenset({"<attribute>", "<code>", "<number>", "<letter>", "<thing>"})
_STATUS_CLASSES = frozenset({"<status>", "<state>", "<outcome>"})
_KEYWORDS = (*SUBJECT_SLOTS, "...", "$", "NOW")
_SLOT = re.compile(r"\{(-?)(\w+)(?::([\w|!]+))?\}")


class Element(NamedTuple):
    """One step of a frame."""

    kind: str  # "word", "value", "...", "$", "NOW", or a subject slot.
    tags: frozenset[str] = frozenset()  # The words that fit; for a value, the classes that its head may be in.
    optional: bool = False
    relation: str = ""
    ends: bool = False
    readers: tuple[str, ...] = ()
    barred: frozenset[str] = frozenset()
    followers: frozenset[str] = frozenset()  # The next word has one of these tags. Empty if it may be any.


class Need(NamedTuple):
    """A word that a clause must have for a frame to fit, and what must stand just before it, if anything."""

    tags: frozenset[str]
    after: frozenset[str] = frozenset()


class Frame(NamedTuple):
    kind: str  # One of FRAME_KINDS, or "tail".
    elements: tuple[Element, ...]
    needs: tuple[Need, ...]


def compile_frames(pack: Pack, relations: Mapping[str, Relation]) -> list[Frame]:
    """Returns the pack's frames, in the order to try them: people before things, then the most specific."""
    classes = _classes(pack)
    frames = []
    for kind, sources in pack.frames.items():
        for source in sources:
            elements = _parse(source, relations, classes)
            if not any(element.kind in SUBJECT_SLOTS for element in elements) and not _is_repair(elements):
                raise bad_pack(source.path, f"the frame {source.text!r} has no subject")
            if not _needs(elements):
                raise bad_pack(source.path, f"the frame {source.text!r} needs a word or a class to be found by")
            orders = _verb_second(elements) if pack.order == "verb-second" and kind != "mentions" else [elements]
            frames += [Frame(kind, _with_followers(order), _needs(order)) for order in orders]
    return sorted(frames, key=_rank)


def compile_tails(pack: Pack, relations: Mapping[str, Relation]) -> dict[str, list[Frame]]:
    """Returns by relation the frames that may follow its value, as "at St Anne's" follows "a nurse"."""
    classes = _classes(pack)
    return {
        relation: [Frame("tail", _parse(source, relations, classes), ()) for source in sources]
        for relation, sources in pack.tails.items()
    }


def literals(pack: Pack) -> set[str]:
    """Returns the words that a pack's frames spell out."""
    parts = {part for group in (*pack.frames.values(), *pack.tails.values()) for f in group for part in f.text.split()}
    words = (part for part in parts if part not in _KEYWORDS and "{" not in part)
    return {choice for part in words for choice in _choices(part) if not choice.startswith("<")}


def _choices(part: str) -> list[str]:
    return part.removesuffix("?").lower().replace("_", " ").split("|")


def _classes(pack: Pack) -> set[str]:
    tables = ("words", "nouns", "endings", "actions")
    return {*SHAPES, *(name for table in tables for names in pack.tables[table] for name in names.split())}


def _parse(source: Source, relations: Mapping[str, Relation], classes: set[str]) -> tuple[Element, ...]:
    try:
        elements = tuple(_element(part, relations, classes) for part in source.text.split())
    except ValueError as error:
        raise bad_pack(source.path, f"in the frame {source.text!r}, {error}") from error
    if not any(element.kind == "value" for element in elements):
        raise bad_pack(source.path, f"the frame {source.text!r} has no value")
    return elements


def _element(part: str, relations: Mapping[str, Relation], classes: set[str]) -> Element:
    if part in _KEYWORDS:
        return Element(part)
    if "{" in part or "}" in part:
        return _slot(part, relations, classes)
    choices = _choices(part)
    for choice in choices:
        if not choice.strip():
            raise ValueError(f"{part!r} has an empty choice")
        if choice.startswith("<") and choice.strip("<>") not in classes:
            raise ValueError(f"no words are in the class {choice}")
    return Element("word", frozenset(choices), optional=part.endswith("?"))


def _slot(part: str, relations: Mapping[str, Relation], classes: set[str]) -> Element:
    slot = _SLOT.fullmatch(part)
    if not slot:
        raise ValueError(f"{part} is not of the form {{relation}} or {{relation:kind}}")
    ends, relation, own_kinds = slot.groups()
    if relation not in relations and relation not in COMPUTED_RELATIONS:
        raise ValueError(f"the relation {relation} is not declared under [relations]")
    kinds = (own_kinds or relations.get(relation, Relation()).value).split("|")
    if not any(kind in READERS or kind in classes for kind in kinds):
        raise ValueError(f"{'|'.join(kinds)} is neither a kind of value nor a class of words")
    for kind in own_kinds.split("|") if own_kinds else ():
        if kind not in READERS and kind.removeprefix("!") not in classes:
            raise ValueError(f"{kind} is neither a kind of value nor a class of words")
    return Element(
        "value",
        frozenset(f"<{kind}>" for kind in kinds if kind not in READERS and not kind.startswith("!")),
        relation=relation,
        ends=bool(ends),
        readers=tuple(kind for kind in kinds if kind in READERS),
        barred=frozenset(f"<{kind[1:]}>" for kind in kinds if kind.startswith("!")),
    )


def _is_repair(elements: tuple[Element, ...]) -> bool:
    return any(element.relation in _CORRECTING for element in elements)


def _needs(elements: tuple[Element, ...]) -> tuple[Need, ...]:
    """Returns the words that a clause must have for these elements to fit it."""
    needs = []
    after: frozenset[str] = frozenset()
    for step, element in enumerate(elements):
        if element.kind == "NOW":
            needs.append(Need(NOW.tags))
            continue
        if element.optional:
            after = after and after | element.tags
            continue
        if element.kind == "ATTRIBUTE":
            needs.append(Need(frozenset({"<attribute>", "<code>"})))
        elif element.kind == "OCCASION":
            needs.append(Need(frozenset({"<occasion>"})))
        elif element.kind == "WHOSE":
            needs.append(Need(OWNER_TAGS | {"<possessive>"}))
        elif element.kind == "word":
            needs.append(Need(element.tags, after))
        elif element.kind == "value" and all(reader in _READER_NEEDS for reader in element.readers):
            tags = element.tags.union(*(_READER_NEEDS[reader] for reader in element.readers))
            needs.append(Need(tags, after | {"<roughly>"} if after and _first_tags(element) else frozenset()))
            if element.readers == ("measure",):
                needs.append(Need(_MEASURED | element.tags))
        elif element.kind == "$" and after:
            needs.append(Need(_CLAUSE_ENDS, after))
        after = _last_tags(elements, step)
    return tuple(needs)


def _last_tags(elements: tuple[Element, ...], step: int) -> frozenset[str]:
    """Returns the tags of the word at which the element ends, or none if that may be any word."""
    element = elements[step]
    if element.kind in ("WHO", "WHO!", "NEXT") and not step:
        return _PERSON_ENDS
    if element.kind == "WHOSE":
        return OWNER_TAGS | {"<possessive>"}
    if element.kind == "ATTRIBUTE" and all(later.kind != "word" or later.optional for later in elements[step:]):
        return _ATTRIBUTE_ENDS
    one_word = element.kind == "value" and not element.readers and element.tags <= _STATUS_CLASSES
    return element.tags if element.kind == "word" or one_word else frozenset()


def _first_tags(element: Element) -> frozenset[str]:
    """Returns the tags of the element's first word, or none if that may be any word."""
    if element.kind == "word":
        return element.tags
    is_one_word = element.kind == "value" and element.tags <= _STATUS_CLASSES | {"<code>"}
    if is_one_word and set(element.readers) <= _READER_NEEDS.keys() - {"site", "spec"}:
        return element.tags.union(*(_READER_NEEDS[reader] for reader in element.readers), ["<roughly>"])
    return frozenset()


def _with_followers(elements: tuple[Element, ...]) -> tuple[Element, ...]:
    followers: frozenset[str] = frozenset()
    marked = []
    for element in reversed(elements):
        marked.append(element._replace(followers=followers))
        followers = (followers and followers | element.tags) if element.optional else _first_tags(element)
    return tuple(reversed(marked))


def _verb_second(elements: tuple[Element, ...]) -> list[tuple[Element, ...]]:
    """Returns the orders in which a frame may occur where the verb comes second: plain, inverted or verb last."""
    if len(elements) < 3 or elements[0].kind not in SUBJECT_SLOTS or elements[0].kind == "WHOSE":
        return [elements]
    subject, verb, rest = elements[0], elements[1], elements[2:]
    if verb.kind != "word" or verb.optional or not verb.tags.isdisjoint((":", "=")):
        return [elements]
    stated = subject._replace(kind="WHO!") if subject.kind == "WHO" else subject
    if rest[-1].kind == "$":
        return [elements, (verb, stated, *rest)]
    return [elements, (verb, stated, *rest), (stated, *rest, verb), (*rest, verb, stated, Element("$"))]


def _rank(frame: Frame) -> tuple[bool, int]:
    about_things = any(element.kind in THING_SLOTS for element in frame.elements)
    weight = sum(
        1 + (element.kind == "word" or not element.readers)
        for element in frame.elements
        if element.kind in ("word", "value") and not element.optional
    )
    return about_things, sum(element.kind == "..." for element in frame.elements) - 2 * weight
