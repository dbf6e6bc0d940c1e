"""Listing the notes that a guard holds back, and quarantining, releasing and promoting them by hand."""

from collections.abc import Iterator
from typing import Literal

from mnemule.crdt.edits import WHOLE
from mnemule.crdt.erasure import CROSSED_AN_ERASURE
from mnemule.crdt.errors import RefusedError, UsageError
from mnemule.crdt.notes import Note
from mnemule.crdt.ops import Kind
from mnemule.crdt.sight import hold_on
from mnemule.node.core import audit_trail, circles, items, lookup
from mnemule.node.core.node import Node
from mnemule.node.core.screen import Judge, judging
from mnemule.node.core.versions import require_version
from mnemule.node.detect import privacy
from mnemule.node.facts.knowledge import scope_holds
from mnemule.node.results import Held
from mnemule.node.results.pages import Page, first_page
from mnemule.palace.source import Scope
from mnemule.trace.views.note_views import Views
from mnemule.trace.write.writer import Writer


def quarantined(node: Node, user_id: str | None, limit: int | None) -> Page[Held]:
    with node.store.read() as views:
        notes = _held_by("quarantine", node, views, Scope(user_id))
        return first_page((_held(views, note) for note in notes), limit)


def sandboxed(node: Node, user_id: str | None, agent_id: str | None, limit: int | None) -> Page[Held]:
    with node.store.read() as views:
        notes = _held_by("sandbox", node, views, Scope(user_id, agent_id))
        return first_page((_held(views, note) for note in notes), limit)


def _held_by(guard: Literal["quarantine", "sandbox"], node: Node, views: Views, scope: Scope) -> Iterator[Note]:
    """Yields the live notes that this guard holds back, newest first."""
    sight = node.sight()
    held = node.log.catalogue.eventful_notes(views).held_by(guard).in_scope(scope).reached_by(sight)
    for note in filter(None, map(views.note_of, held.last_hidden_first())):
        is_wanted = scope_holds(scope, note.origin[:3]) and sight.reaches(note.origin.project)
        if is_wanted and note.live and hold_on(note) == guard:
            yield note


def _held(views: Views, note: Note) -> Held:
    flag = note.quarantine
    field = None if flag is None or flag.register == WHOLE else items.field_name(flag.register)
    return Held(**items.item(views.log, note), reason=flag and flag.reason, field=field, confidence=_confidence(note))


def quarantine(node: Node, memory_id: object, reason: str, if_version: object = None) -> None:
    """Quarantines a note, and the notes that derive from it, since they repeat its words."""

    def write(writer: Writer) -> None:
        note = lookup.live(writer.views, memory_id, node.sight())
        require_version(note, if_version)
        writer.quarantine(note, privacy.remark(reason, node.policy.pii))
        for derived in writer.views.derived_from(note.id):
            writer.quarantine(derived, _inherited_from(note))

    node.write(write)


def release(node: Node, memory_ids: object, if_version: object = None) -> None:
    """Releases one note or a list of them, all or none. A deleted note too, since it is still contagious."""
    listed = memory_ids if isinstance(memory_ids, list | tuple) else [memory_ids]
    if if_version is not None and len(listed) != 1:
        raise UsageError("if_version is the version of one note, so give one id with it")

    def write(writer: Writer) -> None:
        named = (lookup.in_reach(writer.views, memory_id, node.sight()) for memory_id in listed)
        notes = {note.id: note for note in named}
        for note in list(notes.values()):
            require_version(note, if_version)
            if not note.flags:
                raise UsageError(f"note {items.id_text(note.id)[:8]} is not quarantined")
            for derived in writer.views.derived_from(note.id):
                if {flag.reason for flag in derived.flags} == {_inherited_from(note)}:
                    notes[derived.id] = derived
        for note in notes.values():
            writer.vouch(note, Kind.RELEASE)

    node.write(write)


def held_for_crossing(node: Node, user_id: str | None) -> list[str]:
    """Returns the ids of the notes that are held for no other reason than that they crossed an erasure."""
    with node.store.read() as views:
        held = _held_by("quarantine", node, views, Scope(user_id))
        crossed = (note for note in held if all(flag.reason.startswith(CROSSED_AN_ERASURE) for flag in note.flags))
        return [items.id_text(note.id) for note in crossed]


def _inherited_from(source: Note) -> str:
    return f"it derives from the quarantined note {items.id_text(source.id)[:8]}"


def promote(node: Node, memory_id: object, min_confidence: object, if_version: object = None) -> bool:
    """Screens a sandboxed note again and lets it out, or raises RefusedError. Returns False if it was in no sandbox."""
    if not isinstance(min_confidence, int | float) or not 0 <= min_confidence <= 1:
        raise UsageError("min_confidence must be a number from 0 to 1")
    node = circles.for_note(node, memory_id)
    with node.store.read() as views:
        note = lookup.live(views, memory_id, node.sight())
    require_version(note, if_version)
    if not note.sandboxed:
        return False
    with judging(node, note.origin.user_id) as judge:
        poison = None if note.quarantine else _poison(judge, note)
    if poison:
        quarantine(node, memory_id, poison)
    objection = f"it is now quarantined: {poison}" if poison else _objection(note, min_confidence, node.policy.pii)
    if objection:
        refusal = f"note {items.id_text(note.id)[:8]} is not promoted: {objection}"
        audit_trail.record_denial(node, refusal, note.origin.user_id)
        raise RefusedError(refusal)

    def write(writer: Writer) -> None:
        # It vouches for the note as it was screened, not for any edit that has come since.
        lookup.live(writer.views, memory_id, node.sight())
        writer.vouch(note, Kind.PROMOTE)

    node.write(write)
    return True


def _poison(judge: Judge, note: Note) -> str | None:
    """Returns why a version of the note is poison, if one is. All are judged, since its history is promoted too."""
    released = note.named_by(Kind.RELEASE)
    unjudged = (w for w in note.writes if w.op.id not in released and not w.edit.flags)
    return next((reason for write in unjudged for reason in judge.flags(write.edit).values()), None)


def _objection(note: Note, min_confidence: float, pii: str) -> str | None:
    if flag := note.quarantine:
        return f"it is quarantined: {flag.reason}"
    if (confidence := _confidence(note)) < min_confidence:
        return f"its confidence of {confidence:g} is under the floor of {min_confidence:g}"
    if pii != "keep" and (kinds := sorted({k for w in note.writes for k in privacy.kinds_in(w.edit)})):
        return f"it holds personal data or a secret ({', '.join(kinds)})"
    return None


def _confidence(note: Note) -> float:
    """Returns the lowest confidence of the note's facts and of `confidence` in its metadata."""
    given = note.metadata.get("confidence")
    stated = [fact.percent / 100 for write in note.stating for fact in write.edit.facts]
    return float(min([1.0, *stated, given if isinstance(given, int | float) else 1.0]))
