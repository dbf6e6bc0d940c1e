"""Writing this node's own ops."""

import itertools
from collections.abc import Iterable, Sequence, Set
from datetime import timedelta
from operator import attrgetter

from mnemule.crdt import erasure, hlc, months, statements
from mnemule.crdt.assertions import EVENT, Assertion
from mnemule.crdt.circles import ROSTER, Role, circle_of
from mnemule.crdt.edits import METADATA_PREFIX, PINNED, TEXT, WHOLE, Edit, Origin, new_packer, read_edit
from mnemule.crdt.errors import UsageError
from mnemule.crdt.losses import Loss
from mnemule.crdt.notes import Note
from mnemule.crdt.ops import (
    ADD_CLAIMS_MAX_BYTES,
    CLAIMS_MAX_BYTES,
    CREATING_KINDS,
    ID_BYTES,
    NO_PREVIOUS,
    NOTE_STREAM,
    PILL_STREAM,
    SALT_BYTES,
    Chain,
    Claims,
    Kind,
    Op,
    id_of,
    link,
    project_tag,
    user_tag,
)
from mnemule.crdt.packing import OP_MAX_BYTES
from mnemule.crdt.runs import RUN_MAX_OPS, RUN_TARGET_BYTES, Run
from mnemule.trace.facts.fact_index import FactIndex
from mnemule.trace.log import membership
from mnemule.trace.log.identity import Random, read_clock, write_clock
from mnemule.trace.views.note_views import Views
from mnemule.trace.write.effects import apply
from mnemule.trace.write.enforcement import enforce
from mnemule.trace.write.pen import Pens
from mnemule.trace.write.screened import Screened, require_screened, wordless

RECORD_EVENT = METADATA_PREFIX + "event"
PILL_MAX_NOTES = 1024
# An add lists at most this many pills that are not in force, or a flood of them would leave it no room.
VOID_PILLS_MAX_LISTED = 256
_NOTHING = wordless()


def with_own_date(edit: Edit, add: Op) -> Edit:
    """Returns the body of an add with its time written out, so that a later copy keeps that time."""
    if edit.origin.said_at:
        return edit
    said_at = hlc.EPOCH + timedelta(milliseconds=hlc.milliseconds(add.claims.stamp))
    return edit._replace(origin=edit.origin._replace(said_at=said_at.isoformat("T", "microseconds")))


class Writer:
    """Writes the ops of one transaction. An op shows in `views` only after `finish`, or once its run is full.

    A note's text, metadata and facts come in only as a `Screened` edit. Any other raises TypeError.
    """

    def __init__(self, views: Views, random: Random, wall_ms: int) -> None:
        self.views = views
        self._random = random
        self._wall_ms = wall_ms
        self._pens = Pens(views.log)
        self._clock = read_clock(views.log.tables)
        self.pills: list[Op] = []  # Those that it has written.
        self._erasure: bytes | None = None
        self._packer = new_packer()
        self._run: list[Op] = []
        self._run_edits: list[Edit] = []  # What each op of the run was made from.
        self._run_bytes = 0
        self._claims: dict[tuple[bytes, str | None, str | None], Claims] = {}
        self._last_stated: dict[tuple[str | None, tuple[str, str]], bytes] = {}  # By ops that are not filed yet.

    def add(
        self,
        fleet: bytes,
        edit: Screened,
        imported_id: bytes | None = None,
        sources: tuple[bytes, ...] = (),
        episodic: bool = False,
    ) -> Op:
        """Writes a new note. `sources` are notes of this fleet id that it derives from: erasing one erases it too."""
        require_screened(edit)
        if self.views.log.seating and (sources or edit.origin.is_of_a_rule):
            self._check_rights(fleet, edit.origin, sources)
        claims = self._claims_for(fleet, edit.origin.user_id, edit.origin.project)
        if imported_id:
            claims = claims._replace(kind=Kind.IMPORT, notes=(imported_id, *sources))
        elif sources:
            claims = claims._replace(notes=sources)
        is_fleeting = episodic and edit.registers.get(PINNED) is not True
        stream = self._open_month(fleet, self.month()) if is_fleeting else NOTE_STREAM
        return self._write(stream, claims, edit, edit.origin.user_id)

    def add_all(self, fleet: bytes, edits: Iterable[Screened]) -> list[Op]:
        """Writes new notes that derive from no others. It gives the same ops as `add` would, one by one."""
        ops = []
        for origin, group in itertools.groupby(edits, attrgetter("origin")):
            alike = list(group)
            for edit in alike:
                require_screened(edit)
            if self.views.log.seating and origin.is_of_a_rule:
                self._check_rights(fleet, origin, ())
            claims = self._claims_for(fleet, origin.user_id, origin.project)
            ops += self._write_all(NOTE_STREAM, claims, alike, origin.user_id)
        return ops

    def edit(self, note: Note, kind: Kind, edit: Screened = _NOTHING, sources: tuple[bytes, ...] = ()) -> Op:
        """Writes an op on a note that comes after all that this node has seen of it."""
        require_screened(edit)
        if kind == Kind.UPDATE:
            self.keep(note)
        if kind == Kind.ENRICH:
            saw: tuple[bytes, ...] = (note.stating[0].op.id,)
        else:
            saw = note.seen_by_next(note.versions if kind == Kind.DELETE else edit.registers)
        return self._follow(note.add, note.origin.user_id, kind, edit._replace(saw=saw), sources)

    def keep(self, note: Note) -> None:
        """Makes an episode outlive its month: a copy of its add, as an import, takes over once that is dropped."""
        if self.views.is_fleeting(note):
            self._copy_add(note, NOTE_STREAM)

    def move(self, note: Note, month: int, going: Set[int]) -> None:
        """Copies an episode into this month, or into the next whose stream is neither dropped nor `going`."""
        self._copy_add(note, self._open_month(note.add.claims.fleet, month, going))

    def month(self) -> int:
        """Returns the month that an op written now would be dated in."""
        return months.month_at(hlc.milliseconds(self._clock.tick(self._wall_ms).last))

    def quarantine(self, note: Note, reason: str) -> Op:
        return self._follow(note.add, note.origin.user_id, Kind.QUARANTINE, Edit({}, flags={WHOLE: reason}))

    def vouch(self, note: Note, kind: Kind) -> Op:
        """Writes a release or a promotion, which covers all that this node has seen of the note."""
        marked = [w.op.id for w in (*note.writes, *note.remarks) if w.edit.flags or w.edit.sandboxed]
        saw = tuple(sorted({*marked, *(op.id for _, op in self.views.creations(note.id))}))
        return self._follow(note.add, note.origin.user_id, kind, Edit({}, saw))

    def trial(self, note: Note, success: bool) -> Op:
        return self._follow(note.add, note.origin.user_id, Kind.TRIAL, Edit({}, trials=(1, 0) if success else (0, 1)))

    def record(self, fleet: bytes, event: str, detail: str, user_id: str | None = None) -> Op:
        """Writes an entry of the audit trail. Erasing the user takes its detail."""
        claims = self._claims_for(fleet, user_id)._replace(kind=Kind.RECORD)
        return self._write(NOTE_STREAM, claims, Edit({TEXT: detail, RECORD_EVENT: event}))

    def repeat_header(self, op: Op, edit: Screened) -> Op:
        """Writes a scratch branch's record or drop again, as this node's own."""
        require_screened(edit)
        return self._write(op.chain.stream, op.claims, edit)

    def follow(self, add: Op, user_id: str | None, kind: Kind, edit: Screened, sources: tuple[bytes, ...] = ()) -> Op:
        """Writes an op on the note of this add, with the caller's `saw`. Erasing any of `sources` erases it too."""
        require_screened(edit)
        return self._follow(add, user_id, kind, edit, sources)

    def _follow(self, add: Op, user_id: str | None, kind: Kind, edit: Edit, sources: tuple[bytes, ...] = ()) -> Op:
        # Claims are copied from the add, so that a pill reaches all of a note's ops or none:
        # one that took a delete and spared the add would bring the note back.
        if self.views.log.seating:
            made = read_edit(add) if user_id is None else None
            self._check_rights(add.claims.fleet, made.origin if made else Origin(), sources)
        notes = tuple(dict.fromkeys((add.note or b"", *add.claims.notes, *sources)))
        return self._write(NOTE_STREAM, add.claims._replace(kind=kind, notes=notes), edit, user_id)

    def _check_rights(self, fleet: bytes, origin: Origin, sources: tuple[bytes, ...]) -> None:
        """Raises unless this device may write such a note, and all that it takes words from is in its circle."""
        seating, circle = self.views.log.seating, circle_of(fleet)
        if seating and origin.is_of_a_rule:
            membership.require_role(seating, circle, Role.ADMIN, "adding or changing a rule")
        with self.views.log.narrowed(None):
            homes = [self.views.circles_with(source) for source in sources]
        if any(circles and circle not in circles for circles in homes):
            raise UsageError("that would join notes of two circles; use `in_circle` or --circle to work in one")

    def erase_note(self, note_id: bytes, fleets: Iterable[bytes] = ()) -> None:
        """Writes a pill for a note under each fleet id that the note has here, and under any others given."""
        for fleet in sorted({*fleets, *(op.claims.fleet for _, op in self.views.creations(note_id))}):
            if not self.views.pills_aimed_at(erasure.note_target(fleet, note_id)):
                self._write_pill(Claims(0, Kind.ERASE, fleet, notes=(note_id,)), {})

    def erase_user(self, fleet: bytes, user_id: str) -> None:
        """Writes a pill for a user under each known fleet id, since notes from before a join keep theirs."""
        for known in self.views.fleets_beside(fleet):
            self.erase_tag(known, user_tag(known, user_id))

    def erase_project(self, fleet: bytes, user_id: str | None, project: str) -> None:
        for known in self.views.fleets_beside(fleet):
            self.erase_tag(known, user_tag(known, user_id), project_tag(known, user_id, project))

    def erase_tag(self, fleet: bytes, user: bytes, project: bytes = b"") -> None:
        """Erases a user, or just that user's project if its tag is given."""
        log = self.views.log
        claims = Claims(0, Kind.ERASE, fleet, user, project=project)
        reached = {log.place_of(position).branch for position in self.views.in_range_of(claims)}
        heads = [branch.head for number, branch in log.chains.branches.items() if number in reached]
        self._write_pill(claims, {erasure.HEADS: heads})

    def erase_notes(self, fleet: bytes, note_ids: Sequence[bytes]) -> None:
        for start in range(0, len(note_ids), PILL_MAX_NOTES):
            notes = tuple(note_ids[start : start + PILL_MAX_NOTES])
            self._write_pill(Claims(0, Kind.ERASE, fleet, notes=notes), {})

    def _write_pill(self, claims: Claims, fields: dict[str, object]) -> None:
        if self.views.log.seating:
            self._erasure = self._erasure or self._random(ID_BYTES)
            fields = {**fields, erasure.ERASURE: self._erasure}
        self.pills.append(self._write(PILL_STREAM, claims, Edit(fields)))

    def drop(self, stream: int) -> None:
        """Removes a monthly stream from every node."""
        heads = [head for head in self.views.log.chains.heads() if head.stream == stream]
        for fleet in self.views.fleets():
            if stream == months.stream_of(fleet, stream % months.MONTHS_MAX):
                claims = Claims(0, Kind.DROP, fleet, notes=(months.as_target(stream),))
                self._write(PILL_STREAM, claims, Edit({erasure.HEADS: heads}))

    def declare_loss(self, fleet: bytes, loss: Loss) -> None:
        self._write(PILL_STREAM, Claims(0, Kind.LOSS, fleet, notes=loss.as_ids()), _NOTHING)

    def state(self, statement: statements.Statement) -> Op:
        """Writes a statement in the roster. Whether it counts is for the roster to judge."""
        body = Edit({statements.STATEMENT: statements.pack_statement(statement)})
        return self._write(NOTE_STREAM, Claims(0, Kind.ROSTER, ROSTER), body)

    def answer(self, kind: Kind, fleet: bytes, pill_ids: Sequence[bytes]) -> None:
        """Approves or declines these pills of one fleet id."""
        for start in range(0, len(pill_ids), PILL_MAX_NOTES):
            named = tuple(pill_ids[start : start + PILL_MAX_NOTES])
            self._write(PILL_STREAM, Claims(0, kind, fleet, notes=named), _NOTHING)

    def confirm(self, fleet: bytes, erasure_id: bytes, fields: dict[str, object]) -> None:
        self._write(NOTE_STREAM, Claims(0, Kind.CONFIRM, fleet, notes=(erasure_id,)), Edit(fields))

    def renew_identity(self) -> None:
        """Takes a new node id, and so starts new chains."""
        self.finish()
        self._pens.renew(self._random)

    def finish(self) -> None:
        if not self._run:
            return
        chain = self._run[0].chain
        branches = self.views.log.chains.of(chain)
        signer = self._pens.signer(chain.node)
        run = Run(signer.author, self._run, signer.sign(self._run[-1]))
        apply(self.views, run, branches[0] if branches else None, self._run_edits)
        write_clock(self.views.log.tables, self._clock)
        self._run, self._run_edits, self._run_bytes = [], [], 0
        self._claims, self._last_stated = {}, {}
        if run.author.badge and (chain.stream == PILL_STREAM or run.author.circle == ROSTER):
            enforce(self.views)
            self._pens.forget_roles()

    def _claims_for(self, fleet: bytes, user_id: str | None, project: str | None = None) -> Claims:
        """Returns the claims of an add, which list the erasures of its user and its project that it has seen."""
        if (fleet, user_id, project) not in self._claims:
            user = user_tag(fleet, user_id)
            tag = b"" if project is None else project_tag(fleet, user_id, project)
            erasures = self._pills_aimed_at(erasure.user_target(fleet, user))
            if tag:
                erasures += self._pills_aimed_at(erasure.note_target(fleet, tag))
            self._claims[fleet, user_id, project] = Claims(0, Kind.ADD, fleet, user, (), erasures, tag)
        return self._claims[fleet, user_id, project]

    def _pills_aimed_at(self, target: bytes) -> tuple[bytes, ...]:
        """Returns void pills too, so that approving one later spares what was written in the knowledge of it."""
        return self.views.pills_aimed_at(target) + self.views.void_pills_aimed_at(target)[:VOID_PILLS_MAX_LISTED]

    def _copy_add(self, note: Note, stream: int) -> None:
        add, edit = note.writes[0]
        claims = add.claims._replace(kind=Kind.IMPORT, notes=tuple(dict.fromkeys((note.id, *add.claims.notes))))
        copy = with_own_date(edit, add)._replace(saw=(add.id, *edit.saw))
        self._write(stream, claims, copy, note.origin.user_id)

    def _open_month(self, fleet: bytes, month: int, going: Set[int] = frozenset()) -> int:
        """Returns the stream of this month or of the next that is not dropped, so that a slow clock loses nothing."""
        closed = self.views.log.chains.dropped | going
        streams = (months.stream_of(fleet, later) for later in range(month, months.MONTHS_MAX))
        return next((stream for stream in streams if stream not in closed), NOTE_STREAM)

    def _write(self, stream: int, claims: Claims, edit: Edit, user_id: str | None = None) -> Op:
        return self._write_all(stream, claims, [edit], user_id)[0]

    def _write_all(self, stream: int, claims: Claims, edits: Sequence[Edit], user_id: str | None) -> list[Op]:
        """Writes an op for each edit. All have the same claims, but for their stamps."""
        if len(claims.pack()) > (ADD_CLAIMS_MAX_BYTES if claims.kind in CREATING_KINDS else CLAIMS_MAX_BYTES):
            raise UsageError("this user has been erased more often than the limit allows; use another user id")
        if self._run and self._run[0].chain != (self._pens.node_for(claims), stream):
            self.finish()
        salts = self._random(SALT_BYTES * len(edits))
        ops = []
        for number, edit in enumerate(edits):
            if edit.facts:
                edit = self._with_placed_facts(edit, claims.fleet, user_id)
            body = salts[number * SALT_BYTES : (number + 1) * SALT_BYTES] + self._packer.pack(edit.fields())
            if len(body) > OP_MAX_BYTES:
                raise UsageError(f"this write is over the limit of {OP_MAX_BYTES:,} bytes")
            self._clock = self._clock.tick(self._wall_ms)
            packed = claims.pack_at(self._clock.last)
            if self._run:
                last = self._run[-1]
                op = link(last.chain, last.seq + 1, last.hash, packed, body)
            else:
                op = self._first_of_run(self._own_chain(claims, stream), packed, body)
            ops.append(op)
            self._run.append(op)
            self._run_edits.append(edit)
            for fact in edit.facts:
                self._last_stated[user_id, fact.register] = op.id
            self._run_bytes += len(packed) + len(body)
            if len(self._run) == RUN_MAX_OPS or self._run_bytes >= RUN_TARGET_BYTES:
                self.finish()
        return ops

    def _with_placed_facts(self, edit: Edit, fleet: bytes, user_id: str | None) -> Edit:
        log = self.views.log
        with log.narrowed(circle_of(fleet) if log.seating else None):
            return edit._replace(facts=tuple(self._placed(fact, user_id) for fact in edit.facts))

    def _placed(self, fact: Assertion, user_id: str | None) -> Assertion:
        """Returns the fact with what it has seen. An event retires nothing, so it needs none."""
        if fact.relation == EVENT and not fact.negated:
            return fact
        last = FactIndex(self.views, user_id).last_writes(fact.subject, fact.relation)
        if own := self._last_stated.get((user_id, fact.register)):
            own_branches = self.views.log.chains.of(self._run[0].chain)
            last[own_branches[0].number if own_branches else 0] = own
        return fact._replace(saw=tuple(sorted(last.values())))

    def _own_chain(self, claims: Claims, stream: int) -> Chain:
        """Returns the chain to extend, which is a new one if our tip is damaged: no peer could place what followed."""
        log = self.views.log
        for branch in log.chains.of(Chain(self._pens.node_for(claims), stream))[:1]:
            position = log.position(branch.number, branch.last)
            if position is None or log.stored_id(position) != id_of(branch.tip):
                self._pens.renew(self._random)
        return Chain(self._pens.node_for(claims), stream)

    def _first_of_run(self, chain: Chain, packed_claims: bytes, body: bytes) -> Op:
        # Our chain has at most one branch here: on meeting another, we take a new id.
        branches = self.views.log.chains.of(chain)
        seq, previous = (branches[0].last, branches[0].tip) if branches else (0, NO_PREVIOUS)
        return link(chain, seq + 1, previous, packed_claims, body)
