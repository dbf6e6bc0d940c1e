"""The screen, which applies an opener's policy to an edit: personal data, project, sandbox and quarantine.

A `Writer` takes only the `Screened` edits that come from here. Screening is slow, so it comes before the transaction.
"""

import itertools
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache, cached_property
from typing import TYPE_CHECKING, NoReturn

from mnemule.crdt.edits import NO_FLAGS, SITE, TEXT, WHOLE, Edit, Origin
from mnemule.crdt.erasure import CROSSED_AN_ERASURE
from mnemule.crdt.errors import RefusedError
from mnemule.crdt.notes import Flag, Note
from mnemule.crdt.ops import Kind
from mnemule.node.core import audit_trail
from mnemule.node.core.contagion import new_echoes
from mnemule.node.core.items import id_text
from mnemule.node.core.node import Node
from mnemule.node.core.policy import Policy
from mnemule.node.detect import privacy
from mnemule.node.detect.injection import injection_in
from mnemule.node.detect.passages import labels, passages
from mnemule.trace.facts import rules
from mnemule.trace.views.note_views import Views
from mnemule.trace.write.screened import Screened
from mnemule.trace.write.seal import seal

if TYPE_CHECKING:
    from mnemule.node.detect.echoes import Echoes


def screened(node: Node, edits: list[Edit]) -> list[Screened]:
    """Returns new notes as they are to be written. Any facts on them are the caller's, not yet the extractor's."""
    if node.policy != Policy():  # The default redacts nothing and moves nothing, so a batch is spared the calls.
        edits = [_placed(node.policy, private(node, edit)) for edit in edits]
    by_user = itertools.groupby(edits, lambda edit: edit.origin.user_id)
    return [edit for user_id, group in by_user for edit in _judged(node, user_id, group)]


def screened_update(node: Node, note: Note, edit: Edit) -> Screened:
    """Returns a change to a stored note as it is to be written."""
    user_id = note.origin.user_id
    edit = private(node, edit, user_id)._replace(sandboxed=node.policy.confines(note.origin.agent_id))
    edit = edit._replace(api_key=node.policy.api_key)
    return _judged(node, user_id, [edit])[0]


def screened_rule(node: Node, text: str, origin: Origin) -> Screened:
    """Returns the note of a rule, in its standard form. A rule holds for the whole fleet, so it is never held back."""
    rule, head, _, _ = rules.parse(private(node, Edit({TEXT: text})).registers[TEXT])
    # The names in its head end up in every user's facts.
    if reason := injection_in("\n".join((head.subject.text, head.relation.replace("_", " "), head.value.text))):
        refuse(node, "rule", reason)
    return seal(Edit({TEXT: rule}, origin=origin))


def refuse(node: Node, what: str, reason: str, user_id: str | None = None) -> NoReturn:
    """Records that a fact or a rule was poisoned, and raises RefusedError."""
    audit_trail.record_denial(node, f"a {what}: {reason}", user_id)
    raise RefusedError(f"the {what} was not stored: {reason}")


def private(node: Node, edit: Edit, user_id: str | None = None) -> Edit:
    """Returns the edit without what the policy redacts. Raises RefusedError for what `pii="block"` keeps out."""
    if node.policy.pii == "redact":
        return privacy.redacted(edit)
    if node.policy.pii == "block" and (kinds := privacy.kinds_in(edit)):
        refusal = f"it holds personal data or a secret ({', '.join(kinds)}), which pii='block' refuses"
        audit_trail.record_denial(node, f"a write: {refusal}", user_id or edit.origin.user_id)
        raise RefusedError(f"nothing was stored: {refusal}")
    return privacy.without_secrets(edit) if node.policy.redacts_secrets else edit


def _placed(policy: Policy, edit: Edit) -> Edit:
    """Returns a new note in the site, project and sandbox in which this opener writes, with its key's name."""
    if policy.api_key is not None:
        edit = edit._replace(api_key=policy.api_key)
    if policy.site is not None and SITE not in edit.registers:
        edit = edit._replace(registers={**edit.registers, SITE: policy.site})
    if (project := policy.writes_to) is not None:
        edit = edit._replace(origin=edit.origin._replace(project=project))
    return edit._replace(sandboxed=True) if policy.confines(edit.origin.agent_id) else edit


def _judged(node: Node, user_id: str | None, edits: Iterable[Edit]) -> list[Screened]:
    """Returns one user's edits, each with the verdicts on it."""
    with judging(node, user_id) as judge:
        return [
            seal(edit._replace(flags={**edit.flags, **flags}) if (flags := judge.flags(edit)) else edit)
            for edit in edits
        ]


@contextmanager
def judging(node: Node, user_id: str | None) -> Iterator["Judge"]:
    """Gives a judge of this user's edits, on a snapshot of the node's circles."""
    with node.store.read() as views, node.log.contagion.sources(views, user_id) as sources:
        yield Judge(views, user_id, sources)


def _is_by_hand(flag: Flag) -> bool:
    """Whether an operator took the note for poison. One that crossed an erasure is held, but is harmless."""
    return not flag.write.edit.registers and not flag.reason.startswith(CROSSED_AN_ERASURE)


class Judge:
    """Judges one user's edits in order, so that a message is held if it repeats poison from earlier in its batch."""

    def __init__(self, views: Views, user_id: str | None, sources: "Echoes | None") -> None:
        self._views = views
        self._user_id = user_id
        self._sources = sources
        self._batch: Echoes | None = None
        # A batch shares its metadata and its labels.
        self._reasons: dict[str, str | None] = {}
        self._shared_injection = cache(injection_in)
        self._last_origin: Origin | None = None
        self._last_origin_reason: str | None = None

    def flags(self, edit: Edit) -> Mapping[str, str]:
        """Returns, by register, why the edit has to be quarantined. It is empty for a clean one."""
        flags = NO_FLAGS
        for register, words in passages(edit):
            if reason := self._reason(words) if register == TEXT else self._shared_reason(words):
                flags = {register: reason, **flags}
        if edit.origin is not self._last_origin:
            self._last_origin, self._last_origin_reason = edit.origin, self._shared_injection(labels(edit.origin))
        return {**flags, WHOLE: self._last_origin_reason} if self._last_origin_reason else flags

    def _shared_reason(self, words: str) -> str | None:
        if words not in self._reasons:
            self._reasons[words] = self._reason(words)
        return self._reasons[words]

    def _reason(self, words: str) -> str | None:
        injected = injection_in(words)
        reason = injected or self._echoed(words)
        if not reason or words in self._released:
            return None
        if injected:
            self._batch = self._batch or new_echoes()
            self._batch.add(b"batch", words)
        return reason

    def _echoed(self, words: str) -> str | None:
        if self._sources and (source := self._sources.source_of(words) or self._same_as(words)):
            return f"it repeats the quarantined note {id_text(source)[:8]}"
        return "it repeats a quarantined message" if self._batch and self._batch.source_of(words) else None

    def _same_as(self, text: str) -> bytes | None:
        """Returns a note of this very text that an operator quarantined. It may be too short to have echoes."""
        if not self._has_quarantine_ops:
            return None
        views = self._views
        notes = (n for tag in views.user_tags(self._user_id) for n in views.notes_with_text(tag, text))
        return next((note.id for note in notes if any(map(_is_by_hand, note.flags))), None)

    @cached_property
    def _has_quarantine_ops(self) -> bool:
        return self._views.count(Kind.QUARANTINE) > 0

    @cached_property
    def _released(self) -> set[str]:
        """The words that an operator has released, which are not held again."""
        notes = (note for note in self._views.notes_touched_by(Kind.RELEASE) if note.origin.user_id == self._user_id)
        passed = (w for note in notes if not note.flags for w in note.writes if w.op.id in note.named_by(Kind.RELEASE))
        return {words for write in passed for _, words in passages(write.edit)}
