"""What a note's score is multiplied by when it is less likely to hold the answer, whatever its words."""

import functools
from collections.abc import Collection

import numpy as np

from mnemule.palace.kernels.arrays import Floats, Rows
from mnemule.palace.query.conversations import NOBODY
from mnemule.palace.query.corpus import Corpus
from mnemule.palace.source import IMPORTANCES, NEUTRAL_IMPORTANCE
from mnemule.palace.text import traits

ASSISTANT_PRIOR = 0.6
NOT_ASSISTANT_PRIOR = 0.6  # In its place, when the query asks what the assistant said.

# Only for turns. Small talk is a trait of conversations, and someone chose to write each stand-alone note.
IMPERSONAL_PRIOR = 0.91
QUESTION_PRIOR = 0.93
WRONG_KIND_PRIOR = 0.82  # It has no time, number or name, and the query asks for one.
NOT_OPENING_PRIOR = 0.92
EMPTY_PRIOR = 0.9  # Rises to 1 with the length.
FULL_LENGTH_TERMS = 24

ELSEWHERE_PRIOR = 0.6  # For each site, node or metadata value that the query names, and that the note lacks.

IMPORTANCE_STEP = 1.15  # Two steps up outweigh a wordier note, but not a missing half of the query.

_BY_IMPORTANCE = np.float32(IMPORTANCE_STEP) ** (np.arange(IMPORTANCES.stop, dtype=np.float32) - NEUTRAL_IMPORTANCE)
_FLAGS = np.arange(256)
_FULLNESS = np.sqrt(np.linspace(0, 1, FULL_LENGTH_TERMS + 1, dtype=np.float32))
_BY_LENGTH = np.float32(EMPTY_PRIOR) + np.float32(1 - EMPTY_PRIOR) * _FULLNESS


def priors(corpus: Corpus, notes: Rows, wanted: int, about_assistant: bool) -> Floats:
    """Returns each note's factor: how likely a note of its role, traits and length is to hold the answer."""
    flags = corpus.column("traits").take(notes)
    found = _by_role(about_assistant).take(flags)
    if talks := corpus.conversations:
        substance = _by_traits(wanted).take(flags) * _BY_LENGTH.take(corpus.length[notes], mode="clip")
        substance[talks.previous[notes] != NOBODY] *= NOT_OPENING_PRIOR
        found *= np.where(talks.of_note[notes] == NOBODY, np.float32(1), substance)
    return found


def by_place(notes: Rows, places: Collection[Rows]) -> Floats:
    """Returns each note's factor, which is 1 for those that belong to the most of these places."""
    belongs = np.sum([np.isin(notes, members) for members in places], axis=0)
    by_lack = ELSEWHERE_PRIOR ** np.arange(len(places) + 1)
    factors: Floats = by_lack.astype(np.float32).take(belongs.max(initial=0) - belongs)
    return factors


def by_importance(corpus: Corpus, notes: Rows) -> tuple[Floats, np.float32] | None:
    """Returns a factor of at most 1 for each note, and the lowest of them. None if all notes are neutral."""
    if not corpus.has_importance:
        return None
    factors = _BY_IMPORTANCE.take(corpus.at("importance", notes))
    lowest, highest = factors.min(initial=1), factors.max(initial=1)
    return (factors / highest, lowest / highest) if lowest < highest else None


@functools.cache
def _by_role(about_assistant: bool) -> Floats:
    assistant, other = (1.0, NOT_ASSISTANT_PRIOR) if about_assistant else (ASSISTANT_PRIOR, 1.0)
    return np.where(_FLAGS & traits.FROM_ASSISTANT, assistant, other).astype(np.float32)


@functools.cache
def _by_traits(wanted: int) -> Floats:
    table = np.where(_FLAGS & traits.FIRST_PERSON, 1.0, IMPERSONAL_PRIOR)
    table *= np.where(_FLAGS & traits.ENDS_IN_QUESTION, QUESTION_PRIOR, 1.0)
    if wanted:
        table *= np.where(_FLAGS & wanted, 1.0, WRONG_KIND_PRIOR)
    return table.astype(np.float32)
