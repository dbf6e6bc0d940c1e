"""Going through the log for one user's ops, without reading everybody else's."""

from collections.abc import Iterable, Iterator

from mnemule.crdt.ops import Kind
from mnemule.trace.views.entries import VOID_PILLS
from mnemule.trace.views.note_views import Views

# Listing so many positions takes about as long as reading one op.
LISTED_PER_OP_READ = 32


def for_user(views: Views, user_id: str | None, positions: range, also: Iterable[int] = ()) -> Iterator[int]:
    """Yields these positions in their order, less some that hold no op of the user's, no pill and no drop.

    A caller may need only a page. So it yields them all, until reading those has cost what listing the user's would.
    """
    walked = len(positions) if user_id is None else views.count_users_ops(user_id) // LISTED_PER_OP_READ
    yield from positions[:walked]
    if user_id is not None and (rest := positions[walked:]):
        removals = (*views.all_of_kind(Kind.ERASE), *views.all_of_kind(Kind.DROP), *views.listed(VOID_PILLS))
        wanted = {*views.users_ops(user_id), *removals, *also}
        yield from sorted((position for position in wanted if position in rest), reverse=rest.step < 0)
