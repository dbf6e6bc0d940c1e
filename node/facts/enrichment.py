"""Letting a model read the notes that gave no facts. It is opt-in, and never on the write path."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from mnemule.crdt import months
from mnemule.crdt.assertions import ENRICHED_MAX_PERCENT, Source
from mnemule.crdt.edits import Edit
from mnemule.crdt.errors import PeerError, UsageError
from mnemule.crdt.notes import Note
from mnemule.crdt.ops import Kind
from mnemule.crdt.sight import has_readers
from mnemule.node.base.settings_file import SettingsFile
from mnemule.node.core.items import id_text
from mnemule.node.core.node import Node
from mnemule.node.core.screen import screened_update
from mnemule.node.facts import assertions
from mnemule.node.facts.antecedents import speaker_of
from mnemule.node.facts.endpoint import Endpoint, EndpointDownError
from mnemule.node.results import Enriched
from mnemule.node.results.pages import first_page
from mnemule.palace.source import Scope
from mnemule.palace.text.analysis import terms
from mnemule.trace.facts.versions import said_by
from mnemule.trace.write.screened import Screened, facts_of
from mnemule.trace.write.writer import Writer

# Given a note's text, it returns dicts with subject, relation, value and quote, and perhaps confidence and negated.
Reader = Callable[[str], Any]

PROPOSALS_MAX_PER_NOTE = 50
DEFAULT_CONFIDENCE = 0.7
SET_ASIDE_MAX_NOTES = 10_000


def enrich(node: Node, reader: Reader, scope: Scope, limit: int | None) -> Enriched:
    """Lets a reader find facts in a scope's unread notes. Each is committed by itself, so a stop loses none.

    The notes that an earlier run couldn't read come last, or with a limit they would keep all the others waiting.
    """
    file = SettingsFile(node.home, node.device.host, "enrich", "run it again")
    set_aside = {note_id: place for place, note_id in enumerate(file.read().get("unread", ()))}
    with node.store.read() as views:
        notes = filter(node.sight(scope.agent).allows, views.newest_notes(*scope, node.policy.project))
        unread = first_page(_untried_first((note.id for note in notes if _is_unread(note)), set_aside), limit)
    report = Enriched(read=0, facts=0, rejected=[], failed=[])
    if unread.has_more:
        report["has_more"] = True
    for done, note_id in enumerate(unread):
        node.device.progress("Enriching", done, len(unread))
        with node.store.read() as views:
            note = views.note(note_id)
        try:
            if note and _is_unread(note):
                _read(node, reader, note, report)
        except PeerError as error:
            report["failed"].append({"note_id": id_text(note_id), "reason": str(error)})
            if isinstance(error, EndpointDownError):
                break
    if troubled := dict.fromkeys(problem["note_id"] for problem in (*report["rejected"], *report["failed"])):
        with file.editing() as settings:
            earlier = (note_id for note_id in settings.get("unread", ()) if note_id not in troubled)
            settings["unread"] = [*earlier, *troubled][-SET_ASIDE_MAX_NOTES:]
    return report


def _untried_first(note_ids: Iterable[bytes], set_aside: Mapping[str, int]) -> Iterator[bytes]:
    """Yields the notes that were never tried, and then the others, the one that has waited longest first."""
    tried = []
    for note_id in note_ids:
        if id_text(note_id) in set_aside:
            tried.append(note_id)
        else:
            yield note_id
    yield from sorted(tried, key=lambda note_id: set_aside[id_text(note_id)])


def _is_unread(note: Note) -> bool:
    # What an assistant says may be a guess, and an episode is gone in a few months.
    if note.origin.role == "assistant" or months.month_of(note.add.chain.stream) is not None:
        return False
    return has_readers(note) and len(note.stating) == 1 and not note.stating[0].edit.facts


def _read(node: Node, reader: Reader, note: Note, report: Enriched) -> None:
    facts: list[Screened] = []
    proposals = _proposals(reader, note.text)
    if (excess := len(proposals) - PROPOSALS_MAX_PER_NOTE) > 0:
        reason = f"{excess:,} facts are over the limit of {PROPOSALS_MAX_PER_NOTE} for one note"
        report["rejected"].append({"note_id": id_text(note.id), "reason": reason})
    for proposal in proposals[:PROPOSALS_MAX_PER_NOTE]:
        try:
            fact = _checked(node, note, proposal)
            if isinstance(reader, Endpoint):
                _check_wording(note, proposal)
            if fact not in facts:
                facts.append(fact)
        except UsageError as error:
            report["rejected"].append({"note_id": id_text(note.id), "reason": str(error)})
    if proposals and not facts:
        return  # A bad reply must not keep a better reader from the note.

    def write(writer: Writer) -> bool:
        # The note may have been edited, erased or read by another call while the model was reading.
        now = writer.views.note(note.id)
        if now is None or not _is_unread(now) or now.stating[0].op.id != note.stating[0].op.id:
            return False
        writer.edit(now, Kind.ENRICH, facts_of(facts))
        return True

    if node.write(write):
        report["read"] += 1
        report["facts"] += len(facts)


def _proposals(reader: Reader, text: str) -> list[Any]:
    try:
        reply = reader(text)
    except PeerError:
        raise
    except Exception as error:  # The caller's own code may raise anything, and the other notes deserve their turn.
        raise PeerError(f"the reader raised {error!r}") from error
    proposals = reply.get("facts") if isinstance(reply, Mapping) else reply
    if not isinstance(proposals, list | tuple):
        raise PeerError("the reply is not a list of facts")
    return list(proposals)


def _check_wording(note: Note, proposal: Mapping[str, Any]) -> None:
    """Raises UsageError for the ways in which small models fill in a fact without having found one."""
    subject, relation, value = (str(proposal.get(part)).casefold() for part in ("subject", "relation", "value"))
    if len({subject, relation.replace("_", " "), value}) < 3:
        raise UsageError(f"the fact only repeats {value!r:.80}")
    if value not in note.text.casefold() and set(terms(value)).isdisjoint(terms(note.text)):
        raise UsageError(f"the note doesn't have the value {value!r:.80}")


def _checked(node: Node, note: Note, proposal: object) -> Screened:
    if not isinstance(proposal, Mapping):
        raise UsageError("a fact must be a dict")
    quote, subject = proposal.get("quote"), proposal.get("subject")
    words = quote.split() if isinstance(quote, str) and len(quote) <= len(note.text) else []
    if not words or not (span := re.search(r"\s+".join(map(re.escape, words)), note.text, re.IGNORECASE)):
        raise UsageError(f"the note doesn't have the quote {quote!r:.80}")
    if isinstance(subject, str) and subject.strip().lower() in ("i", "me"):
        subject = speaker_of(note.origin)
    fact = assertions.given(
        node,
        subject,
        proposal.get("relation"),
        proposal.get("value"),
        Source.ENRICHED,
        negated=proposal.get("negated") is True,
        confidence=DEFAULT_CONFIDENCE if proposal.get("confidence") is None else proposal["confidence"],
    )
    # It takes the note's place in time, so that reading an old note retires nothing newer.
    fact = fact._replace(dated=True, from_ms=said_by(note, note.stating[0]))
    fact = fact._replace(start=span.start(), end=span.end(), percent=min(fact.percent, ENRICHED_MAX_PERCENT))
    checked = screened_update(node, note, Edit({}, facts=(fact,)))
    for reason in checked.flags.values():
        raise UsageError(reason)
    return checked
