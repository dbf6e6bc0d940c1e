"""Writing links and their trials."""

from mnemule.crdt.edits import Edit, Origin
from mnemule.crdt.errors import UsageError
from mnemule.node.base.arguments import NOTE_MAX_BYTES, checked_text
from mnemule.node.core import lookup
from mnemule.node.core.experience_notes import Lesson, lesson_of, with_topics, without_secrets
from mnemule.node.core.items import id_text
from mnemule.node.core.node import Node
from mnemule.node.core.screen import screened
from mnemule.node.detect.signatures import action_key
from mnemule.node.experience.casebook import Casebook, Link
from mnemule.node.experience.chains import posterior_mean
from mnemule.node.results.experience import Learned
from mnemule.palace.source import Scope
from mnemule.trace.views.note_views import Views
from mnemule.trace.write.writer import Writer


def checked(situation: object, action: object, outcome: object, success: bool) -> Lesson:
    is_blank = outcome is None or not checked_text(outcome, "the outcome", NOTE_MAX_BYTES).strip()
    lesson = Lesson.signed(
        without_secrets(situation, "the situation"),
        without_secrets(action, "the action"),
        None if is_blank else without_secrets(outcome, "the outcome"),
        success,
    )
    checked_text(lesson.text(), "the link", NOTE_MAX_BYTES)
    return lesson


def learn(node: Node, lesson: Lesson, scope: Scope) -> Learned:
    (edit,) = screened(node, [lesson.edit(Origin(*scope))])
    edit = with_topics(edit, lesson)

    def write(writer: Writer) -> Learned:
        book = Casebook(writer.views, scope.user, lookup.sight_today(node, writer.views, scope.agent))
        repeated = (link for link in book.links(lesson.signature) if _repeats(link, lesson, edit))
        known = None if edit.flags else next(repeated, None)
        if known:
            writer.trial(known.note, lesson.success)
        note_id = known.note.id if known else writer.add(node.fleet(), edit).id
        writer.finish()
        return _tally(node, writer.views, note_id, scope.agent)

    learned = node.write(write)
    if edit.flags:
        learned["quarantined"] = next(iter(edit.flags.values()))
    return learned


def feedback(node: Node, link_id: object, success: bool, agent_id: str | None) -> Learned:
    if node.policy.confines(agent_id):
        with node.store.read() as views:
            note, lesson = _link(node, views, link_id, agent_id)
        # A trial would sway every reader of the link. A link of its own stays in the agent's sandbox.
        if not note.sandboxed:
            own = lesson._replace(success=success)
            return learn(node.with_policy(project=note.origin.project), own, Scope(note.origin.user_id, agent_id))

    def write(writer: Writer) -> Learned:
        note = _link(node, writer.views, link_id, agent_id).note
        writer.trial(note, success)
        writer.finish()
        return _tally(node, writer.views, note.id, agent_id)

    return node.write(write)


def _repeats(known: Link, lesson: Lesson, edit: Edit) -> bool:
    """Whether a trial of the known link says all that a new one would."""
    note, said = known
    is_same_scope = note.origin[:3] == edit.origin[:3] and note.origin.project == edit.origin.project
    is_same_result = (said.success, said.outcome_signature) == (lesson.success, lesson.outcome_signature)
    is_alike = is_same_scope and is_same_result and note.sandboxed == edit.sandboxed
    return is_alike and not known.is_distilled and action_key(said.action) == action_key(lesson.action)


def _link(node: Node, views: Views, link_id: object, agent_id: str | None) -> Link:
    note = lookup.find(views, link_id, node.sight(agent_id))
    if not note or not note.live:
        raise lookup.not_found(link_id)
    if not (lesson := lesson_of(note)):
        raise UsageError(f"the note {id_text(note.id)} is not a link; feedback takes an id from `learn` or `advise`")
    return Link(note, lesson)


def _tally(node: Node, views: Views, note_id: bytes, agent_id: str | None) -> Learned:
    """Returns the trials of the whole step that a link is part of."""
    note = views.note(note_id)
    successes = failures = 0
    if note and (lesson := lesson_of(note)):
        book = Casebook(views, note.origin.user_id, lookup.sight_today(node, views, agent_id))
        if step := book.steps(lesson.signature).get(action_key(lesson.action)):
            successes, failures = step.successes, step.failures
    confidence = round(posterior_mean(successes, failures), 4)
    return Learned(id=id_text(note_id), successes=successes, failures=failures, confidence=confidence)
