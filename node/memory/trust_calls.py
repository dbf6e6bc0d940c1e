"""The calls of `Memory` that run a managed fleet: its circles, its members, and what awaits an admin."""

import copy
from collections.abc import Mapping
from typing import Self

from mnemule.crdt.ops import Kind
from mnemule.node import fleet
from mnemule.node.core import circles as narrowing
from mnemule.node.core.node import Node
from mnemule.node.results.trust import Certificate, Circle, ErasureRequest, HeldChange, MemberEntry


class TrustCalls:
    """Circles, roles and revocation."""

    _node: Node

    def manage(self, *, root_key: str | None = None) -> str:
        """Makes this node's fleet a managed one, for good, with its notes in the circle `main` and this node as admin.

        Args:
            root_key: Internal: a new root key that the caller has stored already.
        Returns: The root key, which alone makes and revokes admins. No store keeps it: put it away, off every device.
        Raises: UsageError if the fleet is managed already, or the store has scratch branches.

        >>> root_key = memory.manage()
        >>> memory.circles()
        [{'name': 'main', 'role': 'admin'}]
        """
        return fleet.admission.manage(self._node, root_key)

    def fingerprint(self) -> str:
        """Returns the managed fleet's fingerprint, by which newcomers and auditors know it. It is no secret.

        Raises: UsageError in an open fleet.

        >>> _ = memory.manage()
        >>> len(memory.fingerprint())
        29
        """
        return fleet.members.fingerprint(self._node)

    def create_circle(self, name: str) -> None:
        """Adds an empty circle to the fleet. Only admins hold it until devices are granted a role there.

        Args:
            name: The circle's name, of up to 64 bytes.
        Raises: RefusedError unless this device is an admin; UsageError if the name is taken.

        >>> _ = memory.manage()
        >>> memory.create_circle("north")
        >>> [circle["name"] for circle in memory.circles()]
        ['main', 'north']
        """
        fleet.members.create_circle(self._node, name)

    def circles(self) -> list[Circle]:
        """Returns the circles that this device holds, each with its role there. An open fleet has none.

        Raises: StorageError if the store can't be used.

        >>> memory.circles()
        []
        """
        return fleet.members.own_circles(self._node)

    def in_circle(self, name: str | None) -> Self:
        """Returns this open store, narrowed to one circle for both reads and writes. It needs no closing.

        Without it, reads span all circles, and a change to a note goes to that note's circle. A new note goes to the
        one circle that the device may write, or else to `main`.

        Args:
            name: The circle. None widens the store to all again.
        Raises: UsageError if this device doesn't hold that circle.

        >>> _ = memory.manage()
        >>> memory.create_circle("north")
        >>> _ = memory.in_circle("north").add("The well is dry.", user_id="ops")
        >>> memory.search("well", user_id="ops")["results"][0]["circle"]
        'north'
        """
        view = copy.copy(self)
        view._node = narrowing.named(self._node, name).with_policy()
        return view

    def request_to_join(self) -> str:
        """Returns a text with this device's name and public keys, for an admin to `admit`. It holds no secret.

        Raises: UsageError if the store has scratch branches.

        >>> memory.request_to_join().splitlines()[0]
        '-----BEGIN MNEMULE REQUEST-----'
        """
        return fleet.admission.request_to_join(self._node)

    def device_fingerprint(self, request: str | None = None) -> str:
        """Returns a device's fingerprint. An admin compares that of a request with the one that its device shows.

        Args:
            request: A request to join. Default: this device.
        Raises: UsageError if the request is damaged.

        >>> memory.device_fingerprint(memory.request_to_join()) == memory.device_fingerprint()
        True
        """
        return fleet.admission.device_fingerprint(self._node, request)

    def admit(self, request: str, circles: Mapping[str, str] | None = None) -> str:
        """Makes a device a member, and returns its welcome. That holds no secret, and is of no use to another device.

        Args:
            request: From the device's `request_to_join`. A member whose welcome was lost makes a new one.
            circles: Its role, "reader" or "writer", by the name of each circle that it is to hold.
        Raises: RefusedError unless this device is an admin; UsageError if the request is damaged or used, or its name
            is or was a member's.

        >>> _ = memory.manage()
        >>> with Memory("delta", name="delta") as delta:
        ...     welcome = memory.admit(delta.request_to_join(), circles={"main": "reader"})
        >>> memory.members()[0]
        {'name': 'delta', 'admin': False, 'circles': {'main': 'reader'}, 'revoked': False}
        """
        return fleet.admission.admit(self._node, request, circles)

    def accept_welcome(self, welcome: str, fingerprint: str) -> None:
        """Joins the managed fleet that has admitted this device. Its next sync brings the notes of its circles.

        Args:
            welcome: From an admin's `admit`.
            fingerprint: The fleet's, which you got by another way than the welcome.
        Raises: UsageError if the welcome is damaged, used or another device's; RefusedError if the fingerprint differs
            or the store has notes of another fleet, which you export and then import.

        >>> _ = memory.manage()
        >>> with Memory("delta", name="delta") as delta:
        ...     welcome = memory.admit(delta.request_to_join(), circles={"main": "reader"})
        ...     delta.accept_welcome(welcome, fingerprint=memory.fingerprint())
        ...     delta.circles()
        [{'name': 'main', 'role': 'reader'}]
        """
        fleet.admission.accept_welcome(self._node, welcome, fingerprint)

    def grant(self, device: str, circle: str, role: str | None) -> None:
        """Sets a member's role in a circle. What it wrote under its old role and is not here yet will be held.

        Args:
            device, circle: Their names.
            role: "reader" or "writer". None takes it out, and it removes the circle's notes when it hears of that.
        Raises: RefusedError unless this device is an admin; NotFoundError for an unknown name.

        >>> _ = memory.manage()
        >>> with Memory("delta", name="delta") as delta:
        ...     _ = memory.admit(delta.request_to_join())
        >>> memory.grant("delta", "main", "writer")
        >>> memory.members()[0]["circles"]
        {'main': 'writer'}
        """
        fleet.members.grant(self._node, device, circle, role)

    def make_admin(self, device: str, root_key: str | None = None) -> None:
        """Makes a member an admin, which holds and writes every circle. Any member may call it, also for itself.

        Args:
            device: The member's name.
            root_key: From `manage`.
        Raises: RefusedError without this fleet's root key; NotFoundError for an unknown name.

        >>> root_key = memory.manage()
        >>> with Memory("delta", name="delta") as delta:
        ...     _ = memory.admit(delta.request_to_join())
        >>> memory.make_admin("delta", root_key=root_key)
        >>> memory.members()[0]["admin"]
        True
        """
        fleet.members.make_admin(self._node, device, root_key)

    def revoke(self, device: str, root_key: str | None = None) -> None:
        """Shuts a device out for good. Each member that hears of it seals nothing more that the device can open.

        What is here of its changes stays in force, so sync first. Any others are held.

        Args:
            device: The member's name.
            root_key: From `manage`. It is needed to revoke an admin.
        Raises: RefusedError without the admin role or the root key; NotFoundError for an unknown name.

        >>> _ = memory.manage()
        >>> with Memory("delta", name="delta") as delta:
        ...     _ = memory.admit(delta.request_to_join())
        >>> memory.revoke("delta")
        >>> memory.members()[0]["revoked"]
        True
        """
        fleet.members.revoke(self._node, device, root_key)

    def members(self) -> list[MemberEntry]:
        """Returns the fleet's devices by name, revoked ones too, each with its role in each circle.

        Raises: UsageError in an open fleet.

        >>> _ = memory.manage()
        >>> memory.members()
        [{'name': 'ridge', 'admin': True, 'circles': {'main': 'admin'}, 'revoked': False}]
        """
        return fleet.members.listing(self._node)

    def held_changes(self) -> list[HeldChange]:
        """Returns the changes that have no effect because their device had lost its right, the oldest first.

        A thief may have written them, so they are for people: keep them from a model.

        Raises: UsageError in an open fleet.

        >>> _ = memory.manage()
        >>> memory.held_changes()
        []
        """
        return fleet.held_changes.listing(self._node)

    def accept_changes(self, device: str, *, count: int | None = None) -> int:
        """Puts in force those of a device's held changes that are here now, and returns how many they were.

        Args:
            device: As `held_changes` gives it, or the node id of a node from the fleet's open days.
            count: How many you have looked at. If another number is held by now, none is accepted.
        Raises: RefusedError unless this device is an admin; NotFoundError for an unknown device.

        >>> _ = memory.manage()
        >>> memory.accept_changes("ridge")
        0
        """
        return fleet.held_changes.accept(self._node, device, count)

    def erasure_requests(self) -> list[ErasureRequest]:
        """Returns the erasures that await an admin's answer, the oldest first, with an entry for each circle.

        Raises: UsageError in an open fleet.

        >>> _ = memory.manage()
        >>> memory.erasure_requests()
        []
        """
        return fleet.erasure_requests.listing(self._node)

    def approve_erasure(self, id: str) -> None:
        """Carries out a requested erasure, for good. It wins over another admin's declining at the same time.

        Args:
            id: From `erasure_requests`.
        Raises: RefusedError unless this device is an admin; NotFoundError if no such request awaits an answer.

        >>> _ = memory.manage()
        >>> with Memory("delta", name="delta") as delta:
        ...     delta.accept_welcome(memory.admit(delta.request_to_join(), {"main": "writer"}), memory.fingerprint())
        ...     _ = delta.sync(memory)
        ...     request = delta.erase(note_id)
        ...     _ = delta.sync(memory)
        >>> memory.approve_erasure(request["id"])
        >>> memory.erasure_certificate(request["id"])["confirmed"]
        ['ridge']
        """
        fleet.erasure_requests.answer(self._node, id, Kind.APPROVE)

    def decline_erasure(self, id: str) -> None:
        """Refuses a requested erasure, which brings its notes back on every device.

        Args:
            id: From `erasure_requests`.
        Raises: RefusedError unless this device is an admin; NotFoundError if no such request awaits an answer.

        >>> _ = memory.manage()
        >>> with Memory("delta", name="delta") as delta:
        ...     delta.accept_welcome(memory.admit(delta.request_to_join(), {"main": "writer"}), memory.fingerprint())
        ...     _ = delta.sync(memory)
        ...     request = delta.erase(note_id)
        ...     _ = delta.sync(memory)
        >>> memory.decline_erasure(request["id"])
        >>> memory.get(note_id)["memory"]
        'I live in Ghent.'
        """
        fleet.erasure_requests.answer(self._node, id, Kind.DECLINE)

    def erasure_certificate(self, id: str) -> Certificate:
        """Returns a signed list of the devices that have `confirmed` an erasure, and of those still `outstanding`.

        It holds no erased text, and `mnemule.verify_certificate` checks it. It proves what devices said.

        Args:
            id: The `id` from `erase`, or that of an approved request.
        Raises: RefusedError unless this device is an admin; NotFoundError for an unknown id.

        >>> _ = memory.manage()
        >>> memory.erasure_certificate(memory.erase(note_id)["id"])["confirmed"]
        ['ridge']
        """
        return fleet.certificates.issue(self._node, id)
