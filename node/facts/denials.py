"""Ending a fact by writing a note that denies it."""

from mnemule.crdt.assertions import Assertion, Source
from mnemule.crdt.edits import Origin
from mnemule.crdt.notes import Note
from mnemule.node.core.node import Node
from mnemule.node.facts.assertions import note_for
from mnemule.trace.facts.derivation import Known
from mnemule.trace.write.seal import seal


def deny(node: Node, note: Note, known: Known, agent_id: str | None) -> None:
    """Writes a note that ends a fact. It repeats the fact's words, so it is erased with the notes that gave them."""
    single = known.grounds[0].says.single and known.rule is None
    denial = Assertion(
        known.subject, known.relation, known.value, 0, 0, 100, single, negated=True, source=Source.ASSERTED
    )
    with node.store.read() as views:
        stating = [each for ground in known.grounds if (each := views.note(ground.versions[0].note))]
    premises = [each.id for each in stating if known.rule]
    lenders = [note_id for each in (note, *stating) for note_id in _lenders(each, known)]
    sources = tuple(dict.fromkeys((note.id, *premises, *lenders)))
    origin = Origin(*note.origin[:3], project=note.origin.project)
    edit = note_for(origin, denial)
    # An agent may end a fact for itself alone, and a sandboxed fact's words must stay in their sandbox.
    if agent_id is not None and (node.policy.sandbox or any(each.sandboxed for each in stating)):
        edit = edit._replace(origin=origin._replace(agent_id=agent_id), sandboxed=True)
    # The words were screened when they were stored. Were they redacted now, the denial would miss its fact.
    node.write(lambda writer: writer.add(note.add.claims.fleet, seal(edit), sources=sources))


def _lenders(note: Note, known: Known) -> list[bytes]:
    """Returns the notes from which this one borrows words for the fact, or for its premises."""
    gists = {ground.says.gist for ground in known.grounds}
    writes = (write for write in note.stating if any(fact.gist in gists for fact in write.edit.facts))
    return [note_id for write in writes for note_id in note.lenders_of(write)]
