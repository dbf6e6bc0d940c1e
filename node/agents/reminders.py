"""The notes that bear on a prompt. They are shown unasked, so it is better to show none than a wrong one."""

import io
import itertools
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from mnemule import Memory
from mnemule.node.agents.note_lines import OUTDATED_TITLE, is_turn, mark_of, section
from mnemule.node.agents.strength import strength_of
from mnemule.node.base.filters import select
from mnemule.node.results import Item
from mnemule.node.search import hits
from mnemule.node.search.bearing import Bearing
from mnemule.node.search.changes import successors
from mnemule.palace.text.analysis import terms

SHOWN_MAX_COUNT = 5
SKIMMED_MAX_COUNT = 100
CANDIDATES_MAX_COUNT = 20
LINE_MAX_CHARS = 600
QUERY_MAX_CHARS = 600
# A long prompt mostly says what it wants at its start or its end, around whatever was pasted.
EDGE_MAX_SENTENCES = 2
EDGE_MAX_CHARS = 4000
QUERY_MIN_TERMS = 2
STATEMENT_MIN_TERMS = 3
SHARED_MIN_TERMS = 2
SHARED_MIN_COVERAGE = 0.25
# A note that is much weaker than the best one mostly shares just a common word with the prompt.
BEST_MIN_SHARE = 0.7
TRANSCRIPT_TAIL_BYTES = 256 * 1024
TITLE = "Notes that may bear on this prompt:"
_CODE_BLOCK = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\s*\n\s*")
# Most of a session is chores, and the assistant's word of them. Standing orders, such as "use" and "never", are not.
_CHORE = re.compile(
    r"(?:(?:ok|okay|now|next|then|also|and|please|just|first)\W+)*"
    r"(?:can you|could you|i will|i['’]ll|let me|let['’]s|add|build|change|check|clean|commit|continue|create|delete"
    r"|explain|find|fix|go|implement|look|make|move|push|refactor|remove|rename|revert|review|rewrite|show|try|undo"
    r"|update|write)\b",
    re.IGNORECASE,
)


class Prompt(NamedTuple):
    words: str  # What the person typed.
    session_id: str | None
    transcript: Path | None

    def has_turn(self, note: Item) -> bool:
        """Whether a note is a turn of this prompt's own session."""
        return is_turn(note) and note.get("run_id") == self.session_id


class _Match(NamedTuple):
    note: Item
    successor: Item | None  # The later note that changes it.


def reminders(spaces: list[Memory], user_id: str, prompt: Prompt) -> list[str]:
    """Returns the lines for the notes that bear on a prompt, with what holds now first."""
    searches = queries(prompt.words)
    found = [match for query in searches for space in spaces for match in _matches(space, user_id, query, prompt)]
    if not found:
        return []
    in_context = _transcript_tail(prompt.transcript)

    def is_new_to_session(note: Item) -> bool:
        return not prompt.has_turn(note) and mark_of(note).encode() not in in_context

    found.sort(key=lambda match: (is_turn(match.note), -(match.note["score"] or 0)))
    outdated_ids = {note["id"] for note, successor in found if successor}
    latest = (successor or note for note, successor in found)
    holding = {note["id"]: note for note in latest if note["id"] not in outdated_ids}
    current = list(filter(is_new_to_session, holding.values()))[:SHOWN_MAX_COUNT]
    shown_ids = {note["id"] for note in current}
    changed = {note["id"]: note for note, successor in found if successor and successor["id"] in shown_ids}
    # A change is mostly a guess, so the earlier note is shown too, unless it was replaced outright.
    earlier = [note for note in changed.values() if "replaced_by" not in note and is_new_to_session(note)]
    asked = {term for query in searches for term in terms(query)}
    lines = section(TITLE, current, LINE_MAX_CHARS, asked)
    return lines + section(OUTDATED_TITLE, earlier[:SHOWN_MAX_COUNT], LINE_MAX_CHARS, asked)


def queries(words: str) -> list[str]:
    """Returns what to search for: the sentences at either end of a prompt, since each may be about another matter."""
    if len(words) > 2 * EDGE_MAX_CHARS:
        words = f"{words[:EDGE_MAX_CHARS]}\n{words[-EDGE_MAX_CHARS:]}"
    sentences = [each[:QUERY_MAX_CHARS] for each in _SENTENCE_END.split(_CODE_BLOCK.sub("\n", words))]
    # "Yes" and "continue" are about the session, but "And Redis?" asks for something.
    telling = [each for each in sentences if len(terms(each)) >= (1 if each.endswith("?") else QUERY_MIN_TERMS)]
    return list(dict.fromkeys(telling[:EDGE_MAX_SENTENCES] + telling[-EDGE_MAX_SENTENCES:]))


def _matches(space: Memory, user_id: str, query: str, prompt: Prompt) -> list[_Match]:
    """Returns the notes that bear on one of a prompt's sentences."""
    selection = select(user_id, None, None, None)
    with hits.search(space._node, hits.query_of(space._node, query, selection.scope)) as search:
        skimmed = itertools.islice(search.items(selection), SKIMMED_MAX_COUNT)
        telling = (note for note in skimmed if not prompt.has_turn(note) and _may_tell(note, search.terms))
        measured = ((note, search.bearing(note)) for note in itertools.islice(telling, CANDIDATES_MAX_COUNT))
        strong = [(note, strength_of(bearing)) for note, bearing in measured if _is_enough(bearing, search.terms)]
        least = BEST_MIN_SHARE * max((strength for _, strength in strong), default=0)
        best = [note for note, strength in strong if strength >= least][: 2 * SHOWN_MAX_COUNT]
        changes = [(note, search.changed_by(note)) for note in best]
    # A chore that speaks of the same things, as in "now fix the script", changes nothing.
    matches = [_Match(note, change if change and _may_tell(change, frozenset()) else None) for note, change in changes]
    # The note that holds now may share no word with the prompt.
    retired = [note["id"] for note, _ in matches if note.get("superseded") or "replaced_by" in note]
    later = successors(space._node, user_id, retired) if retired else {}
    return [_Match(note, later.get(note["id"], successor)) for note, successor in matches]


def _is_enough(bearing: Bearing, asked: frozenset[str]) -> bool:
    """Whether a note meets search's strict bar or, with no model to judge by, shares several words with the prompt.

    A prompt mostly orders something new, such as "change the delimiter in the CSV export", and no note has those words.
    """
    shares_words = len(asked - bearing.missing) >= SHARED_MIN_TERMS and bearing.coverage >= SHARED_MIN_COVERAGE
    return bearing.is_strong or (bearing.cosine is None and shares_words)


def _may_tell(note: Item, asked: frozenset[str]) -> bool:
    """Whether a note may add to a prompt. An earlier prompt that asked the same matches best, and tells nothing."""
    if note["role"] == "tool":
        return False
    if not is_turn(note):
        return True
    sentences = _SENTENCE_END.split(note["memory"][:EDGE_MAX_CHARS])
    statements = (set(terms(each)) for each in sentences if not each.endswith("?") and not _CHORE.match(each))
    return any(len(stated) >= STATEMENT_MIN_TERMS and not stated <= asked for stated in statements)


def _transcript_tail(transcript: Path | None) -> bytes:
    """Returns the end of a transcript, as far back as the model surely still has it in its context."""
    with suppress(OSError, ValueError):
        if transcript and transcript.is_file():
            with transcript.open("rb") as file:
                file.seek(max(file.seek(0, io.SEEK_END) - TRANSCRIPT_TAIL_BYTES, 0))
                return file.read(TRANSCRIPT_TAIL_BYTES).rpartition(b'"compact_boundary"')[2]
    return b""
