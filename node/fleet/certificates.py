"""Erasure certificates: which devices have said, under their signatures, that they carried out an erasure.

See docs/internals/managed.md.
"""

import json
from collections.abc import Mapping
from typing import Any, cast

from mnemule.crdt import statements
from mnemule.crdt.confirmations import Confirmation, digest_of
from mnemule.crdt.errors import NotFoundError, UsageError, quoted
from mnemule.crdt.roster import Roster
from mnemule.crdt.signatures import SigningKey, is_signed
from mnemule.node.base.times import iso
from mnemule.node.core import circles, lookup
from mnemule.node.core.items import id_text
from mnemule.node.core.node import Node
from mnemule.node.fleet import erasure_requests
from mnemule.node.results.trust import Certificate, ConfirmationEntry, ErasedCircle, Issuer
from mnemule.trace.views import erasures
from mnemule.trace.views.note_views import Views
from mnemule.trace.views.op_force import roster_in
from mnemule.transport.member_keys import fingerprint_of, has_fingerprint

CERTIFICATE_FORMAT = 1
_SIGNED_PREFIX = b"mnemule certificate"

_Confirmations = dict[tuple[bytes, bytes], Confirmation]  # By device and circle.


def issue(node: Node, given_id: object) -> Certificate:
    membership, now_ms = node.store.membership(), node.store.now_ms()
    with node.store.in_circle(None).read() as views:
        roster, _ = roster_in(views)
        circles.require_admin(views.log.seating, "issuing a certificate")
        erasure_id, digests = _erasure(views, roster, given_id)
        confirmations = _confirmations(views, roster, erasure_id, digests)
    assert membership
    key = SigningKey(membership.secret)
    issuer = roster.members[key.public]
    assert issuer.appointment
    confirmed, outstanding, former = _tally(roster, list(digests), confirmations)
    certificate = Certificate(
        format=CERTIFICATE_FORMAT,
        fleet=fingerprint_of(roster.root),
        root=roster.root.hex(),
        id=id_text(erasure_id),
        issued_at=iso(now_ms),
        circles=[
            ErasedCircle(name=roster.circles[each], id=each.hex(), digest=digests[each].hex()) for each in digests
        ],
        confirmed=confirmed,
        outstanding=outstanding,
        former=former,
        confirmations=_entries(roster, confirmations),
        issuer=Issuer(
            name=issuer.name, appointment=issuer.appointment.packed.hex(), signature=issuer.appointment.signature.hex()
        ),
        signature="",
    )
    certificate["signature"] = key.sign(_signed_message(certificate)).hex()
    return certificate


def verify_certificate(certificate: Mapping[str, Any] | str, fingerprint: str) -> bool:
    """Checks an erasure certificate against a fleet's fingerprint that you got elsewhere. It needs no store.

    It shows that an admin of that fleet drew up the lists, and that each confirmed device signed. It can't show that
    a device told the truth, or that the admin has not been revoked since.
    """
    return certificate_problem(certificate, fingerprint) is None


def certificate_problem(certificate: object, fingerprint: object) -> str | None:
    """Returns why a certificate, as a dict or as JSON, doesn't hold for the fleet with this fingerprint."""
    try:
        fields = json.loads(certificate.lstrip("\ufeff")) if isinstance(certificate, str) else certificate
        return _problem(cast(Certificate, fields), fingerprint)
    except (LookupError, TypeError, ValueError, AttributeError, RecursionError):
        return "that is not an erasure certificate, or it is damaged"


def _problem(certificate: Certificate, fingerprint: object) -> str | None:
    if certificate["format"] != CERTIFICATE_FORMAT:
        return f"certificate format {quoted(certificate['format'])} is not known to this release"
    root, issuer = bytes.fromhex(certificate["root"]), certificate["issuer"]
    if not has_fingerprint(root, fingerprint) or not has_fingerprint(root, certificate["fleet"]):
        return "the certificate is of another fleet than the one with that fingerprint"
    decree = statements.Decree(bytes.fromhex(issuer["appointment"]), bytes.fromhex(issuer["signature"]))
    appointment = statements.decreed(root, decree)
    if not isinstance(appointment, statements.Appoint):
        return "the certificate's issuer was not made an admin by that fleet's root key"
    if not is_signed(appointment.card.key, _signed_message(certificate), bytes.fromhex(certificate["signature"])):
        return "the certificate has been changed: its issuer's signature doesn't match it"
    erasure_id = bytes.fromhex(certificate["id"].replace("-", ""))
    digests = {circle["id"]: bytes.fromhex(circle["digest"]) for circle in certificate["circles"]}
    for entry in certificate["confirmations"]:
        signature = bytes.fromhex(entry["signature"])
        confirmation = Confirmation(erasure_id, bytes.fromhex(entry["circle"]), digests[entry["circle"]], signature)
        if not confirmation.is_by(bytes.fromhex(entry["public_key"]), root):
            return f"the confirmation of {quoted(entry['device'])} is not signed by that device"
    signers = {entry["device"] for entry in certificate["confirmations"]}
    unsigned = sorted(set(certificate["confirmed"]) - signers)
    return f"the certificate lists {quoted(unsigned[0])} as confirmed without its signature" if unsigned else None


def _signed_message(certificate: Certificate) -> bytes:
    fields = {name: value for name, value in certificate.items() if name != "signature"}
    return _SIGNED_PREFIX + json.dumps(fields, sort_keys=True, separators=(",", ":")).encode()


def _erasure(views: Views, roster: Roster, given_id: object) -> tuple[bytes, dict[bytes, bytes]]:
    """Returns an erasure's id, and the digest of its pills in each circle."""
    wanted = lookup.note_id(given_id)
    if any(each == wanted for each, _ in erasure_requests.pending(views, roster)):
        raise UsageError(f"the erasure {quoted(given_id)} is still a request; approve it first")
    parts = erasures.carried_out(views).items()
    digests = {circle: digest_of(pills) for (each, circle), pills in parts if each == wanted}
    if not wanted or not digests:
        raise NotFoundError(f"no erasure with the id {quoted(given_id)} has been carried out")
    return wanted, digests


def _confirmations(views: Views, roster: Roster, erasure_id: bytes, digests: dict[bytes, bytes]) -> _Confirmations:
    return {
        (author.public_key, confirmation.circle): confirmation
        for author, confirmation in erasures.confirmations_of(views, erasure_id)
        if author.public_key in roster.members
        and digests.get(confirmation.circle) == confirmation.pills
        and confirmation.is_by(author.public_key, roster.root)
    }


def _tally(roster: Roster, erased: list[bytes], confirmations: _Confirmations) -> tuple[list[str], ...]:
    """Returns who has confirmed, who has not, and who of those never will. Whoever was ever in a circle may hold it."""
    confirmed, outstanding, former = list[str](), list[str](), list[str]()
    for member in sorted(roster.members.values(), key=lambda member: member.name):
        held = [circle for circle in erased if member.was_ever_in(circle)]
        owed = [circle for circle in held if (member.card.key, circle) not in confirmations]
        if held:
            (outstanding if owed else confirmed).append(member.name)
        if not all(map(member.is_in, owed)):
            former.append(member.name)
    return confirmed, outstanding, former


def _entries(roster: Roster, confirmations: _Confirmations) -> list[ConfirmationEntry]:
    named = sorted((roster.members[device].name, device, each) for (device, _), each in confirmations.items())
    return [
        ConfirmationEntry(device=name, public_key=key.hex(), circle=each.circle.hex(), signature=each.signature.hex())
        for name, key, each in named
    ]
