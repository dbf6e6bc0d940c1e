"""Notes that repeat the words of a stored fact: to end it, or to keep it in a conflict."""

from typing import NamedTuple

from mnemule.crdt.assertions import Assertion, Source
from mnemule.crdt.edits import Origin
from mnemule.crdt.notes import Note
from mnemule.crdt.ops import Op
from mnemule.node.core.node import Node
from mnemule.node.facts.assertions import note_for
from mnemule.trace.facts.derivation import Known
from mnemule.trace.views.note_views import Views
from mnemule.trace.write.screened import Screened
from mnemule.trace.write.seal import seal
from mnemule.trace.write.writer import Writer


class Repetition(NamedTuple):
    """A note that is yet to be written. It is erased with the notes that gave its words."""

    fleet: bytes
    edit: Screened
    sources: tuple[bytes, ...]

    def write(self, writer: Writer) -> Op:
        return writer.add(self.fleet, self.edit, sources=self.sources)


def deny(node: Node, note: Note, known: Known, agent_id: str | None) -> None:
    """Writes a note that ends a fact."""
    single = known.grounds[0].says.single and known.rule is None
    denial = Assertion(
        known.subject, known.relation, known.value, 0, 0, 100, single, negated=True, source=Source.ASSERTED
    )
    with node.store.read() as views:
        repeating = repetition(node, views, known, denial, agent_id, note)
    node.write(repeating.write)


def repetition(
    node: Node, views: Views, known: Known, fact: Assertion, agent_id: str | None, note: Note | None = None
) -> Repetition:
    """Returns a note that states `fact`, in the words and at the site of a known one. `note` is where that was said."""
    stating = [each for ground in known.grounds if (each := views.note(ground.versions[0].note))]
    note = note or stating[0]
    premises = [each.id for each in stating if known.rule]
    lenders = [note_id for each in (note, *stating) for note_id in _lenders(each, known)]
    sources = tuple(dict.fromkeys((note.id, *premises, *lenders)))
    origin = scope_of(note.origin)
    edit = note_for(origin, fact, known.site)._replace(api_key=node.policy.api_key)
    # An agent may end a fact for itself alone, and a sandboxed fact's words must stay in their sandbox.
    if agent_id is not None and (node.policy.sandbox or any(each.sandboxed for each in stating)):
        edit = edit._replace(origin=origin._replace(agent_id=agent_id), sandboxed=True)
    # The words were screened when they were stored. Were they redacted now, the note would miss its fact.
    return Repetition(note.add.claims.fleet, seal(edit), sources)


def scope_of(origin: Origin) -> Origin:
    """Returns an origin's scope and project, without its speaker and its time."""
    return Origin(*origin[:3], project=origin.project)


def _lenders(note: Note, known: Known) -> list[bytes]:
    """Returns the notes from which this one borrows words for the fact, or for its premises."""
    gists = {ground.says.gist for ground in known.grounds}
    writes = (write for write in note.stating if any(fact.gist in gists for fact in write.edit.facts))
    return [note_id for write in writes for note_id in note.lenders_of(write)]
