"""Scratch branches: a private copy of the store, whose changes are dropped or replayed here as new ops."""

from contextlib import closing, suppress
from pathlib import Path

from mnemule.crdt import erasure, months
from mnemule.crdt.chains import Chains
from mnemule.crdt.edits import Edit, read_edit, read_record
from mnemule.crdt.errors import RefusedError, StorageError, UsageError
from mnemule.crdt.ops import Kind, Op
from mnemule.crdt.opset import OpSet, Stretch
from mnemule.node.base.home import Home
from mnemule.node.base.wording import counted
from mnemule.node.core.items import id_text
from mnemule.node.core.node import Node
from mnemule.node.core.open_log import BRANCH, ENDED, OpenLog
from mnemule.node.core.store_copy import copy_store
from mnemule.node.history.points import checked_label
from mnemule.node.results import Merged
from mnemule.trace.db.environment import plain_errors
from mnemule.trace.log.op_log import VOID
from mnemule.trace.views.note_views import Views
from mnemule.trace.write.screened import Screened
from mnemule.trace.write.seal import seal
from mnemule.trace.write.writer import Writer

# By name, the tokens of branches that have been merged. A crash may come before the removal of one.
_MERGED = "merged branches"


def ensure(node: Node, name: object) -> Path:
    """Returns the folder of a branch, and makes the branch if it is new."""
    if node.store.recall(BRANCH):
        raise UsageError("a branch can't have branches")
    home = Home(node.home.branches / checked_label(name), node.device.host)
    with node.home.lock("scrub"), plain_errors(node.home.folder):
        if home.folder.name not in node.home.branch_names():
            node.device.host.files.remove_tree(home.folder)
            home.folder.mkdir(mode=0o700, parents=True)
            try:
                copy_store(node, home, {BRANCH: node.device.host.random(8)})
            except (StorageError, OSError):
                node.device.host.files.remove_tree(home.folder)
                raise
    return home.folder


def branch_folder(home: Home, name: object) -> Path:
    if (label := checked_label(name)) not in home.branch_names():
        raise UsageError(f"there is no branch called {label!r}")
    return home.branches / label


def count_unmerged(node: Node, name: str) -> int:
    """Returns the number of changes that are only on this branch, and so go if it is dropped."""
    with closing(node.log.open_branch(branch_folder(node.home, name))) as branch:
        return sum(last - first + 1 for _, first, last in _only_on_branch(branch.store.chains(), node.store.chains()))


def _only_on_branch(theirs: Chains, ours: Chains) -> list[Stretch]:
    # A branch writes under a node id of its own, and takes in no chain that isn't here.
    return [each for each in theirs.everything() if not ours.of(theirs.branches[each.branch].chain)]


def drop(node: Node, name: object) -> None:
    with node.home.lock("scrub"):
        folder = branch_folder(node.home, name)
        # Dropping a branch is a way to make room, and to be rid of a damaged one.
        with suppress(StorageError), closing(node.log.open_branch(folder)) as branch:
            _end(branch)
        _remove(node, folder)


def merge(node: Node, name: object) -> Merged:
    node = node.in_circle(None)
    with node.home.lock("scrub"):
        folder = branch_folder(node.home, name)
        with closing(node.log.open_branch(folder)) as branch:
            _require_in_force(node, branch)
            _end(branch)
            token = branch.store.recall(BRANCH)
            with branch.store.read() as theirs:
                merged = node.write(lambda writer: _Replay(node, writer, theirs).run(folder.name, token))
        node.store.flush()
        _remove(node, folder)
    node.log.settle()
    return merged


def _require_in_force(node: Node, branch: OpenLog) -> None:
    """Raises RefusedError if a merge would lose changes that are not erased, but only out of force."""
    new = OpSet(_only_on_branch(branch.store.chains(), node.store.chains()))
    with branch.store.read() as theirs:
        void = [op for _, op in theirs.log.ops_in(new & theirs.log.marked(VOID))]
    own_requests = erasure.by_aim(op for op in void if op.is_pill)
    stranded = [op for op in void if op.note and op.body is not None and not erasure.is_erased(op, own_requests)]
    if stranded:
        raise RefusedError(
            f"merging would lose {counted(len(stranded), 'change')} that an erasure request hides, or for which this "
            "device has lost the writer role. Merge once it is answered, or export the rest and drop the branch"
        )


def _end(branch: OpenLog) -> None:
    """Refuses further writes to a branch, so that whoever still has it open gets an error and loses nothing."""
    branch.store.revise({ENDED: lambda _: True})


def _remove(node: Node, folder: Path) -> None:
    with plain_errors(folder):
        node.device.host.files.remove(folder / "format")
        node.device.host.files.remove_tree(folder)


class _Replay:
    """Writes a branch's ops again here. Each names what it saw there, so one that crossed an edit is a conflict."""

    def __init__(self, node: Node, writer: Writer, theirs: Views) -> None:
        self._node = node
        self._writer = writer
        self._theirs = theirs
        self._ours: dict[bytes, Op] = {}  # By the id that it had on the branch.

    def run(self, name: str, token: bytes) -> Merged:
        views = self._writer.views
        merged = Merged(applied=0, dropped=0, ids={})
        tokens = views.local.value(_MERGED, {})
        if tokens.get(name) == token:
            return merged
        left_over = {other: tokens[other] for other in self._node.home.branch_names() if other in tokens}
        views.local.set_value(_MERGED, left_over | {name: token})
        dropped = views.log.chains.dropped
        # Judged before any of the branch's own pills is replayed, since later ops there have seen those.
        judged = [(op, op.body is None or views.is_erased(op) or op.chain.stream in dropped) for op in self._new_ops()]
        for op, erased in judged:
            applied = not erased and self._replay(op)
            merged["applied" if applied else "dropped"] += 1
            if applied and op.claims.kind == Kind.ADD:
                merged["ids"][id_text(op.id)] = id_text(self._ours[op.id].id)
        return merged

    def _new_ops(self) -> list[Op]:
        theirs = self._theirs.log
        new = _only_on_branch(theirs.chains, self._writer.views.log.chains)
        positions = (theirs.position(branch, seq) for branch, first, last in new for seq in range(first, last + 1))
        return [theirs.op(position) for position in sorted(at for at in positions if at is not None)]

    def _replay(self, op: Op) -> bool:
        writer = self._writer
        if op.is_pill:
            writer.finish()
            for note_id in op.claims.notes:
                writer.erase_note(note_id, [op.claims.fleet])  # Even if it never gets here: it could be imported.
            if not op.claims.notes:
                writer.erase_tag(op.claims.fleet, op.claims.user, op.claims.project)
            writer.finish()
            return True
        if (record := read_record(op)) or months.dropped_by(op):
            writer.repeat_header(op, seal(record or Edit({})))
            writer.finish()
            return True
        written = read_edit(op)
        note = self._theirs.note(op.note) if op.note else None
        if written is None or note is None:
            return False
        # It was screened on the branch, which has the guards of this store.
        edit = seal(written._replace(saw=self._here(written.saw), folds=self._here(written.folds)))
        add = self._ours.get(note.add.id, note.add)
        if not op.creates:
            sources = self._here(op.claims.notes[1:])
            self._ours[op.id] = writer.follow(add, note.origin.user_id, Kind(op.claims.kind), edit, sources)
        elif op.claims.kind == Kind.ADD:
            self._ours[op.id] = self._add(op, edit, None)
        elif note.add.id != op.id and months.month_of(note.add.chain.stream) is not None:  # It keeps an episode.
            self._ours[op.id] = writer.follow(add, note.origin.user_id, Kind.IMPORT, edit)
        elif creations := writer.views.creations(note.id, note.circle):  # Imported here as well.
            self._ours[op.id] = creations[0][1]
        else:
            self._ours[op.id] = self._add(op, edit, note.id)
        return True

    def _add(self, op: Op, edit: Screened, imported_id: bytes | None) -> Op:
        sources = op.claims.notes[1:] if imported_id else op.claims.notes
        # It shares the fleet id of the notes that it derives from, so that their erasure reaches it.
        own_fleet = op.claims.fleet if self._theirs.log.seating else self._node.fleet()  # A note keeps its circle.
        fleet = self._ours.get(sources[0], op).claims.fleet if sources else own_fleet
        episodic = months.month_of(op.chain.stream) is not None
        return self._writer.add(fleet, edit, imported_id, self._here(sources), episodic)

    def _here(self, op_ids: tuple[bytes, ...]) -> tuple[bytes, ...]:
        return tuple(self._ours[op_id].id if op_id in self._ours else op_id for op_id in op_ids)
