"""What the users of honest software do, on cards that may be stolen or out of date."""

from collections.abc import Callable

from mnemule.crdt.errors import RefusedError
from mnemule.node.memory.memory import Memory
from mnemule.sim.fleet.card import Card
from mnemule.sim.fleet.scenario import BrokenPromiseError
from mnemule.sim.fleet.world import USERS
from mnemule.sim.managed import probes
from mnemule.sim.managed.acts import MAIN, Decision, Erasure, Marks, Note, Right, Write
from mnemule.sim.managed.fleet import Fleet
from mnemule.sim.managed.promises import ROLE_IS_NAMED

# The facts of several circles are about the same things, and a pronoun takes its name from the note before.
SENTENCES = ("Pump 3 is in bay {}.", "I live in {}.", "My sister is called {}.", "She works at {}.", "Saw heron {}.")


def add(fleet: Fleet) -> None:
    if card := fleet.any_card(lambda card: writable(fleet, card)):
        add_on(fleet, card)


def add_on(fleet: Fleet, card: Card) -> None:
    circle, user = fleet.chance.choice(writable(fleet, card)), fleet.chance.choice(USERS)
    text = new_text(fleet, circle)
    saw, rights = fleet.held(card), _rights(fleet, card, circle)
    note_id = _inside(card, circle).add(text, user_id=user)["results"][0]["id"]
    fleet.tell(f"{card.label} adds {note_id:.8} for {user} in {circle}: {text}")
    mark = fleet.mark(fleet.look(card), "ADD")
    fleet.model.notes[note_id] = Note(note_id, user, [Write(mark, card.name, saw, circle, rights, text, frozenset())])


def edit(fleet: Fleet) -> None:
    """Updates or deletes a note. The call names no circle, so the note's own has to be found."""
    card = fleet.any_card(lambda card: writable(fleet, card))
    if not card or not (note := shown_note(fleet, card, writable(fleet, card))):
        return
    circle = note.add.circle
    text = new_text(fleet, circle) if fleet.chance.random() < 0.75 else None
    saw, rights, replaces = fleet.held(card), _rights(fleet, card, circle), _writes_in_force(fleet, card, note)
    fleet.tell(f"{card.label} {'updates' if text else 'deletes'} {note.id:.8}{f': {text}' if text else ''}")
    if text:
        card.memory.update(note.id, text)
    else:
        card.memory.delete(note.id)
    mark = fleet.mark(fleet.look(card), "UPDATE" if text else "DELETE")
    note.writes.append(Write(mark, card.name, saw, circle, rights, text, replaces))


def erase(fleet: Fleet) -> None:
    if card := fleet.any_card(lambda card: writable(fleet, card)):
        erase_on(fleet, card)


def erase_on(fleet: Fleet, card: Card) -> None:
    """Erases a note or a user or, on a writer's card, requests that."""
    circles = writable(fleet, card)
    if not (note := shown_note(fleet, card, circles)):
        return
    note_id, user = (note.id, None) if fleet.chance.random() < 0.7 else (None, note.user)
    saw, rights = fleet.held(card), {circle: _rights(fleet, card, circle) for circle in circles}
    result = card.memory.erase(note_id, user_id=user)
    fleet.tell(f"{card.label} erases {user or note.id:.8}: {result['state']}")
    for op_id in fleet.look(card):
        kind, circle, *_ = fleet.headers[op_id]
        if kind == "ERASE":
            erasure = Erasure(op_id, card.name, saw, circle, rights[circle], result["id"], note_id, user)
            fleet.model.erasures.append(erasure)


def decide(fleet: Fleet) -> None:
    if (admin := fleet.any_card(fleet.is_admin)) and (requests := open_requests(admin)):
        decide_on(fleet, admin, fleet.chance.choice(requests))


def open_requests(admin: Card) -> list[str]:
    return sorted({request["id"] for request in admin.memory.erasure_requests()})


def decide_on(fleet: Fleet, admin: Card, request_id: str) -> None:
    """Approves or declines a request. A changed client's is always declined."""
    is_known = any(erasure.id == request_id for erasure in fleet.model.erasures)
    approves = is_known and fleet.chance.random() < 0.5
    fleet.tell(f"{admin.label} {'approves' if approves else 'declines'} the erasure {request_id:.8}")
    saw, rights = fleet.held(admin), _rights(fleet, admin, MAIN)
    if approves:
        admin.memory.approve_erasure(request_id)
    else:
        admin.memory.decline_erasure(request_id)
    for op_id in fleet.look(admin):
        kind, circle, *_ = fleet.headers[op_id]
        if kind in ("APPROVE", "DECLINE"):
            fleet.model.decisions.append(Decision(op_id, admin.name, saw, circle, rights, request_id, approves))


def overreach(fleet: Fleet) -> None:
    """Makes a call that the card knows it has no role for."""
    card = fleet.any_card(lambda card: probes.is_managed(card) and not fleet.is_admin(card))
    if not card:
        return
    memory = card.memory
    calls: list[Callable[[], object]] = [lambda: memory.create_circle("mine"), lambda: memory.revoke("hq")]
    read_only = [circle for circle, role in sorted(fleet.roles(card).items()) if role == "reader"]
    if note := shown_note(fleet, card, read_only):
        calls = [
            lambda: memory.update(note.id, "Changed."),
            lambda: memory.delete(note.id),
            lambda: memory.erase(note.id),
        ]
    fleet.tell(f"{card.label} makes a call beyond its role")
    try:
        fleet.chance.choice(calls)()
    except RefusedError:
        if not fleet.look(card):
            return
    raise BrokenPromiseError(ROLE_IS_NAMED, f"{card.label} has carried one out")


def writable(fleet: Fleet, card: Card) -> list[str]:
    """Returns the circles that the card believes it may write."""
    if not probes.is_managed(card):
        return [MAIN]
    return [circle for circle, role in sorted(fleet.roles(card).items()) if role != "reader"]


def new_text(fleet: Fleet, circle: str) -> str:
    return fleet.chance.choice(SENTENCES).format(fleet.new_tag(circle))


def shown_note(fleet: Fleet, card: Card, circles: list[str]) -> Note | None:
    """Returns one of the notes that the card shows in these circles."""
    notes = [note for note in fleet.view(card).notes if note.add.circle in circles]
    fleet.chance.shuffle(notes)
    return next((note for note in notes if card.memory.get(note.id)), None)


def _inside(card: Card, circle: str) -> Memory:
    return card.memory.in_circle(circle) if probes.is_managed(card) else card.memory


def _rights(fleet: Fleet, card: Card, circle: str) -> tuple[Right, ...] | None:
    return fleet.view(card).roster.rights(card.name, circle) if probes.is_managed(card) else None


def _writes_in_force(fleet: Fleet, card: Card, note: Note) -> Marks:
    if probes.is_managed(card):
        return fleet.view(card).writes_in_force(note)
    return frozenset(write.mark for write in note.writes) & fleet.held(card)
