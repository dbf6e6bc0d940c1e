"""Facts that take words from an earlier note, as "she lives in Leeds" takes a name.

They travel in an op of their own, whose header lists the lenders. Erasing a lender then takes that op from every
file, and leaves the later note and its other facts.
"""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from mnemule.crdt.assertions import Assertion
from mnemule.crdt.erasure import note_target
from mnemule.crdt.ops import Kind, Op
from mnemule.crdt.registers import ends
from mnemule.trace.extract.statements import Statement
from mnemule.trace.write.screened import Screened
from mnemule.trace.write.writer import Writer

# Where each message of a log borrows from all before it, the chain ends here. Its ops would else grow without limit.
LENDERS_MAX_NOTES = 8

_WORD = re.compile(r"[^\W_]+")

# A stored note's id, or the place of a message in the batch that is being written.
NoteRef = bytes | int


class Lender(NamedTuple):
    note: NoteRef
    facts: Sequence[Assertion]  # Those in its own words.


class Loan(NamedTuple):
    """The facts of one message that borrow words, and the notes that lent them."""

    edit: Screened  # It has those facts and nothing else.
    lenders: tuple[NoteRef, ...]

    def by_id(self, batch: Sequence[bytes]) -> "Loan":
        """Returns the same loan, now that the notes of its batch have ids."""
        return self._replace(lenders=tuple(batch[ref] if isinstance(ref, int) else ref for ref in self.lenders))


def words_in(text: str) -> set[str]:
    return set(_WORD.findall(text.casefold()))


def words_of(facts: Iterable[Assertion | Statement]) -> set[str]:
    return words_in(" ".join(part for fact in facts for part in fact[:3]))


def lenders_of(words: set[str], candidates: list[Lender]) -> list[Lender]:
    """Returns the candidates that first said these words, or all if one has been edited out of recognition."""
    lenders = []
    missing = set(words)
    for candidate in candidates:
        if lent := missing & words_of(candidate.facts):
            lenders.append(candidate)
            missing -= lent
    return candidates if missing else lenders


def divided(facts: Sequence[Assertion], is_borrowed: Sequence[bool]) -> tuple[list[Assertion], list[Assertion]]:
    """Divides a message's facts into its own and those of its loan.

    A loan is read after the note's own facts. So it repeats each of those that came later and had the last word.
    """
    own = []
    loan: list[Assertion] = []
    for fact, borrows in zip(facts, is_borrowed, strict=True):
        if not borrows:
            own.append(fact)
        if borrows or any(lent.register == fact.register and (ends(lent, fact) or ends(fact, lent)) for lent in loan):
            loan.append(fact)
    return own, loan


def write_loan(writer: Writer, add: Op, user_id: str | None, text: Op, loan: Loan) -> None:
    """Writes a loan after `text`, the op with its note's text. Its lenders must have their ids."""
    lenders = tuple(ref for ref in loan.lenders if isinstance(ref, bytes))
    assert lenders == loan.lenders
    # A lender may have been erased since its words were read.
    if not any(writer.views.pills_aimed_at(note_target(add.claims.fleet, lender)) for lender in lenders):
        writer.follow(add, user_id, Kind.ENRICH, loan.edit.reshaped(loan.edit._replace(saw=(text.id,))), lenders)
