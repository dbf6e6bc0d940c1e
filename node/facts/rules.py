"""Adding, listing and removing the fleet's own rules."""

from mnemule.crdt.edits import RULES_AGENT, TEXT, Origin
from mnemule.crdt.errors import UsageError
from mnemule.crdt.ops import Kind
from mnemule.crdt.sight import Sight
from mnemule.node.base.arguments import NOTE_MAX_BYTES, filled_text
from mnemule.node.core import circles, lookup
from mnemule.node.core.items import id_text
from mnemule.node.core.node import Node
from mnemule.node.core.screen import screened_rule
from mnemule.node.facts.knowledge import Knowledge, rule_notes
from mnemule.node.results import RuleEntry
from mnemule.trace.facts import rules
from mnemule.trace.facts.derivation import over_the_limit
from mnemule.trace.facts.fact_index import stating_positions
from mnemule.trace.facts.registers import Owner
from mnemule.trace.write.writer import Writer


def add(node: Node, text: object) -> RuleEntry:
    circles.require_admin(node.store.seating(), "adding a rule")
    node = circles.for_new_notes(node)
    edit = screened_rule(node, filled_text(text, "the rule", NOTE_MAX_BYTES), Origin(agent_id=RULES_AGENT))
    rule = edit.registers[TEXT]

    def write(writer: Writer) -> bytes:
        if note := next((note for note in rule_notes(writer.views) if note.text == rule), None):
            writer.edit(note, Kind.REPEAT)
            return note.id
        return writer.add(node.fleet(), edit).id

    return RuleEntry(id=id_text(node.write(write)), rule=rule, problem=None)


def remove(node: Node, rule_id: object) -> None:
    def write(writer: Writer) -> None:
        note = lookup.live(writer.views, rule_id, Sight())
        if note.id not in {rule.id for rule in rule_notes(writer.views)}:
            raise UsageError(f"{rule_id} is a note, not a rule")
        writer.edit(note, Kind.DELETE)

    node.write(write)


def listing(node: Node) -> list[RuleEntry]:
    """Returns every rule, with why it is skipped if it is. To know that, it applies them to everyone's facts."""
    with node.store.read() as views:
        knowledge = Knowledge(node, views)
        notes = rule_notes(views)[::-1]
        owners = {Owner.of(note.origin) for note in map(views.note_of, stating_positions(views)) if note}
        in_reach = (owner for owner in owners if knowledge.sight.reaches(owner.project))
        skipped = {rule for owner in in_reach for rule in knowledge.derivation(owner).skipped}
    entries = [*((None, text) for text in rules.BUILT_IN), *((id_text(note.id), note.text) for note in notes)]
    return [RuleEntry(id=rule_id, rule=text, problem=_problem(text, skipped)) for rule_id, text in entries]


def _problem(text: str, skipped: set[rules.Rule]) -> str | None:
    try:
        return over_the_limit() if rules.parse(text) in skipped else None
    except UsageError as error:
        return str(error)
