"""A reading in a field note that fits no frame: a named thing, and then one figure."""

from collections.abc import Sequence

from mnemule.trace.extract.clauses import Clause, Sentence
from mnemule.trace.extract.discourse import Discourse
from mnemule.trace.extract.frame_fit import Match
from mnemule.trace.extract.frames import Element
from mnemule.trace.extract.measures import Value
from mnemule.trace.extract.pack_files import Pack
from mnemule.trace.extract.values import Values
from mnemule.trace.extract.words import Word

_SLOT = Element("value", frozenset({"<code>"}), relation="setting", readers=("measure", "number"))
_MEASURE = _SLOT._replace(tags=frozenset(), readers=("measure",))
_FIGURES = frozenset({"<number>", "<measure>", "<code>", "<clock>"})


def loose_reading(sentence: Sentence, index: int, pack: Pack, discourse: Discourse) -> Match | None:
    """Returns the reading in a clause such as "HPLC column pressure climbing, 310 bar", if it has just one.

    The thing must name what is measured, and only a word such as "climbing" or "steady" may come before the figure.
    """
    clause, words = sentence.clauses[index], sentence.words
    if clause.negated or clause.future or clause.formerly or clause.habitual:
        return None
    end = _end_of_attribute(words, clause)
    thing = discourse.thing(words[clause.start : end], pack) if end and sentence.is_field_note else None
    if not thing or not thing.attribute or not discourse.speaker or thing.name.lower() == words[end - 1].key:
        return None
    start = end
    while "<trend>" in words[start].tags or words[start].key in (",", ":", "-", "at", "to"):
        start += 1
    later = sentence.clause_at(start)
    value = _figure(sentence, pack, start) if start < len(words) - 1 else None
    if value is None or later.negated or later.doubted or later.modal:
        return None
    return Match(value.end, clause.start, "ATTRIBUTE", thing, ((_SLOT, value),))


def _end_of_attribute(words: Sequence[Word], clause: Clause) -> int:
    """Returns where the last attribute before a clause's first verb ends, or 0 if there is none."""
    end = 0
    for position in range(clause.start, clause.end):
        if "<trend>" in words[position].tags or (end and not _FIGURES.isdisjoint(words[position].tags)):
            break
        if "<attribute>" in words[position].tags:
            end = position + 1
    return end


def _figure(sentence: Sentence, pack: Pack, start: int) -> Value | None:
    values, word = Values(sentence, pack), sentence.words[start]
    if value := values.read(_MEASURE, start, len(sentence.words) - 1):
        return value
    is_a_figure = not _FIGURES.isdisjoint(word.tags) and word.text[:1].isdigit()
    return Value(word.text, start, start + 1, "number") if is_a_figure else None
