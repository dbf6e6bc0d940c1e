"""Checks of the whole fleet, once it has healed. Each raises BrokenPromiseError."""

from collections.abc import Sequence

from mnemule.node.fleet.certificates import verify_certificate
from mnemule.sim.fleet.card import Card
from mnemule.sim.fleet.scenario import BrokenPromiseError
from mnemule.sim.fleet.world import TAG, USERS
from mnemule.sim.managed import checks, healing, promises
from mnemule.sim.managed.fleet import Fleet
from mnemule.sim.managed.model import Fate


def own_writes(fleet: Fleet) -> dict[str, set[bytes]]:
    """Returns, by label, the writes that each honest card has made and still holds."""
    marks = {write.mark for note in fleet.model.notes.values() for write in note.writes}
    return {
        card.label: {mark for mark in marks & fleet.held(card) if fleet.written_on[mark] == card.label}
        for card in fleet.cards
    }


def check(fleet: Fleet, acknowledged: dict[str, set[bytes]]) -> None:
    admin, *others = members = healing.members(fleet)
    for card in members:
        if missing := acknowledged.get(card.label, set()) - fleet.held(admin):
            raise BrokenPromiseError(promises.NOTHING_LOST, f"{admin.label} lacks {len(missing)} of {card.label}'s")
        checks.audit(fleet, card)
    check_files(fleet, but=members)
    states = {circle: _state(fleet, admin, circle) for circle in fleet.roles(admin)}
    for card in others:
        if card.memory.members() != admin.memory.members():
            raise BrokenPromiseError(promises.MEMBERS_AGREE, f"{card.label} and {admin.label} list other members")
        for circle in fleet.roles(card):
            for aspect, value in _state(fleet, card, circle).items():
                if value != states[circle][aspect]:
                    evidence = f"{card.label} and {admin.label} differ in the {aspect} of {circle}"
                    raise BrokenPromiseError(promises.MEMBERS_AGREE, evidence)
    for card in members:
        if not (verdict := card.memory.verify())["ok"]:
            raise BrokenPromiseError("every store verifies", f"{card.label}: {'; '.join(verdict['problems'])}")
    _check_certificates(fleet, admin, members)


def check_files(fleet: Fleet, but: Sequence[Card] = ()) -> None:
    """Checks the stores of revoked and stolen devices too, for text that was never theirs."""
    for card in (*fleet.cards, *fleet.stolen):
        if card not in but:
            checks.files_are_clean(fleet, card)


def _state(fleet: Fleet, card: Card, circle: str) -> dict[str, object]:
    """Returns what the card shows in one circle, having checked that it has no word of another or of a forger."""
    memory = card.memory.in_circle(circle)
    export = card.export(memory)
    for tag in TAG.findall(export):
        if tag in fleet.forged_tags:
            raise BrokenPromiseError(promises.NO_RIGHT_NO_EFFECT, f"{card.label} exports {tag!r}")
        if fleet.circle_of_tag[tag] != circle:
            raise BrokenPromiseError(promises.NOTHING_CROSSES, f"{card.label} exports {tag!r} in {circle}")
    return {
        "digest": memory.digest(),
        "export": export,
        "facts": [memory.facts(user_id=user) for user in USERS],
        "held changes": memory.held_changes(),
        "erasure requests": memory.erasure_requests(),
    }


def _check_certificates(fleet: Fleet, admin: Card, members: list[Card]) -> None:
    """Each present member of an erasure's circles has confirmed it, and no device that never had it is said to."""
    view = fleet.view(admin)
    for erasure_id in sorted({erasure.id for erasure in view.erasures if erasure.id and erasure.rights is not None}):
        parts = [erasure for erasure in fleet.model.erasures if erasure.id == erasure_id]
        if any(part.mark not in view.held or view.effect(part) is not Fate.ERASED for part in parts):
            continue
        certificate = admin.memory.erasure_certificate(erasure_id)
        circles, confirmed = {part.circle for part in parts}, set(certificate["confirmed"])
        # One that has left some of the circles is outstanding for those, whatever it has confirmed in the others.
        ever = {card.name: {each for each in circles if fleet.model.was_ever_in(card.name, each)} for card in members}
        due = {card.name for card in members if ever[card.name] and ever[card.name] <= fleet.roles(card).keys()}
        strangers = {name for name in confirmed if not any(fleet.model.was_ever_in(name, each) for each in circles)}
        if not due <= confirmed or strangers or not verify_certificate(certificate, fleet.fingerprint):
            evidence = f"that of {erasure_id:.8} lists {sorted(confirmed)}, and {sorted(due)} have erased"
            raise BrokenPromiseError(promises.CERTIFICATE_IS_TRUE, evidence)
