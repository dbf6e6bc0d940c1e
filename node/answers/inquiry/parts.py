"""A reply, and the parts of it that are each about one thing at one place."""

from collections.abc import Iterable
from typing import NamedTuple

from mnemule.node.answers.log.matches import Match
from mnemule.node.answers.log.subjects import Subject
from mnemule.node.results import Item

CITED_MAX_NOTES = 100
SHOWN_MAX_SUBJECTS = 20


class Reply(NamedTuple):
    text: str
    notes: list[Item]  # The deciding one first.


class Part(NamedTuple):
    """The reply for one thing at one place."""

    subject: Subject
    text: str
    cited: list[Match]  # The deciding one first.


def items_of(matches: Iterable[Match]) -> list[Item]:
    """Returns the matches' notes, each once."""
    return [entry.item for entry in dict.fromkeys(match.entry for match in matches)]


def newest_first(parts: list[Part]) -> list[Part]:
    return sorted(parts, key=lambda part: part.cited[0].entry.place_in_time, reverse=True)


def cited_by(parts: list[Part]) -> list[Item]:
    """Returns each part's deciding note, and then the others."""
    return items_of([*(part.cited[0] for part in parts), *(match for part in parts for match in part.cited[1:])])


def joined(parts: list[Part], is_list: bool = False) -> str:
    """Words the parts as one reply. Each is labelled by what tells it from the others."""
    has_names = is_list or len({part.subject.name for part in parts}) > 1
    has_places = len({part.subject.place.key for part in parts}) > 1
    texts = []
    for subject, text, _ in parts[:SHOWN_MAX_SUBJECTS]:
        name = subject.name if has_names else None
        place = str(subject.place) if has_places or (is_list and any(subject.place)) else None
        label = " at ".join(filter(None, (name, place)))
        texts.append(f"{label}{', ' if is_list else ': '}{text}" if label else text)
    if len(parts) > SHOWN_MAX_SUBJECTS:
        texts.append(f"and {len(parts) - SHOWN_MAX_SUBJECTS} more")
    return "; ".join(texts)
