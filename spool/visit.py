"""One sync of a managed fleet's member with a spool: the roster first, and then each circle by itself."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from mnemule.crdt.circles import GREETING, MAIN, ROSTER
from mnemule.crdt.errors import DamagedError, DiskFullError, PeerError, UsageError
from mnemule.crdt.opset import OpSet
from mnemule.crdt.roster import ROSTER_DAMAGED, Member
from mnemule.spool import names
from mnemule.spool.circle_files import UNTAGGED, SortedSpool, TaggedFiles
from mnemule.spool.exchange import READ_ONLY_REASON, Delivery, plain_errors, prepare
from mnemule.spool.files import READ_ONLY, Files
from mnemule.spool.folder import Folder
from mnemule.spool.inbox import take_in
from mnemule.spool.layout import Layout, survey
from mnemule.spool.notice_board import NoticeBoard, damaged_by_outsiders, is_estranged, may_be_reinstated
from mnemule.spool.open_days import OpenDays, withdraw_open_days
from mnemule.spool.outbox import Outbox
from mnemule.spool.stock import Stock
from mnemule.transport.circle_envelope import NotAddressedError, tag_of
from mnemule.transport.endpoint import Trouble
from mnemule.transport.member_endpoint import CircleEndpoint, MemberEndpoint
from mnemule.transport.parcels import Manifest

MAY_BE_REVOKED = "the fleet's newest roster there is not addressed to this device: it may have been revoked"
NOT_RESEALED = "its files were sealed before this device was admitted; the next member to sync there reseals them"


class Visit:
    """Call `prepare` and `take_in`, let the store carry out and confirm its erasures, and call `deliver`."""

    def __init__(self, member: MemberEndpoint, files: Files, inbox: Path, outbox: Path, peer: str | None) -> None:
        self._member = member
        self._holdings = member.holdings
        self._spool = SortedSpool(files)
        self._inbox = inbox
        self._outbox = outbox
        self._peer_name = peer
        self._is_private = inbox != outbox  # Then no other device can clear this one's files away.
        self._surveyed: dict[bytes, tuple[CircleEndpoint, Layout]] = {}
        self._open_days: OpenDays | None = None
        self._complaints: set[str] = set()  # Those in open letters.

    @property
    def _peer(self) -> Member | None:
        """The member that the outbox is for. It is None also while the roster that names it has yet to be taken in."""
        members = self._holdings.roster().members.values() if self._peer_name else ()
        return next((member for member in members if member.name == self._peer_name), None)

    def prepare(self) -> None:
        with plain_errors(self._inbox):
            prepare(self._spool.files, self._inbox, self._outbox)

    def take_in(self, accept_old_key: bool = False) -> None:
        with plain_errors(self._inbox):
            self._take_in_roster()
            if not self._holdings.is_roster_whole():
                return
            for circle in self._holdings.circles():
                endpoint, layout = self._survey(circle)
                take_in(endpoint, layout.readable, accept_old_key=False)
            self._note_being_new()
            if MAIN in self._surveyed and self._has_untagged_envelopes():
                self._open_days = OpenDays(self._member, self._spool.tagged(UNTAGGED), self._inbox, self._outbox)
                self._open_days.take_in(accept_old_key)
            self._report_other_fleets()

    def deliver(self) -> None:
        """Writes what the spool lacks. A circle that finds no room doesn't keep the others from being purged."""
        self._holdings.refresh()
        if self._member.member_seal.device.public not in self._holdings.roster().members:
            raise DamagedError("this device has lost the roster; sync it with a stick or a member that has it")
        peer = self._peer
        if self._peer_name and peer is None:
            raise UsageError(
                f"no member of this fleet is called {self._peer_name!r}, so nothing was written for it. "
                "If it is one, this device's roster is behind: have an admin admit a new request from this device"
            )
        failures = []
        for step in self._steps():
            try:
                with plain_errors(self._outbox):
                    step()
            except DiskFullError as error:
                failures.append(error)
        if failures:
            raise failures[0]
        if peer and not peer.is_active:
            raise PeerError(f"{peer.name!r} is no longer a member of this fleet, so its outbox was emptied")
        if not self._holdings.is_roster_whole():
            raise DamagedError(ROSTER_DAMAGED)
        if not self._member.is_troubled_by(READ_ONLY_REASON):
            with plain_errors(self._outbox):
                self._unless_read_only(self._clear_open_days)

    def _clear_open_days(self) -> None:
        if self._open_days:
            self._open_days.clear()
        elif MAIN not in self._surveyed and (self._peer_name or self._is_private):
            withdraw_open_days(self._member, self._spool.tagged(UNTAGGED), self._outbox)

    def _take_in_roster(self) -> None:
        """Reads the roster until it brings nothing new. Only then can its files be judged by whom they are for."""
        while True:
            before = self._holdings.roster()
            endpoint, layout = self._survey(ROSTER)
            take_in(endpoint, layout.readable, accept_old_key=False)
            if self._has_open_letters():
                board = self._notice_board()
                board.take_in()
                self._complaints = board.complaints()
            if self._holdings.roster().size == before.size:
                break
        if any(removals.exceeds(before.removals) for removals in endpoint.removals_elsewhere):
            self._member.warn(self._inbox, MAY_BE_REVOKED)

    def _note_being_new(self) -> None:
        """Tells `status` why a newcomer got nothing from a stick that was last written before it was admitted."""
        _, layout = self._surveyed[ROSTER]
        is_left_out = any(isinstance(item.fault, NotAddressedError) for item in layout.own.items())
        has_company = any(not item.own for item in layout.own.sound())
        if is_left_out and not has_company and not layout.inboxes and not self._member.is_troubled_by(MAY_BE_REVOKED):
            self._member.troubles.append(Trouble(f"{self._inbox}: {NOT_RESEALED}", is_erased_text=False))

    def _steps(self) -> Iterator[Callable[[], None]]:
        peer = self._peer
        held = {ROSTER, *self._holdings.circles()}
        for circle in self._surveyed:
            if circle in held and (peer is None or peer.is_in(circle)):
                yield partial(self._deliver, circle)
        unsent = self._holdings.to_hand_over() if self._holdings.is_roster_whole() else {}
        for circle, ops in unsent.items():
            if peer is None or peer.is_in(circle):
                yield partial(self._unless_read_only, partial(self._hand_over, circle, ops))
        if peer or self._is_private:
            in_use = [circle for circle in (*held, *unsent) if peer is None or peer.is_in(circle)]
            yield partial(self._unless_read_only, partial(self._withdraw_all_but, in_use))
        yield partial(self._unless_read_only, self._post_open_letters)

    def _deliver(self, circle: bytes) -> None:
        endpoint, layout = self._surveyed[circle]
        # A receipt for the roster from every member would be read by every member, and serves only a thin link.
        is_quiet = circle == ROSTER and not self._peer_name and (not layout.inboxes or layout.is_hub)
        Delivery(endpoint, layout, self._peer_name, is_quiet).run(self._complaints)

    def _post_open_letters(self) -> None:
        """Says in the open what this device has to tell those that it can't seal for."""
        roster, peer = self._holdings.roster(), self._peer
        _, layout = self._surveyed[ROSTER]
        damaged = set[str]()
        if peer and not peer.is_active:
            # If nothing comes from it, it may take this device for revoked in turn.
            is_silent = not any(folder.sound() or folder.sound(retired=True) for folder in layout.inboxes)
            with_decrees = is_silent and may_be_reinstated(peer, roster)
        else:
            damaged = damaged.union(*(damaged_by_outsiders(*each, roster) for each in self._surveyed.values()))
            with_decrees = is_estranged(layout, roster)
        if damaged or with_decrees or self._has_open_letters():
            self._notice_board().post(damaged, with_decrees)

    def _has_open_letters(self) -> bool:
        return any(self._spool.listed(self._tag(GREETING)))

    def _notice_board(self) -> NoticeBoard:
        _, layout = self._surveyed[ROSTER]
        return NoticeBoard(self._member, self._files_of(GREETING), layout)

    def _hand_over(self, circle: bytes, ops: OpSet) -> None:
        """Writes these ops of a circle that the device has left, and takes in nothing there."""
        endpoint = self._member.in_circle(circle, self._peer)
        folder = Folder(self._files_of(circle), self._outbox, endpoint)
        stock = Stock([folder], endpoint.durable_chains(), endpoint.replica.bare(), ops)
        outbox = Outbox(endpoint, folder, stock, is_private=False)
        outbox.inspect(self._complaints)
        outbox.fill()
        outbox.withdraw_disputed()
        outbox.collect()
        for item in folder.items() if self._is_private else ():
            is_handover = isinstance(item.label, Manifest) and stock.holding(item, item.label).known
            if item.own and not is_handover:
                folder.remove(item)

    def _withdraw_all_but(self, circles: list[bytes]) -> None:
        """Removes from its own outbox this device's files of the circles that it, or the peer, is no longer in."""
        tags = self._spool.tags(self._outbox)
        for circle in {ROSTER, *self._holdings.roster().circles}.difference(circles):
            if self._tag(circle) in tags:
                folder = Folder(self._files_of(circle), self._outbox, self._member.in_circle(circle, self._peer))
                for item in folder.items():
                    if item.own:
                        folder.remove(item)

    def _unless_read_only(self, write: Callable[[], None]) -> None:
        try:
            write()
        except OSError as error:
            if error.errno not in READ_ONLY:
                raise
            self._member.warn(self._outbox, READ_ONLY_REASON)

    def _survey(self, circle: bytes) -> tuple[CircleEndpoint, Layout]:
        endpoint = self._member.in_circle(circle, self._peer)
        self._surveyed[circle] = endpoint, survey(endpoint, self._files_of(circle), self._inbox, self._outbox)
        return self._surveyed[circle]

    def _has_untagged_envelopes(self) -> bool:
        return any(names.role_of(name) for listed in self._spool.listed(UNTAGGED) for name in listed)

    def _report_other_fleets(self) -> None:
        own = self._member.keyring.managed_tag.hex()
        for tag, files in self._spool.tags(self._inbox).items():
            for name in sorted(files) if tag != UNTAGGED and not tag.startswith(own) else ():
                self._member.skip(self._inbox / name, "sealed by a member of another managed fleet")

    def _files_of(self, circle: bytes) -> TaggedFiles:
        return self._spool.tagged(self._tag(circle))

    def _tag(self, circle: bytes) -> str:
        return tag_of(self._member.member_seal.root, circle).hex()
