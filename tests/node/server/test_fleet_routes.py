"""A managed fleet that is run over REST alone."""

import pytest
from fastapi.testclient import TestClient
from helpers import add, texts
from server_support import Site, ok

from mnemule import Memory


class Device:
    """A store behind a server, with an admin key that is used on the server's own machine."""

    def __init__(self, folder):
        self.memory = Memory(folder, name=folder.name)
        self._site = Site(self.memory, folder)
        self._headers = {"X-API-Key": self._site.keys.create("operator", "admin", None)}
        self._local = self.client("127.0.0.1")
        self.get = self._local.get

    def client(self, address, scheme="http"):
        return TestClient(self._site.app, f"{scheme}://127.0.0.1:8888", headers=self._headers, client=(address, 1))

    def post(self, path, **body):
        return self._local.post(path, json=body)


@pytest.fixture
def devices(tmp_path):
    hq, ridge = Device(tmp_path / "hq"), Device(tmp_path / "ridge")
    with hq.memory, ridge.memory:
        yield hq, ridge


def enrol(hq, ridge):
    founding = ok(hq.post("/fleet/manage"))
    ok(hq.post("/circles", name="north/2"))
    request = ok(ridge.post("/fleet/request"))
    assert ok(hq.post("/members/inspect", request=request.get("request"))).items() < request.items()
    welcome = ok(hq.post("/members/admit", request=request["request"], circles={"north/2": "writer"}))["welcome"]
    ok(ridge.post("/fleet/accept", welcome=welcome, fingerprint=founding["fingerprint"]))
    return founding


def test_a_device_joins_is_demoted_and_is_revoked(devices):
    hq, ridge = devices
    assert ok(hq.get("/fleet")) == {"managed": False, "fingerprint": None, "name": "hq", "admin": False}
    founding = enrol(hq, ridge)
    assert ok(ridge.get("/fleet"))["fingerprint"] == founding["fingerprint"]
    assert ok(ridge.get("/circles")) == [{"name": "north/2", "role": "writer"}]
    assert "admin role" in ridge.post("/circles", name="mine").json()["detail"]
    assert hq.post("/members/grant", device="ridge", circle="north/2").status_code == 422
    ok(hq.post("/members/grant", device="ridge", circle="north/2", role="reader"))
    add(ridge.memory, "An honest reading")
    ridge.memory.sync(hq.memory)
    assert [change["memory"] for change in ok(hq.get("/held-changes"))] == ["An honest reading"]
    assert hq.post("/held-changes/accept", device="ridge", count=2).status_code == 400
    assert ok(hq.post("/held-changes/accept", device="ridge", count=1))["accepted"] == 1
    assert texts(hq.memory) == ["An honest reading"]
    ok(hq.post("/members/make-admin", device="ridge", root_key=founding["root_key"]))
    assert hq.post("/members/revoke", device="ridge").status_code == 400
    ok(hq.post("/members/revoke", device="ridge", root_key=founding["root_key"]))
    assert [member["revoked"] for member in ok(hq.get("/members"))] == [False, True]


def test_erasure_requests_are_answered_and_certified(devices):
    hq, ridge = devices
    fingerprint = enrol(hq, ridge)["fingerprint"]
    kept, gone = (ok(ridge.post("/erase", memory_id=add(ridge.memory, text)))["id"] for text in ("Kept", "Gone"))
    ridge.memory.sync(hq.memory)
    assert [request["id"] for request in ok(hq.get("/erasures"))] == [kept, gone]
    ok(hq.post(f"/erasures/{kept}/decline"))
    ok(hq.post(f"/erasures/{gone}/approve"))
    assert hq.post(f"/erasures/{kept}/approve").status_code == 404
    assert texts(hq.memory) == ["Kept"]
    certificate = ok(hq.get(f"/erasures/{gone}/certificate"))
    assert ok(ridge.post("/erasures/verify", certificate=certificate, fingerprint=fingerprint))["valid"]
    flattering = certificate | {"outstanding": []}
    assert "changed" in ok(ridge.post("/erasures/verify", certificate=flattering, fingerprint=fingerprint))["problem"]


def test_the_root_key_is_in_no_error_and_crosses_no_network_in_the_clear(devices, caplog):
    hq, ridge = devices
    assert hq.client("192.0.2.7").post("/fleet/manage").status_code == 403
    key = enrol(hq, ridge)["root_key"]
    appointment = {"device": "ridge", "root_key": key}
    replies = [
        hq.client("192.0.2.7").post("/members/make-admin", json=appointment),
        hq.client("192.0.2.7").post("/members/revoke", json=appointment),
        hq.post("/members/make-admin", device="ridge", root_key=key[:-1]),
        hq.post("/members/make-admin", root_key=key),
        hq.post("/members/make-admin", device="nobody", root_key=key),
    ]
    assert [reply.status_code for reply in replies] == [403, 403, 400, 422, 404]
    traces = [caplog.text, str(hq.memory.audit_trail()), *(reply.text for reply in replies)]
    assert not any(key[20:40] in trace for trace in traces)
    ok(hq.client("192.0.2.7", "https").post("/members/make-admin", json=appointment))
