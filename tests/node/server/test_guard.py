"""Host, origin, key, rate and size. These requests never leave the process: only their headers differ."""

import pytest
from server_support import Site, ok

from mnemule import StorageError
from mnemule.node.server import rate
from mnemule.node.server.guard import BAD_KEYS_MAX_PER_MINUTE


@pytest.fixture
def site(node, tmp_path):
    return lambda **settings: Site(node("a"), tmp_path / "a", **settings)


def test_a_key_comes_in_either_header_and_never_in_the_address(site):
    served = site()
    key, client = served.keys.create("k", "read"), served.client(None)
    assert ok(client.get("/whoami", headers={"X-API-Key": key})) == {"name": "k", "role": "read", "user_id": None}
    ok(client.get("/whoami", headers={"Authorization": f"bearer {key}"}))
    for headers in ({}, {"X-API-Key": key[:-1]}, {"X-API-Key": served.keys.read()[0].sha256}, {"X-API-Key": b"\xff"}):
        reply = client.get("/whoami", params={"api_key": key}, headers=headers)
        assert (reply.status_code, reply.headers["WWW-Authenticate"]) == (401, "Bearer")
    for path in ("/mcp", "/console/../whoami", "/console/%2e%2e/keys.py", "/anything"):
        assert client.get(path).status_code == 401


@pytest.mark.parametrize(
    ("settings", "accepted", "refused"),
    [
        ({}, ["localhost", "LOCALHOST:1", "127.0.0.1:8888", "[::1]:8888"], ["other.test", "192.0.2.1", "", "[::1"]),
        ({"allowed_hosts": ("pi.test",)}, ["pi.test:443"], ["a.pi.test", "localhost.other.test", "pi.test@localhost"]),
        ({"host": "192.0.2.1"}, ["192.0.2.1:8888", "localhost"], ["other.test"]),
    ],
)
def test_host(site, settings, accepted, refused):
    client = site(**settings).client()
    for path in ("/", "/whoami"):
        statuses = [client.get(path, headers={"Host": host}).status_code for host in accepted + refused]
        assert statuses == [200] * len(accepted) + [421] * len(refused)


def test_origin(site):
    client = site(allowed_origins=("https://app.test",)).client()
    for origin in ("null", "https://other.test", "http://127.0.0.1:9999", "https://app.test.other.test"):
        for method, path in (("GET", "/whoami"), ("POST", "/mcp")):
            reply = client.request(method, path, headers={"Origin": origin})
            assert reply.status_code == 403
            assert "Access-Control-Allow-Origin" not in reply.headers
    ok(client.get("/whoami", headers={"Origin": "http://127.0.0.1:8888"}))
    asking = {"Origin": "https://app.test", "Access-Control-Request-Method": "POST", "X-API-Key": ""}
    assert client.options("/search", headers=asking).headers["Access-Control-Allow-Origin"] == "https://app.test"
    ok(client.get("/whoami", headers={"Origin": "https://app.test"}))


def test_body_size_is_limited_whether_or_not_it_is_declared(site):
    client = site(body_max_bytes=1000).client()
    for content in (b" " * 1001, iter([b" " * 600] * 2)):
        reply = client.post("/memories", content=content)
        assert reply.status_code == 413
        assert "1,000 bytes" in reply.json()["detail"]
    ok(client.post("/memories", json={"messages": "x" * 900, "user_id": "u"}))


def test_each_key_has_its_own_rate(site):
    now = [0.0]
    served = site(rate_max_per_minute=3, clock=lambda: now[0])
    busy, calm = served.client(), served.client()
    replies = [busy.get("/whoami") for _ in range(4)]
    assert [reply.status_code for reply in replies] == [200, 200, 200, 429]
    assert replies[-1].headers["Retry-After"] == "20"
    ok(calm.get("/whoami"))
    now[0] += 20
    assert [busy.get("/whoami").status_code for _ in range(2)] == [200, 429]


def test_bad_keys_are_slowed_and_lock_nobody_out(site):
    served = site()
    stranger = served.client(None)
    statuses = [stranger.get("/whoami").status_code for _ in range(BAD_KEYS_MAX_PER_MINUTE + 1)]
    assert statuses[-2:] == [401, 429]
    ok(served.client().get("/whoami"))


def test_the_rate_limit_forgets_the_longest_idle_client(monkeypatch):
    monkeypatch.setattr(rate, "CLIENTS_MAX_COUNT", 2)
    limit = rate.RateLimit(1, lambda: 0.0)
    assert [limit.take(client) for client in "abacab"] == [0, 0, 60, 0, 60, 0]


@pytest.mark.parametrize("damage", ["", "[]", '{"keys": [{"name": "k"}]}'])
def test_a_damaged_key_file_lets_nobody_in(site, damage):
    served = site()
    client = served.client()
    served.keys.path.write_text(damage)
    assert client.get("/whoami").status_code == 502


def test_a_storage_failure_is_told_to_the_operator_alone(site, monkeypatch, caplog):
    def fail():
        raise StorageError("can't read /private/place")

    served = site()
    monkeypatch.setattr(served.memory, "status", fail)
    reply = served.client().get("/status")
    assert (reply.status_code, reply.json()["request_id"]) == (502, reply.headers["X-Request-ID"])
    assert "/private/place" in caplog.text
    assert "/private/place" not in reply.text
