"""Fuses the signals into one score, and yields the hits in order."""

import functools
from collections.abc import Collection, Generator, Iterator

import numpy as np

from mnemule.palace.kernels.arrays import Floats, Mask, Rows
from mnemule.palace.kernels.postings import Matches
from mnemule.palace.kernels.ranking import leading
from mnemule.palace.kernels.sets import are_among, distinct
from mnemule.palace.query.conversations import NOBODY, Conversations
from mnemule.palace.query.corpus import Corpus
from mnemule.palace.query.hit import Hit
from mnemule.palace.query.inquiry import Inquiry
from mnemule.palace.query.keywords import Lookup, look_up
from mnemule.palace.rank import bm25, likeness
from mnemule.palace.rank.likeness import Likeness
from mnemule.palace.rank.priors import by_importance, by_place, priors
from mnemule.palace.source import DAY_MS, Period
from mnemule.palace.text import traits

# Each signal is in 0..1. The score is their weighted mean, times the note's prior.
WEIGHTS = {
    "keywords": 1.1,
    "hologram": 3.0,
    "meaning": 2.6,
    "neighbours": 3.6,
    "conversation": 2.0,
    "answer": 1.2,
    "meaning_of_conversation": 2.2,
    "meaning_of_question": 1.2,
    "speaker": 2.5,
    "date": 4.7,
}
# With an encoder, its view of a conversation and of a question takes over part of these.
WEIGHTS_WITH_MEANING = WEIGHTS | {"keywords": 0.7, "hologram": 2.1, "conversation": 1.2, "answer": 0.3}
# A stand-alone note is its own context, so that it competes with turns on equal terms.
CONTEXT_OF = {
    "keywords": ("neighbours", "conversation", "answer"),
    "meaning": ("meaning_of_conversation", "meaning_of_question"),
}
# A note must not lose its place for still awaiting its vector.
STAND_IN_FOR = {"meaning": "keywords", "meaning_of_conversation": "conversation", "meaning_of_question": "answer"}
BY_WORDS = ("keywords", "hologram", "neighbours", "conversation", "answer")

# Among turns, the words of a question are spread over several, so less of it in one is good evidence.
TRUSTED_COVERAGE_OF_TURNS = 0.6
MEANING_POWER = 0.7
BREVITY_DISCOUNT = 0.3
FULL_NOTE_TERMS = 16

LATER_NAME_SHARE = 0.5  # In "What did Ann tell Bob?", the answer is more often Ann's.
ASSISTANT_WINDOW_SHARE = 0.3  # An assistant's long turns have a little of everything.
TOLD_WITHIN_DAYS = 7  # Things are often told some days after they happen.
NEARBY_DAYS = 14
FIRST_BATCH_HITS = 16

_FULLNESS = np.sqrt(np.linspace(0, 1, FULL_NOTE_TERMS + 1), dtype=np.float32)
_BY_BREVITY = 1 - BREVITY_DISCOUNT * (1 - _FULLNESS)  # By a note's length.


def rank(
    corpus: Corpus, inquiry: Inquiry, places: Collection[Rows], meaning: Likeness | None, among: Mask | None = None
) -> Iterator[Hit]:
    """Yields the notes of the corpus that match, best first. `places` has the notes of each place that it names.

    With `among`, it yields only those notes, and their scores are the same.
    """
    wording, period = inquiry.wording, inquiry.period
    lookup = look_up(wording, corpus) if corpus.notes else None
    if lookup is None:
        return
    about_assistant = wording.about_assistant and bool((corpus.column("traits") & traits.FROM_ASSISTANT).any())
    importance = bm25.importances(lookup.keywords, corpus)
    by_keywords = bm25.of_passages(lookup.keywords, importance, corpus)
    alike = {"hologram": likeness.of_holograms(corpus, lookup.code, by_keywords)}
    if meaning:
        alike["meaning"] = meaning
    matching = corpus.in_notes(by_keywords, keeps_best=True)
    if period and inquiry.asks_only_when:
        days = corpus.column("time_ms") // DAY_MS
        matching = _including(matching, np.flatnonzero((days >= period.first) & (days <= period.last)), corpus.notes)
    notes, signals = _signals(lookup, importance, corpus, matching, alike, about_assistant)
    if period:
        signals["date"] = _date(corpus.at("time_ms", notes) // DAY_MS, period)

    weights = _weights(tuple(signals))
    prior = priors(corpus, notes, wording.wanted_traits, about_assistant)
    if places:
        prior *= by_place(notes, places)
    lowest = yield from _hits(corpus, notes, signals, weights, prior, among, 1.0)
    for name, found in reversed(alike.items()):
        if found.has_more_hits:
            more, values = _stragglers(found, notes)
            weight = {name: min(lowest, weights[name])}
            lowest = yield from _hits(corpus, more, {name: values}, weight, np.ones_like(values), among, lowest)
            notes = distinct(np.concatenate([notes, more]))


@functools.cache
def _weights(names: tuple[str, ...]) -> dict[str, float]:
    """Returns weights for these signals that sum to 1. Without conversations, a signal takes its context's too."""
    table = WEIGHTS_WITH_MEANING if "meaning" in names else WEIGHTS
    found = {n: table[n] + sum(table[other] for other in CONTEXT_OF.get(n, ()) if other not in names) for n in names}
    return {name: weight / sum(found.values()) for name, weight in found.items()}


def _signals(
    lookup: Lookup,
    importance: Floats,
    corpus: Corpus,
    by_keywords: Matches,
    alike: dict[str, Likeness],
    about_assistant: bool,
) -> tuple[Rows, dict[str, Floats]]:
    """Returns the notes that match, and each signal for those."""
    others = [found.hits() for found in alike.values()]
    talks = corpus.conversations
    if lookup.names_only:
        others += lookup.by_named_speakers
    if talks:
        assistant_share = 1 if about_assistant else ASSISTANT_WINDOW_SHARE
        windows = bm25.of_windows(lookup.keywords, importance, corpus, talks, assistant_share)
        others.append((windows > 0).nonzero()[0])

    notes, own = _including(by_keywords, np.concatenate(others), corpus.notes)
    best = _best(own)
    own = np.sqrt(own / best)
    signals = {"keywords": own, "hologram": alike["hologram"].signal(notes)}
    if talks:
        alone = talks.of_note[notes] == NOBODY
        whole = bm25.of_conversations(lookup.keywords, talks)
        signals["neighbours"] = np.where(alone, own, windows[notes] / _best(windows))
        signals["conversation"] = np.where(alone, own, whole[talks.of_note[notes]] / _best(whole))
        keywords = _for_all(by_keywords, corpus.notes)
        signals["answer"] = np.where(alone, own, np.sqrt(_of_question(keywords, notes, corpus, talks) / best))
    if meaning := alike.get("meaning"):
        signals |= _meaning(meaning, notes, corpus)
        if meaning.uncoded is not None:
            for name in STAND_IN_FOR.keys() & signals.keys():
                signals[name] = np.where(meaning.uncoded[notes], signals[STAND_IN_FOR[name]], signals[name])
        trust = _trust_in_words(lookup, importance, corpus)
        signals |= {name: signals[name] * trust for name in BY_WORDS if name in signals}
    if lookup.by_named_speakers:
        named = np.zeros(corpus.notes, np.float32)
        named[np.concatenate(lookup.by_named_speakers)] = LATER_NAME_SHARE
        named[lookup.by_named_speakers[0]] = 1
        signals["speaker"] = named[notes]
    return notes, signals


def _trust_in_words(lookup: Lookup, importance: Floats, corpus: Corpus) -> np.float32:
    """Returns how far the words are to be trusted beside the meaning, from 0 to 1.

    Each is scored against the best hit, so one accidental word would get full marks if no note has more of the query.
    """
    full = TRUSTED_COVERAGE_OF_TURNS if corpus.conversations else 1.0
    coverage = bm25.best_coverage(lookup.keywords, importance, lookup.unknown, corpus)
    return np.float32(min(coverage / full, 1.0) ** 2)


def _including(scored: Matches, others: Rows, total: int) -> Matches:
    """Adds other notes to the scored ones, at a score of 0. Unless there are many, they are mostly there already."""
    notes = scored.places
    if not len(others):
        return scored
    if len(others) < len(notes) and are_among(others, notes).all():
        return scored
    matching = np.zeros(total, np.bool_)
    matching[notes] = matching[others] = True
    notes = matching.nonzero()[0]
    return Matches(notes, _for_all(scored, total)[notes])


def _for_all(scored: Matches, total: int) -> Floats:
    scores = np.zeros(total, np.float32)
    scores[scored.places] = scored.counts
    return scores


def _meaning(meaning: Likeness, notes: Rows, corpus: Corpus) -> dict[str, Floats]:
    own = meaning.signal(notes) ** MEANING_POWER
    # A model's vector of a longer note is about more things, and so is less near to any one question.
    own_if_alone = own * _BY_BREVITY.take(corpus.length.take(notes), mode="clip")
    signals = {"meaning": own_if_alone}
    if talks := corpus.conversations:
        everyone = meaning.signal(np.arange(corpus.notes))
        everyone[meaning.notes] **= MEANING_POWER
        alone = talks.of_note[notes] == NOBODY
        whole = np.zeros(len(talks.ids) + 1, np.float32)
        np.maximum.at(whole, talks.of_note[meaning.notes], everyone[meaning.notes])
        own = signals["meaning"] = np.where(alone, own_if_alone, own)
        signals["meaning_of_conversation"] = np.where(alone, own, whole[talks.of_note[notes]])
        signals["meaning_of_question"] = np.where(alone, own, _of_question(everyone, notes, corpus, talks))
    return signals


def _of_question(scores: Floats, notes: Rows, corpus: Corpus, talks: Conversations) -> Floats:
    """Returns for each note the score of the turn before it, if that asked a question."""
    previous = talks.previous[notes]
    asked = (previous != NOBODY) & (corpus.column("traits")[previous] & traits.ASKS != 0)
    return np.where(asked, scores[previous], np.float32(0))


def _best(scores: Floats) -> np.float32:
    return np.float32(scores.max(initial=0) or 1)


def _date(days: Rows, period: Period) -> Floats:
    """Scores days against a period: half for lying in it or just after, and half for lying near it on either side."""
    told = (days >= period.first) * (1 - np.clip((days - period.last) / (TOLD_WITHIN_DAYS + 1), 0, 1))
    away = np.maximum(np.maximum(period.first - days, days - period.last), 0) / NEARBY_DAYS
    signal: Floats = ((told + 1 / (1 + away + away * away)) / 2).astype(np.float32)
    return signal


def _hits(
    corpus: Corpus,
    notes: Rows,
    signals: dict[str, Floats],
    weights: dict[str, float],
    prior: Floats,
    among: Mask | None,
    lowest: float,
) -> Generator[Hit, None, float]:
    """Yields the notes as hits, best first. It sorts only as far as the caller reads, in batches that grow.

    Returns the lowest score of them all, or `lowest` if there are none.
    """
    names = tuple(signals)
    parts = np.array([weights[name] * values for name, values in signals.items()])
    earned = np.add.reduce(parts)
    scores = earned * prior
    if importance := by_importance(corpus, notes):
        factors, unearned = importance
        names, parts = (*names, "importance"), np.vstack([parts, earned * (factors / unearned - 1)])
        scores *= factors
    all_scores = scores
    if among is not None:
        chosen = among.take(notes)
        notes, scores, parts = notes[chosen], scores[chosen], parts[:, chosen]
    done, wanted = 0, FIRST_BATCH_HITS
    while done < len(notes):
        best = leading(scores, wanted)
        batch = best.take(np.lexsort((corpus.at("tiebreak", notes.take(best)), -scores.take(best)))[done:wanted])
        keys = corpus.at("key", notes.take(batch)).tolist()
        for key, score, own in zip(keys, scores.take(batch).tolist(), parts.T[batch].tolist(), strict=True):
            yield Hit(key, min(score, 1.0), names, own)
        done, wanted = wanted, wanted * 8
    return min(float(all_scores.min()), 1.0) if len(all_scores) else lowest


def _stragglers(alike: Likeness, given: Rows) -> tuple[Rows, Floats]:
    """Returns the notes that only this signal speaks for, each once, except those already given."""
    notes, values = alike.all_hits()
    order = np.argsort(-values)
    order = order[np.unique(notes[order], return_index=True)[1]]
    order = order[~are_among(notes[order], given)]
    return notes[order], values[order].clip(max=1)
