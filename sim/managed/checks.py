"""Checks of one honest card against the model. Each raises BrokenPromiseError."""

from mnemule.sim.fleet.card import Card
from mnemule.sim.fleet.promises import NOTHING_BACK, TEXT_GONE
from mnemule.sim.fleet.scenario import BrokenPromiseError
from mnemule.sim.fleet.world import TAG, USERS, tags_in
from mnemule.sim.managed import probes, promises
from mnemule.sim.managed.acts import Note
from mnemule.sim.managed.fleet import Fleet
from mnemule.sim.managed.model import Fate, View, reaches
from mnemule.sim.managed.probes import Holding

ALL_NOTES = 10**6
_BROKEN_BY_SHOWING = {
    Fate.DELETED: NOTHING_BACK,
    Fate.ERASED: NOTHING_BACK,
    Fate.HELD: promises.NO_RIGHT_NO_EFFECT,
    Fate.HIDDEN: promises.REQUEST_HIDES,
}


def audit(fleet: Fleet, card: Card) -> None:
    """Checks all that a member shows and stores."""
    view = fleet.view(card)
    files_are_clean(fleet, card)
    if card.name in view.roster.members:
        _roster_is_right(card, view)
        _shows_what_it_should(fleet, card, view)
        _lists_what_is_held(fleet, card, view)


def lost_nothing(fleet: Fleet, card: Card, before: Holding) -> None:
    """After an exchange, the card has each op and each text that it had, but for erasures and circles that it left."""
    now, view = fleet.last_seen[card.label], fleet.view(card)
    for note in fleet.model.notes.values():
        marks = {write.mark for write in note.writes}
        if marks & (now.bare - before.bare) & before.ops and view.expected(note).fate not in (Fate.ERASED, Fate.OPEN):
            raise BrokenPromiseError(promises.ONLY_ADMINS_DESTROY, f"{card.label} has destroyed {note.id:.8}")
        for mark in marks & (before.ops - now.ops):
            is_only_copy = fleet.written_on[mark] == card.label and mark not in fleet.reached_an_admin
            if is_only_copy or note.add.circle in fleet.roles(card):
                raise BrokenPromiseError(promises.NOTHING_LOST, f"{card.label} has removed {note.id:.8}")


def files_are_clean(fleet: Fleet, card: Card) -> None:
    """No file of the store has text of a circle that the device was never in, or text that it knows to be erased."""
    found = {tag for data in card.store_files().values() for tag in TAG.findall(data)} - fleet.forged_tags
    for tag in sorted(found):
        if not fleet.model.was_ever_in(card.name, circle := fleet.circle_of_tag[tag]):
            raise BrokenPromiseError(promises.ONLY_ITS_CIRCLES, f"{card.label} has {tag!r} of {circle}")
    if card in fleet.stolen or not probes.is_managed(card):
        return
    view = fleet.view(card)
    for note in view.notes:
        left = found.intersection(tags_in(write.text or "" for write in note.writes))
        if left and note.add.circle in fleet.roles(card) and _is_surely_gone(view, note):
            raise BrokenPromiseError(TEXT_GONE, f"{card.label} still has {min(left)!r}")


def _is_surely_gone(view: View, note: Note) -> bool:
    """A note that crossed the erasure of its user may live on in quarantine."""
    seen = (erasure for erasure in view.erasures if reaches(erasure, note) and note.add.mark in erasure.saw)
    return any(view.effect(erasure) is Fate.ERASED for erasure in seen)


def _roster_is_right(card: Card, view: View) -> None:
    roster = view.roster
    expected = {device: (device in roster.admins, roster.roles(device)) for device in sorted(roster.members)}
    listed = {each["name"]: (each["admin"], each["circles"]) for each in card.memory.members() if not each["revoked"]}
    own = {circle["name"]: circle["role"] for circle in card.memory.circles()}
    if listed != expected or own != roster.roles(card.name):
        raise BrokenPromiseError(promises.ROSTER_IS_RIGHT, f"{card.label} lists {listed} and {own}, not {expected}")


def _shows_what_it_should(fleet: Fleet, card: Card, view: View) -> None:
    listings = (card.memory.get_all(user_id=user, limit=ALL_NOTES)["results"] for user in USERS)
    shown = {item["id"]: item for listing in listings for item in listing}
    if forged := fleet.forged_tags.intersection(tags_in(item["memory"] for item in shown.values())):
        raise BrokenPromiseError(promises.NO_RIGHT_NO_EFFECT, f"{card.label} shows {min(forged)!r}")
    for note in view.notes:
        item, (fate, texts) = shown.get(note.id), view.expected(note)
        if item and (item["circle"] != note.add.circle or note.add.circle not in fleet.roles(card)):
            raise BrokenPromiseError(promises.NOTHING_CROSSES, f"{card.label} shows {note.id:.8} in {item['circle']}")
        if note.add.circle not in fleet.roles(card) or fate is Fate.OPEN or lacks_text_of(fleet, card, note):
            continue
        if item and fate is not Fate.SHOWN:
            raise BrokenPromiseError(_BROKEN_BY_SHOWING[fate], f"{card.label} shows {note.id:.8}, which is {fate.name}")
        if fate is Fate.SHOWN and (not item or item["memory"] not in texts):
            evidence = f"{card.label} shows {item and item['memory']!r} for {note.id:.8}, not {min(texts)!r}"
            raise BrokenPromiseError(promises.NOTHING_LOST, evidence)


def _lists_what_is_held(fleet: Fleet, card: Card, view: View) -> None:
    listed = {change["note_id"] for change in card.memory.held_changes()}
    for note in view.notes:
        is_due = note.add.circle in fleet.roles(card) and all(
            right.mark in view.held for right in note.add.rights or ()
        )
        is_held = view.expected(note).fate is Fate.HELD and not lacks_text_of(fleet, card, note)
        if is_due and is_held and note.id not in listed:
            raise BrokenPromiseError(promises.HELD_IS_LISTED, f"{card.label} doesn't list {note.id:.8}")


def lacks_text_of(fleet: Fleet, card: Card, note: Note) -> bool:
    """Whether an erasure took text of the note here. One that turns out to be void may have done so."""
    return any(write.mark in fleet.last_seen[card.label].bare for write in note.writes)
