"""Sorts the entries that the vocabulary doesn't cover by the model's nearest example."""

from mnemule.node.answers.language.events import Event
from mnemule.node.answers.log.doubts import is_unread
from mnemule.node.answers.log.matches import Match
from mnemule.node.core.node import Node
from mnemule.node.core.similarity import cosines

# Each entry runs the model, so only the newest are tried.
SORTED_MAX_ENTRIES = 48
NEAREST_MIN_COSINE = 0.45
NEAREST_MIN_LEAD = 0.08  # Over the best example of any kind that means the opposite, or nothing.

_EVENTS = {
    "fault": [Event.FAULT],
    "still_down": [Event.STILL_DOWN],
    "mended": [Event.MENDED],
    "working": [Event.WORKING],
    "service": [Event.SERVICE],
}
_ALIKE = ({"fault", "still_down"}, {"mended", "working"})


def with_nearest_examples(node: Node, matches: list[Match]) -> list[Match]:
    """Returns the matches, with an event in each unread one that is clearly nearest to an example of it."""
    unread = [place for place, match in enumerate(matches) if match.entry.is_brief and is_unread(match)]
    unread = unread[-SORTED_MAX_ENTRIES:]
    by_kind = matches[unread[-1]].entry.text.vocabulary.examples if unread else {}
    examples = [(kind, text) for kind, texts in by_kind.items() for text in texts]
    if not examples:
        return matches
    table = cosines(node, [_with_pronoun(matches[place]) for place in unread], [text for _, text in examples])
    if table is None:
        return matches
    sorted_matches = matches.copy()
    for place, row in zip(unread, table.tolist(), strict=True):
        nearness, kind = max(zip(row, (kind for kind, _ in examples), strict=True))
        alike = next((kinds for kinds in _ALIKE if kind in kinds), {kind})
        rival = max(value for value, (other, _) in zip(row, examples, strict=True) if other not in alike)
        if kind in _EVENTS and nearness >= NEAREST_MIN_COSINE and nearness - rival >= NEAREST_MIN_LEAD:
            first, *rest = matches[place].clauses
            sorted_matches[place] = matches[place]._replace(clauses=[first.with_events(_EVENTS[kind]), *rest])
    return sorted_matches


def _with_pronoun(match: Match) -> str:
    """Returns the entry's first sentence about the thing, with "it" for its name, which would outweigh the rest."""
    text = match.entry.text
    first = match.clauses[0]
    is_bare = len(match.clauses) > 1 and not any(word.stem and not word.is_in_name for word in first.words)
    ends = [clause.first for clause in match.clauses[1 + is_bare :] if clause.starts_sentence]
    stop = min(ends, default=match.clauses[-1].stop)
    name = match.name
    if name is None or not first.first <= name.first < stop:
        return text.spelled(first.first, stop).lower()
    return f"{text.spelled(first.first, name.first)} it {text.spelled(name.stop, stop)}".strip().lower()
