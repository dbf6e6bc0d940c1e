"""What a member of a managed fleet writes unasked: that it has erased, and as an admin that it has a leaver's notes."""

from mnemule.crdt import statements
from mnemule.crdt.chains import Head
from mnemule.crdt.confirmations import Confirmation, digest_of
from mnemule.crdt.signatures import SigningKey
from mnemule.trace.log.membership import read_membership
from mnemule.trace.views import erasures
from mnemule.trace.views.entries import UNCONFIRMED
from mnemule.trace.views.note_views import Views
from mnemule.trace.views.op_force import roster_in
from mnemule.trace.write.effects import SCRUB_DUE
from mnemule.trace.write.writer import Writer


def has_duties(views: Views) -> bool:
    seating = views.log.seating
    return seating is not None and seating.is_active and bool(views.listed(UNCONFIRMED) or _leavings_here(views))


def do_duties(writer: Writer) -> None:
    """Call it only once no file of the store has erased text."""
    for leaving in _leavings_here(writer.views):
        writer.state(statements.Receive(leaving))
    if not writer.views.local.value(SCRUB_DUE):  # Another process may have just erased more.
        _confirm(writer)


def _leavings_here(views: Views) -> list[bytes]:
    """Returns the unanswered leavings of which this admin holds every op."""
    if not views.log.seating or not views.log.seating.is_admin:
        return []
    roster, _ = roster_in(views)
    unanswered = (leaving for leaving in roster.leavings if leaving.id not in roster.received)
    return [leaving.id for leaving in unanswered if all(_is_kept(views, head) for head in leaving.heads)]


def _is_kept(views: Views, head: Head) -> bool:
    """Whether an op has been dropped, or is here in a circle that stays. One made by a deposed admin may not."""
    log = views.log
    branch = log.chains.find(head)
    return log.circle_at(branch.number) in views.circles() if branch else head.stream in log.chains.dropped


def _confirm(writer: Writer) -> None:
    views, log = writer.views, writer.views.log
    membership, seating = read_membership(log.tables), log.seating
    assert membership
    assert seating
    key = SigningKey(membership.secret)
    due = erasures.by_part(log, filter(None, map(log.sound_op, views.listed(UNCONFIRMED))))
    views.unlist(UNCONFIRMED)
    for (erasure_id, circle), pills in erasures.carried_out(views).items() if due else ():
        if (erasure_id, circle) not in due or circle not in seating.seats:
            continue
        confirmation = Confirmation(erasure_id, circle, digest_of(pills)).signed(key, membership.root)
        if all(confirmation != earlier for _, earlier in erasures.confirmations_of(views, erasure_id)):
            writer.confirm(seating.seats[circle].fleet, erasure_id, confirmation.fields())
