"""Who can open an envelope, found by trying each device's keys on it as a changed client would."""

from collections.abc import Iterable

from mnemule.crdt import statements
from mnemule.crdt.circles import GREETING, ROSTER
from mnemule.crdt.errors import PeerError
from mnemule.crdt.packing import unpack_runs
from mnemule.sim.fleet.card import Card
from mnemule.sim.fleet.disks import Volume
from mnemule.sim.fleet.scenario import BrokenPromiseError
from mnemule.sim.fleet.world import TAG
from mnemule.sim.managed import probes
from mnemule.sim.managed.fleet import Fleet
from mnemule.sim.managed.probes import IN_ROSTER
from mnemule.sim.managed.promises import OPENS_ONLY_ITS_CIRCLES, REVOKED_IS_LEFT_OUT, STICK_IS_RESEALED
from mnemule.sim.managed.roster import Roster
from mnemule.transport.circle_envelope import CircleHeader, Seal


def check_written(fleet: Fleet, card: Card, volume: Volume) -> None:
    """Checks the files that a card has just written. It took in the roster before it wrote any."""
    for file in volume.files():
        if file.written not in fleet.inspected:
            fleet.inspected.add(file.written)
            check_sealed(fleet, card, [fleet.view(card).roster], file.written)


def check_sealed(fleet: Fleet, card: Card, rosters: list[Roster], data: bytes) -> None:
    """Checks an envelope, if the card sealed it. It knew one of these rosters at the time."""
    seal = fleet.seals.get(card.name)
    header = seal and _header(seal, data)
    if not seal or not header or header.postmark.sender != seal.address:
        return
    if header.circle == GREETING:
        _check_open_letter(card, header.unseal(data)[1])
        return
    tags = set(TAG.findall(header.unseal(data)[1])) - fleet.forged_tags
    circle = _circle_name(card, header)
    for device, other in fleet.seals.items():
        foreign = sorted(tag for tag in tags if not fleet.model.was_ever_in(device, fleet.circle_of_tag[tag]))
        is_out = not any(_is_in(roster, device, circle) for roster in rosters)
        if device == card.name or not (foreign or is_out) or not _opens(other, data):
            continue
        if foreign:
            raise BrokenPromiseError(OPENS_ONLY_ITS_CIRCLES, f"{card.label} sealed {foreign[0]!r} for {device}")
        if card not in fleet.stolen:
            raise BrokenPromiseError(REVOKED_IS_LEFT_OUT, f"{card.label} sealed a part of {circle} for {device}")


def check_resealed(fleet: Fleet, card: Card, files: Iterable[bytes]) -> None:
    """After a member's faultless sync, no device that it knows to be revoked can open notes that the member can."""
    seal, roster = fleet.seals[card.name], fleet.view(card).roster
    if card.name not in roster.members:
        return
    for data in files:
        thieves = [device for device in sorted(roster.revoked) if _opens(fleet.seals[device], data)]
        header = _header(seal, data) if thieves and _opens(seal, data) else None
        if header and _circle_name(card, header) in roster.roles(card.name):
            tags = set(TAG.findall(header.unseal(data)[1]))
            if taken_in := tags & fleet.tags_held_by(card):
                raise BrokenPromiseError(STICK_IS_RESEALED, f"{card.label} left {min(taken_in)!r} for {thieves[0]}")


def _check_open_letter(card: Card, payload: bytes) -> None:
    """A revoked device can read it, so it may have no op but a decree."""
    ops = [op for run in unpack_runs(payload) for op in run.ops] if payload else []
    if not all(isinstance(statements.read_statement(op), statements.Decree) for op in ops):
        raise BrokenPromiseError(REVOKED_IS_LEFT_OUT, f"{card.label} put more than decrees in an open letter")


def _header(seal: Seal, data: bytes) -> CircleHeader | None:
    """Returns None for an envelope of the open days."""
    try:
        header = seal.read_header(data)
    except PeerError:
        return None
    header.read_front(data)
    return header


def _opens(seal: Seal, data: bytes) -> bool:
    try:
        seal.read_header(data).read_manifest(data)
    except PeerError:
        return False
    return True


def _circle_name(card: Card, header: CircleHeader) -> str:
    return IN_ROSTER if header.circle == ROSTER else probes.circle_names(card).get(header.circle, "an unknown circle")


def _is_in(roster: Roster, device: str, circle: str) -> bool:
    return device in roster.members if circle == IN_ROSTER else circle in roster.roles(device)
