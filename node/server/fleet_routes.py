"""The routes of a managed fleet: circles, members, held changes and erasure requests.

An API key's role decides who may ask. The device's own role in its fleet then decides what `Memory` does.
Names travel in bodies and not in paths, since a name may hold a slash.
"""

from typing import Any, Literal, TypedDict

from fastapi import APIRouter, Request
from pydantic import Field, SecretStr

from mnemule.node.access.rights import ForbiddenError
from mnemule.node.fleet.certificates import certificate_problem
from mnemule.node.fleet.papers import read_request
from mnemule.node.results import Message
from mnemule.node.results.trust import Certificate, Circle, ErasureRequest, HeldChange, MemberEntry
from mnemule.node.server.guard import is_loopback
from mnemule.node.server.requests import ERRORS, Body, Reader, StoreAdmin, StoreReader, gives

router = APIRouter(tags=["Managed fleet"], responses=ERRORS)

CircleRole = Literal["reader", "writer"]


class NewCircle(Body):
    name: str


class Application(Body):
    request: str = Field(description="The text from the newcomer's `POST /fleet/request`.")


class Admission(Application):
    circles: dict[str, CircleRole] = Field(default_factory=dict, description="Its role, by each circle's name.")


class Joining(Body):
    welcome: str
    fingerprint: str = Field(description="The fleet's, got by another way than the welcome.")


class DeviceChoice(Body):
    device: str


class Grant(DeviceChoice):
    circle: str
    role: CircleRole | None = Field(description="Null takes the device out of the circle.")


class Appointment(DeviceChoice):
    root_key: SecretStr


class Revocation(DeviceChoice):
    root_key: SecretStr | None = Field(None, description="It is needed to revoke an admin.")


class Acceptance(DeviceChoice):
    count: int | None = Field(None, ge=0, description="How many were shown. If another number is held, none is taken.")


class CertificateCheck(Body):
    certificate: dict[str, Any] | str
    fingerprint: str


class FleetState(TypedDict):
    managed: bool
    fingerprint: str | None
    name: str
    admin: bool


class Founding(TypedDict):
    root_key: str
    fingerprint: str


class Applicant(TypedDict):
    name: str
    fingerprint: str


class JoinRequest(Applicant):
    request: str


class Welcome(TypedDict):
    welcome: str


class Accepted(Message):
    accepted: int


class Validity(TypedDict):
    valid: bool
    problem: str | None


def _require_private_link(request: Request) -> None:
    """Refuses to carry the root key over a network in the clear."""
    is_local = request.client is not None and is_loopback(request.client.host)
    if not is_local and request.url.scheme != "https":
        raise ForbiddenError("the root key travels only over HTTPS or on this machine; use the command there instead")


@router.get("/fleet", **gives(FleetState))
def fleet_state(caller: StoreReader) -> FleetState:
    """Whether the fleet is managed, its fingerprint, and this device's name and standing."""
    store = caller.memory._node.store
    seating = store.seating()
    return FleetState(
        managed=seating is not None,
        fingerprint=caller.memory.fingerprint() if seating else None,
        name=store.identity().name,
        admin=seating is not None and seating.is_admin,
    )


@router.post("/fleet/manage", **gives(Founding))
def manage(caller: StoreAdmin, request: Request) -> Founding:
    """Makes the fleet a managed one, for good. The root key is in this reply, and nowhere else."""
    _require_private_link(request)
    return Founding(root_key=caller.memory.manage(), fingerprint=caller.memory.fingerprint())


@router.post("/fleet/request", **gives(JoinRequest))
def request_to_join(caller: StoreAdmin) -> JoinRequest:
    """This device's request to join a managed fleet, with the fingerprint that an admin checks."""
    text = caller.memory.request_to_join()
    return JoinRequest(request=text, name=read_request(text).card.name, fingerprint=caller.memory.device_fingerprint())


@router.post("/fleet/accept", **gives(Message))
def accept_welcome(caller: StoreAdmin, asked: Joining) -> Message:
    """Joins the fleet that has admitted this device."""
    caller.memory.accept_welcome(asked.welcome, fingerprint=asked.fingerprint)
    return {"message": "Joined. A sync brings the notes"}


@router.get("/circles", **gives(list[Circle]))
def list_circles(caller: Reader) -> list[Circle]:
    """The circles that this device holds, with its role in each."""
    return caller.memory.circles()


@router.post("/circles", **gives(Message))
def create_circle(caller: StoreAdmin, asked: NewCircle) -> Message:
    caller.memory.create_circle(asked.name)
    return {"message": "Circle created"}


@router.get("/members", **gives(list[MemberEntry]))
def list_members(caller: StoreReader) -> list[MemberEntry]:
    """The fleet's devices with their roles, revoked ones too."""
    return caller.memory.members()


@router.post("/members/inspect", **gives(Applicant))
def inspect_request(caller: StoreAdmin, asked: Application) -> Applicant:
    """The name and the fingerprint of the device behind a request. It changes nothing."""
    name = read_request(asked.request).card.name
    return Applicant(name=name, fingerprint=caller.memory.device_fingerprint(asked.request))


@router.post("/members/admit", **gives(Welcome))
def admit(caller: StoreAdmin, asked: Admission) -> Welcome:
    """Makes a device a member. Its welcome holds no secret."""
    return Welcome(welcome=caller.memory.admit(asked.request, circles=asked.circles))


@router.post("/members/grant", **gives(Message))
def grant(caller: StoreAdmin, asked: Grant) -> Message:
    """Sets a member's role in a circle."""
    caller.memory.grant(asked.device, asked.circle, asked.role)
    return {"message": "Role set" if asked.role else "Taken out of the circle"}


@router.post("/members/make-admin", **gives(Message))
def make_admin(caller: StoreAdmin, asked: Appointment, request: Request) -> Message:
    """Makes a member an admin, with the root key."""
    _require_private_link(request)
    caller.memory.make_admin(asked.device, root_key=asked.root_key.get_secret_value())
    return {"message": "Made an admin"}


@router.post("/members/revoke", **gives(Message))
def revoke(caller: StoreAdmin, asked: Revocation, request: Request) -> Message:
    """Shuts a device out for good."""
    if asked.root_key is not None:
        _require_private_link(request)
    root_key = None if asked.root_key is None else asked.root_key.get_secret_value()
    caller.memory.revoke(asked.device, root_key=root_key)
    return {"message": "Revoked. Each device shuts it out as it hears"}


@router.get("/held-changes", **gives(list[HeldChange]))
def list_held_changes(caller: StoreAdmin) -> list[HeldChange]:
    """The changes of revoked and demoted devices that await an admin. A thief may have written them."""
    return caller.memory.held_changes()


@router.post("/held-changes/accept", **gives(Accepted))
def accept_changes(caller: StoreAdmin, asked: Acceptance) -> Accepted:
    """Puts in force those of a device's held changes that are here now."""
    return Accepted(message="Changes accepted", accepted=caller.memory.accept_changes(asked.device, count=asked.count))


@router.get("/erasures", **gives(list[ErasureRequest]))
def list_erasure_requests(caller: StoreAdmin) -> list[ErasureRequest]:
    """The erasures that await an admin's answer, the oldest first."""
    return caller.memory.erasure_requests()


@router.post("/erasures/verify", **gives(Validity))
def verify_certificate(_: StoreReader, asked: CertificateCheck) -> Validity:
    """Checks an erasure certificate, of any fleet, against that fleet's fingerprint."""
    problem = certificate_problem(asked.certificate, asked.fingerprint)
    return Validity(valid=problem is None, problem=problem)


@router.post("/erasures/{erasure_id}/approve", **gives(Message))
def approve_erasure(caller: StoreAdmin, erasure_id: str) -> Message:
    """Carries out a requested erasure, for good."""
    caller.memory.approve_erasure(erasure_id)
    return {"message": "Erased"}


@router.post("/erasures/{erasure_id}/decline", **gives(Message))
def decline_erasure(caller: StoreAdmin, erasure_id: str) -> Message:
    """Refuses a requested erasure, which brings its notes back."""
    caller.memory.decline_erasure(erasure_id)
    return {"message": "Declined"}


@router.get("/erasures/{erasure_id}/certificate", **gives(Certificate))
def erasure_certificate(caller: StoreAdmin, erasure_id: str) -> Certificate:
    """A signed list of the devices that have and have not confirmed an erasure."""
    return caller.memory.erasure_certificate(erasure_id)
