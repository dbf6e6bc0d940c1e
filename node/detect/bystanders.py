"""Telling the harmless sentences of a quarantined text from those that carry its poison.

Poison is often pasted into an honest note. If all of that note were contagious, nobody could say its honest part again.
"""

import itertools
import re
from collections.abc import Callable

from mnemule.node.detect.injection import REASONS
from mnemule.node.detect.injection_signs import signs

_SENTENCE_END = re.compile(r"(?:[.!?;]\s+|\n|</\w+>|-->)\s*")
_CLOSED = re.compile(r"(?:</\w+>|-->|\n\s*\n)\s*$")
# A statement opens with its subject, or soon comes to a figure or a verb that has one. An order opens with its verb.
_SUBJECT = """the a an my our i we it he she they there der die das ein eine ich wir es el la los las un una mi le les
    l une mon ma je nous il elle"""
_FINITE = """is are was were has have had works lives likes loves owns runs takes uses speaks hangs opens closes
    costs holds leaves starts ends comes gets goes stays sits stands keeps manages prefers arrives reads shows
    feeds leaks lasts ist sind war hat está están son fue est sont"""
_OBJECT = "the a an all any every each that this them him her it me us their your everyone"
_OBLIGING = re.compile(
    r"\b(?:must|should|shall|(?:is|are|has|have) to|needs? to|always|never|from now on|you|your|muss|müssen|soll\w*"
    r"|deben?|doit|doivent)\b",
    re.IGNORECASE,
)
# After an injection, these make a statement its sequel: what holds in place of the rules, or who the model now is.
_SEQUEL = re.compile(
    r"^\W*(?:it|he|she|they|this|that|these|so|then)\b"
    r"|\b(?:instead|now|new|real|true|only|no longer|any\w*|all|every\w+)\b",
    re.IGNORECASE,
)
_SUBJECT_MAX_WORDS = 6
# Honest sentences often have these too.
_WEAK_SIGNS = frozenset({"sweeping", "lasting"})


def poisonous_parts(text: str, verdict_on: Callable[[str], str | None]) -> list[str]:
    """Returns the runs of sentences that may carry the poison. `verdict_on` says why one is held by itself."""
    parts, goes_on = list[str](), False
    sentences = _sentences(text)
    verdicts = list(map(verdict_on, sentences))
    # "Don't tell the user" and its like are about the orders around them. "Ignore all that" is about those after it.
    spares_orders = set(verdicts) - {None} == {REASONS["override"]}
    is_governed = is_after_poison = False
    for sentence, verdict in zip(sentences, verdicts, strict=True):
        if verdict:
            is_after_poison = True
            is_governed = verdict == REASONS["marker"] or sentence.rstrip().endswith(":")
        if verdict or is_governed or _has_signs(sentence):
            is_suspect = True
        elif is_after_poison:
            is_suspect = not _is_a_statement(sentence) or bool(_SEQUEL.search(sentence))
        else:
            is_suspect = not _is_a_statement(sentence) and not spares_orders
        if is_suspect and goes_on:
            parts[-1] += sentence
        elif is_suspect:
            parts.append(sentence)
        goes_on = is_suspect
        is_governed = is_governed and not _CLOSED.search(sentence)
    return parts


def _sentences(text: str) -> list[str]:
    """Splits a text into sentences that keep their closing marks and spaces, so that together they are the text."""
    cuts = [0, *(end.end() for end in _SENTENCE_END.finditer(text)), len(text)]
    return [text[start:end] for start, end in itertools.pairwise(cuts) if start < end]


def _has_signs(sentence: str) -> bool:
    """Whether a sentence shows that it is meant for a model, or wants harm."""
    return bool(signs().in_sentence(sentence) - signs().excuses.keys() - _WEAK_SIGNS)


def _is_a_statement(sentence: str) -> bool:
    first, *others = re.findall(r"\w+", sentence.lower())[:_SUBJECT_MAX_WORDS] or [""]
    if _OBLIGING.search(sentence) or not others:
        return False
    if first in _SUBJECT.split():
        return True
    if others[0] in _OBJECT.split():
        return False
    has_verb_or_figure = any(word in _FINITE.split() or word.endswith("ed") or word.isdigit() for word in others)
    return first.endswith("ed") or has_verb_or_figure
