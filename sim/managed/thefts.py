"""Cards that are stolen or copied, and what a changed client then signs. None of that may have any effect."""

from collections.abc import Callable
from functools import partial
from unittest.mock import patch
from uuid import UUID

from mnemule.crdt import statements
from mnemule.crdt.circles import NO_GRANT, NONCE_BYTES, ROSTER, Badge, Role
from mnemule.crdt.edits import TEXT, Edit, Origin
from mnemule.crdt.ops import NOTE_STREAM, PILL_STREAM, Claims, Kind, user_tag
from mnemule.crdt.roster import Roster
from mnemule.crdt.signatures import SigningKey
from mnemule.sim.fleet.card import Card
from mnemule.sim.fleet.world import USERS
from mnemule.sim.managed import administration, probes, syncs, writes
from mnemule.sim.managed.fleet import Fleet
from mnemule.trace.views.op_force import roster_in
from mnemule.trace.write.pen import Pens
from mnemule.trace.write.writer import Writer

STOLEN_MAX = 2
HONEST_MIN = 3


def steal(fleet: Fleet) -> None:
    """Takes a member's card, or a copy of it that nobody misses."""
    card = fleet.any_card(probes.is_managed, fleet.cards)
    if not card or len(fleet.stolen) == STOLEN_MAX:
        return
    if fleet.chance.random() < 0.3 or sum(map(probes.is_managed, fleet.cards)) <= HONEST_MIN:
        image = card.take_image(fleet.world.new_folder("image"))
        card = fleet.world.new_card(card.name, None)
        card.restore(image, with_folders=False)
        fleet.look(card)
    fleet.tell(f"{card.label} is in a thief's hands")
    fleet.cards.remove(card)
    fleet.stolen.append(card)


def report_theft(fleet: Fleet) -> None:
    """An admin revokes a stolen device. If no honest one is left, a member takes the root key and becomes one."""
    if not (thief := fleet.any_card(bool, fleet.stolen)):
        return
    others = [card for card in fleet.cards if card.name != thief.name]
    witnesses = [card for card in others if {card.name, thief.name} <= fleet.view(card).roster.members]
    admin = fleet.any_card(fleet.is_admin, witnesses)
    if admin is None and (admin := fleet.any_card(bool, witnesses)):
        administration.make_admin_on(fleet, admin, admin.name)
    if admin:
        administration.revoke_on(fleet, admin, thief.name)


def forge(fleet: Fleet) -> None:
    """Has a thief do harm, and then pass it on."""
    if not (thief := fleet.any_card(bool, fleet.stolen)):
        return
    if fleet.is_admin(thief) and fleet.chance.random() < 0.8:
        _abuse(fleet, thief)
    else:
        _sign_beyond_role(fleet, thief)
    if receiver := fleet.world.neighbour(thief):
        syncs.pass_on(fleet, thief, receiver)


def _abuse(fleet: Fleet, thief: Card) -> None:
    """Makes an admin's honest calls, which count until the root key says otherwise."""
    roster = fleet.view(thief).roster
    deeds = [partial(writes.add_on, fleet, thief), partial(writes.erase_on, fleet, thief)]
    for device in sorted(roster.members - roster.admins):
        circle = fleet.chance.choice(sorted(roster.roles(device) or roster.circles))
        deeds += [partial(administration.grant_on, fleet, thief, device, circle)]
        deeds += [partial(administration.revoke_on, fleet, thief, device)] if len(roster.members) > HONEST_MIN else []
    fleet.chance.choice(deeds[: fleet.chance.choice((2, len(deeds)))])()


def _sign_beyond_role(fleet: Fleet, thief: Card) -> None:
    deeds = [_Forger.decree, _Forger.revoke_admin]
    if not fleet.is_admin(thief):
        deeds += [_Forger.add, _Forger.edit, _Forger.erase, _Forger.approve, _Forger.grant, _Forger.reach_across]
    deed = fleet.chance.choice(deeds)
    fleet.tell(f"{thief.label} forges: {deed.__name__}")
    thief.memory._node.store.write(lambda writer: deed(_Forger(fleet, writer)))
    fleet.look(thief)


class _Forger:
    """Writes ops past the caller's check of its role, which is all that an honest client has."""

    def __init__(self, fleet: Fleet, writer: Writer) -> None:
        self._fleet = fleet
        self._chance = fleet.chance
        self._writer = writer
        self._roster: Roster = roster_in(writer.views)[0]
        seating = writer.views.log.seating
        assert seating
        self._seating = seating
        circles = sorted(self._roster.circles)
        self._circle = self._chance.choice([*circles, *2 * sorted(seating.seats)])
        self._fleet_id = self._roster.fleet_of(self._circle)
        self._user = self._chance.choice(USERS)

    def add(self) -> None:
        edit = Edit({TEXT: self._text()}, origin=Origin(user_id=self._user))
        self._write(self._false_badge(), NOTE_STREAM, Kind.ADD, (), edit)

    def edit(self) -> None:
        for note_id in self._some_note(lambda circle: circle == self._roster.circles[self._circle]):
            self._change(self._false_badge(), note_id)

    def erase(self) -> None:
        self._write(self._false_badge(), PILL_STREAM, Kind.ERASE, (), Edit({}))

    def approve(self) -> None:
        """Approves every erasure that anybody has asked for, under the thief's true badge or a false one."""
        pills = tuple(erasure.mark for erasure in self._fleet.model.erasures)
        badge = self._chance.choice((self._true_badge(self._circle), self._false_badge()))
        self._write(badge, PILL_STREAM, Kind.APPROVE, pills, Edit({}))

    def reach_across(self) -> None:
        """Uses a circle that the thief may write to change or erase a note of another."""
        for note_id in self._some_note(lambda circle: circle != self._roster.circles[self._circle]):
            if self._chance.random() < 0.5:
                self._change(self._true_badge(self._circle), note_id)
            else:
                self._write(self._true_badge(self._circle), PILL_STREAM, Kind.ERASE, (note_id,), Edit({}))

    def grant(self) -> None:
        victim = self._chance.choice(sorted(self._roster.members))
        wishes = (statements.Grant(self._seating.key, self._circle, Role.WRITER), statements.Revoke(victim, ()))
        admins = sorted(permit.id for permit in self._roster.permits.values() if permit.role == Role.ADMIN)
        badges = (self._true_badge(ROSTER), Badge(ROSTER, Role.ADMIN, self._chance.choice(admins), self._nonce()))
        self._state(self._chance.choice(badges), self._chance.choice(wishes))

    def decree(self) -> None:
        """Signs what only the root key may, with another key."""
        own, victim = self._roster.members[self._seating.key], self._chance.choice(sorted(self._roster.members))
        wish = self._chance.choice((statements.Appoint(own.card), statements.Depose(victim, ())))
        self._state(self._true_badge(ROSTER), statements.decree(SigningKey(self._chance.randbytes(32)), wish))

    def revoke_admin(self) -> None:
        admins = sorted(key for key, member in self._roster.members.items() if member.appointment)
        self._state(self._true_badge(ROSTER), statements.Revoke(self._chance.choice(admins), ()))

    def _true_badge(self, circle: bytes) -> Badge:
        badge = self._seating.author(circle, self._nonce()).badge
        assert badge
        return badge

    def _false_badge(self) -> Badge:
        """Returns a badge for the circle that claims more than the thief has, or that is a mere reader's."""
        badge = self._true_badge(self._circle)
        others = sorted(permit.id for permit in self._roster.permits.values() if permit.id != badge.grant)
        lies = [
            badge._replace(role=Role.ADMIN),
            badge._replace(role=Role.WRITER, grant=self._chance.choice(others or [NO_GRANT])),
        ]
        if badge.role < Role.WRITER:
            lies += [badge, badge, badge._replace(role=Role.WRITER)]
        return self._chance.choice(lies)

    def _nonce(self) -> bytes:
        """Returns a new one each time, so that no forgery holds up a chain that the thief goes on to use."""
        return self._chance.randbytes(NONCE_BYTES)

    def _some_note(self, suits: Callable[[str], bool]) -> list[bytes]:
        """Returns the id of one note in a circle that suits, if there is one. A thief may know any id."""
        notes = [note for note in self._fleet.model.notes.values() if suits(note.add.circle)]
        if not notes:
            return []
        note = self._chance.choice(notes)
        self._user = note.user
        return [UUID(note.id).bytes]

    def _text(self) -> str:
        tag = self._fleet.new_tag(self._roster.circles[self._circle])
        self._fleet.forged_tags.add(tag.encode())
        return f"Pump 3 is in bay {tag}."

    def _change(self, badge: Badge, note_id: bytes) -> None:
        kind = self._chance.choice((Kind.UPDATE, Kind.DELETE))
        edit = Edit({TEXT: self._text()} if kind == Kind.UPDATE else {}, saw=(note_id,))
        self._write(badge, NOTE_STREAM, kind, (note_id,), edit)

    def _write(self, badge: Badge, stream: int, kind: Kind, notes: tuple[bytes, ...], edit: Edit) -> None:
        claims = Claims(0, kind, self._fleet_id, user_tag(self._fleet_id, self._user), notes)
        with patch.object(Pens, "badge_for", return_value=badge):
            self._writer._write(stream, claims, edit)
            self._writer.finish()

    def _state(self, badge: Badge, statement: statements.Statement) -> None:
        with patch.object(Pens, "badge_for", return_value=badge):
            self._writer.state(statement)
            self._writer.finish()
