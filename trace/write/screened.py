"""The only kind of edit that a `Writer` takes: one whose words have passed the node's screen."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NoReturn

from mnemule.crdt.assertions import Assertion
from mnemule.crdt.edits import WHOLE, Edit, Origin, SourceMark


class Screened(Edit):
    """An edit that may be written as it is.

    It reads as any edit does, but `_replace` gives a plain one, since the change has not been screened. New words
    become `Screened` only through `seal.py`, which import-linter keeps to a few modules.
    """

    __slots__ = ()

    def __new__(cls, never: NoReturn, *fields: object, **named: object) -> "Screened":
        raise TypeError("only the screen makes a screened edit")

    if TYPE_CHECKING:

        def _replace(self, **changes: Any) -> Edit: ...  # type: ignore[override]

    else:
        _make = Edit._make  # It is how `_replace` builds its result.

    def reshaped(self, edit: Edit) -> "Screened":
        """Returns `edit` as screened. Raises TypeError if it has words that this one hasn't, or drops a verdict."""
        registers = self.registers
        has_new_values = any(name not in registers or registers[name] != new for name, new in edit.registers.items())
        has_new_facts = not {fact[:3] for fact in edit.facts} <= {fact[:3] for fact in self.facts}
        has_new_labels = edit.origin._replace(topics=()) not in (self.origin._replace(topics=()), Origin())
        # An edit with facts alone is read only together with its note, which carries the verdicts.
        lost_flags = (self.flags.keys() - edit.flags.keys()) & {WHOLE, *edit.registers}
        drops_a_verdict = edit.registers and (lost_flags or edit.sandboxed != self.sandboxed)
        if has_new_values or has_new_facts or has_new_labels or drops_a_verdict:
            raise TypeError("this change to a screened edit has to be screened again")
        return tuple.__new__(Screened, edit)


def require_screened(edit: Screened) -> None:
    """Raises TypeError for a plain edit, which code that is not type-checked could pass."""
    if type(edit) is not Screened:
        raise TypeError("an edit has to pass the screen before it is written")


def wordless(folds: tuple[bytes, ...] = (), source: SourceMark | None = None) -> Screened:
    """Returns an edit that has nothing to screen, as that of a delete or a repeat."""
    return tuple.__new__(Screened, Edit({}, folds=folds, source=source))


def facts_of(edits: Iterable[Screened]) -> Screened:
    """Returns one edit with all the facts of these, and nothing else."""
    facts: list[Assertion] = []
    for edit in edits:
        require_screened(edit)
        facts += edit.facts
    return tuple.__new__(Screened, Edit({}, facts=tuple(facts)))
