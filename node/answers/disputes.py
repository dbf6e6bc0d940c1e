"""How a prompt is told that nodes disagree, on a fact or on a note's text."""

from collections.abc import Callable

from mnemule.crdt.assertions import Tense
from mnemule.crdt.edits import TEXT
from mnemule.crdt.notes import Note
from mnemule.crdt.registers import Belief
from mnemule.node.core.items import node_name
from mnemule.node.facts.knowledge import Knowledge
from mnemule.trace.facts.registers import Owner

RIVALS_MAX_SHOWN = 3


class Disputes:
    """Finds and words the disputes of one snapshot. A rival that the reader may not see is left out."""

    def __init__(self, knowledge: Knowledge, is_admitted: Callable[[Belief], bool]) -> None:
        self._knowledge = knowledge
        self._is_admitted = is_admitted
        self._rivals: dict[tuple[Owner, tuple[str, str]], dict[Belief, list[Belief]]] = {}

    def winner_over(self, belief: Belief) -> Belief | None:
        """Returns the winner of a dispute that this belief is on either side of, or None."""
        found = (winner for winner, losers in self._in_register_of(belief).items() if belief in (winner, *losers))
        return next(found, None)

    def is_disputed(self, note: Note) -> bool:
        """Whether any fact of the note takes part in a dispute."""
        stated = self._knowledge.of_note(note)
        return any(self.winner_over(belief) for version, belief in stated if version.says.tense == Tense.CURRENT)

    def of_fact(self, belief: Belief) -> str:
        """Returns a remark such as " (disputed: ridge says this, camp says bay 2)", or "" if there is no dispute."""
        if not (losers := self._in_register_of(belief).get(belief)):
            return ""
        rivals = [(self._author(loser), f"{'NOT ' * loser.says.negated}{loser.says.value}".strip()) for loser in losers]
        return _remark(self._author(belief), rivals)

    def of_text(self, note: Note, shorten: Callable[[str], str]) -> str:
        """Returns a remark on the texts that other nodes wrote concurrently with a note's, or "" if there are none."""
        log = self._knowledge.views.log
        winner, *losers = note.versions[TEXT]
        texts = ((write.op.chain.node, write.edit.registers[TEXT]) for write in losers)
        rivals = [(node_name(log, node), f'"{shorten(text)}"') for node, text in texts if text != note.text]
        return _remark(node_name(log, winner.op.chain.node), rivals) if rivals else ""

    def _in_register_of(self, belief: Belief) -> dict[Belief, list[Belief]]:
        owner, says = Owner.of(belief.versions[0].origin), belief.says
        if (key := (owner, says.register)) not in self._rivals:
            found = self._knowledge.of(owner).rivals(says.subject, says.relation)
            self._rivals[key] = {
                winner: admitted
                for winner, losers in found.items()
                if self._knowledge.holds(winner) and self._is_admitted(winner)
                if (admitted := list(filter(self._is_admitted, losers)))
            }
        return self._rivals[key]

    def _author(self, belief: Belief) -> str:
        log = self._knowledge.views.log
        return node_name(log, log.chains.branches[belief.versions[-1].place.branch].chain.node)


def _remark(winner: str, rivals: list[tuple[str, str]]) -> str:
    sayings = [f"{name} says {value}" for name, value in rivals[:RIVALS_MAX_SHOWN]]
    if len(rivals) > RIVALS_MAX_SHOWN:
        sayings.append(f"and {len(rivals) - RIVALS_MAX_SHOWN} more differ")
    return f" (disputed: {winner} says this, {', '.join(sayings)})"
