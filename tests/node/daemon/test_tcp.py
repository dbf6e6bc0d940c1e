import signal
import socket
from contextlib import ExitStack

import pytest
from daemon_support import DEADLINE_S, Running, bulky_text, listening, until, until_still
from helpers import add, cli, hits, holds, texts
from loopback_proxy import Proxy

from mnemule.crdt.errors import PeerError
from mnemule.node.daemon.listener import STRANGERS_MAX_CONNECTIONS

NO_TIMER = ("--interval", 3600)


def call(port):
    return socket.create_connection(("127.0.0.1", port), DEADLINE_S)


def test_three_converge_through_a_partition_and_a_sigkill(node, tmp_path):
    a, b, c = node("a"), node("b"), node("c")
    with ExitStack() as stack:
        middle = stack.enter_context(listening(tmp_path / "b"))
        from_a, from_c = (stack.enter_context(Proxy(middle.port)) for _ in "ac")
        left = stack.enter_context(Running(tmp_path / "a", "--connect", from_a.address, "--interval", 1))
        right = stack.enter_context(Running(tmp_path / "c", "--connect", from_c.address, "--interval", 1))
        shared, secret = add(a, "The pump is in bay 1."), add(a, "The gate code is zebrafinch.")
        right.until(lambda: len(texts(c)) == 2)

        from_c.cut()
        a.update(shared, "The pump is in bay 2.")
        c.update(shared, "The pump is in bay 3.")
        c.erase(secret)
        middle.until(lambda: "The pump is in bay 2." in texts(b))
        right.says("Will keep trying")
        assert "The pump is in bay 3." not in texts(b)

        # The kill lands in the middle of a session: the proxy lets only the start of it through.
        from_a.ration(50_000, stall=True)
        add(a, bulky_text(400_000), infer=False)
        until(from_a.is_spent)
        from_a.target_port = from_c.target_port = None  # The port may go to another test.
        middle.kill()
        add(b, "Written while its daemon was dead.")

        middle = stack.enter_context(listening(tmp_path / "b"))
        for proxy in (from_a, from_c):
            proxy.cut()
            proxy.target_port = middle.port
            proxy.mend()
        middle.until(lambda: a.digest() == b.digest() == c.digest())
        until(lambda: not any(memory.status()["rewrite_pending"] for memory in (a, b, c)))
        for daemon in (left, right, middle):
            daemon.stop()
    for name, memory in zip("abc", (a, b, c), strict=True):
        memory.export(tmp_path / f"{name}.jsonl")
        assert (tmp_path / f"{name}.jsonl").read_bytes() == (tmp_path / "a.jsonl").read_bytes()
        assert len(texts(memory)) == 3
        assert len(memory.conflicts()) == 1
        assert memory.verify()["ok"]
        assert not holds(tmp_path / name, "zebrafinch")


def test_news_travels_both_ways_and_on_to_a_spool_without_the_timer(node, tmp_path, stick):
    a, b, c = node("a"), node("b"), node("c")
    with (
        listening(tmp_path / "a", "--spool", stick, *NO_TIMER) as hub,
        Running(tmp_path / "b", "--connect", hub.address, *NO_TIMER) as caller,
    ):
        add(b, "The caller wrote about pumps.")
        hub.until(lambda: c.sync(stick) and texts(c))
        add(a, "The listener wrote about valves.")
        add(c, "The stick brought gaskets.")
        c.sync(stick)
        caller.until(lambda: len(texts(b)) == 3)
        assert hits(b, "gaskets") == ["The stick brought gaskets."]
        caller.stop()
        hub.stop()
    assert "fail" not in hub.log()
    assert "trying" not in caller.log()


def test_idle_links_write_nothing(node, tmp_path, stick):
    a, b = node("a"), node("b")
    add(a, "One note.")
    flags = ("--spool", stick, "--interval", 0.2)
    with (
        listening(tmp_path / "a", *flags) as hub,
        Proxy(hub.port) as proxy,
        Running(tmp_path / "b", "--connect", proxy.address, *flags) as caller,
    ):
        caller.until(lambda: texts(b) and proxy.calls > 2)
        until_still(tmp_path / "a", tmp_path / "b", stick)
        calls = proxy.calls
        caller.until(lambda: proxy.calls > calls)


def test_sync_and_repair_work_against_the_daemon(node, tmp_path):
    a, b = node("a"), node("b")
    add(a, "The spare key hangs in the boathouse.")
    add(b, "The tide turns at noon.")
    b.close()
    with listening(tmp_path / "a") as hub:
        assert cli("--store", tmp_path / "b", "sync", hub.address).stdout == "Received 1 change, sent 1.\n"
        (data,) = (tmp_path / "b").glob("trace-*/data.mdb")
        assert b"boathouse" in data.read_bytes()
        data.write_bytes(data.read_bytes().replace(b"boathouse", b"goathouse"))
        cli("--store", tmp_path / "b", "verify", code=1)
        assert "Repaired" in cli("--store", tmp_path / "b", "verify", "--repair", hub.address).stdout
    assert texts(node("b")) == texts(a)


def test_a_wrong_or_retired_key_is_explained_at_both_ends(node, tmp_path):
    a, b, stranger = node("a"), node("b"), node("stranger", key=None)
    add(a, "For the fleet only.")
    with listening(tmp_path / "a") as hub:
        for _ in range(3):
            with pytest.raises(PeerError, match=f"key {a.status()['key_id']}, not this node's fleet key"):
                stranger.sync(hub.address)
        hub.says(f"key {stranger.status()['key_id']}, not this node's fleet key")

        a.rotate_key()
        with pytest.raises(PeerError, match="this node has the retired key"):
            b.sync(hub.address)
        hub.says("retired key")
        assert texts(stranger) == texts(b) == []
        b.join(a.fleet_key())
        assert b.sync(hub.address)["received"] == 2  # The note, and the record of the new key.
        assert hub.log().count("failed") == 2


@pytest.mark.parametrize("caller", ["command", "daemon"])
def test_a_listener_that_missed_a_rotation_is_told_and_serves_the_thief_no_more(node, tmp_path, caller):
    hq, ridge, stolen = node("hq"), node("ridge"), node("stolen")
    add(ridge, "The gate sticks.")
    new_key = hq.rotate_key()
    with listening(tmp_path / "ridge") as hub:
        if caller == "command":
            with pytest.raises(PeerError, match="the other node uses the retired key"):
                hq.sync(hub.address)
        else:
            with Running(tmp_path / "hq", "--connect", hub.address) as calling:
                calling.says("the other node uses the retired key")
        hub.says("this node has the retired key")
        assert "retired key" in ridge.status()["warnings"][0]
        with pytest.raises(PeerError):
            stolen.sync(hub.address)
        ridge.join(new_key)
        hq.sync(hub.address)
    assert (texts(hq), texts(stolen)) == (["The gate sticks."], [])


def test_a_calling_daemon_that_missed_a_rotation_goes_on_once_it_has_the_key(node, tmp_path):
    hq, ridge = node("hq"), node("ridge")
    add(ridge, "The gate sticks.")
    new_key = hq.rotate_key()
    with (
        listening(tmp_path / "hq") as hub,
        Running(tmp_path / "ridge", "--connect", hub.address, "--interval", 0.2) as calling,
    ):
        calling.says("this node has the retired key")
        assert "retired key" in ridge.status()["warnings"][0]
        ridge.join(new_key)
        hub.until(lambda: texts(hq))


def test_garbage_silent_callers_and_a_dead_peer_stall_nobody(node, tmp_path):
    a, b = node("a"), node("b")
    add(a, "Still served.")
    with ExitStack() as stack:
        mute = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        hub = stack.enter_context(
            listening(tmp_path / "a", "--connect", f"127.0.0.1:{mute.getsockname()[1]}", finish_s=0)
        )
        for garbage in (b"GET / HTTP/1.1\r\n\r\n", b"MNEM" + bytes(200), b"MN"):
            with call(hub.port) as link:
                link.sendall(garbage)
        silent = [stack.enter_context(call(hub.port)) for _ in range(STRANGERS_MAX_CONNECTIONS + 8)]
        assert b.sync(hub.address)["received"] == 1
        assert silent[0].recv(1) == b""
        hub.says("doesn't speak mnemule's protocol")
        hub.stop()


def test_an_absent_peer_is_reported_once_and_found_when_it_comes(node, tmp_path):
    a, b = node("a"), node("b")
    add(a, "Worth the wait.")
    with Proxy() as proxy, Running(tmp_path / "b", "--connect", proxy.address, "--interval", 0.1) as caller:
        caller.until(lambda: proxy.calls > 5)
        assert caller.log().count("Will keep trying") == 1
        with listening(tmp_path / "a") as hub:
            proxy.target_port = hub.port
            caller.says("works again")
    assert texts(b) == ["Worth the wait."]


@pytest.mark.parametrize("stopped", ["caller", "listener"])
def test_a_stop_lets_a_session_finish(node, tmp_path, stopped):
    a, b = node("a"), node("b")
    add(a, bulky_text(400_000), infer=False)
    with listening(tmp_path / "a") as hub, Proxy(hub.port) as proxy:
        proxy.ration(50_000, stall=True)
        with Running(tmp_path / "b", "--connect", proxy.address) as caller:
            caller.until(proxy.is_spent)
            daemon = caller if stopped == "caller" else hub
            daemon.process.terminate()
            daemon.says("Stopping.")
            proxy.mend()
            daemon.ends()
            hub.says("sent 1.")
            caller.says("received 1 change")
    assert "fail" not in hub.log()
    assert b.digest() == a.digest()


def test_a_stop_cuts_a_session_that_is_stuck(node, tmp_path):
    a, b = node("a"), node("b")
    add(a, bulky_text(400_000), infer=False)
    with listening(tmp_path / "a", finish_s=0.1) as hub, Proxy(hub.port) as proxy:
        proxy.ration(50_000, stall=True)
        with Running(tmp_path / "b", "--connect", proxy.address, finish_s=0.1) as caller:
            caller.until(proxy.is_spent)
            caller.stop(signal.SIGTERM)
        hub.stop(signal.SIGINT)
    assert "trying" not in caller.log()
    assert a.verify()["ok"]
    assert b.verify()["ok"]


def test_a_port_in_use_is_a_failure(node, tmp_path):
    node("a")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = cli("--store", tmp_path / "a", "run", "--listen", f"127.0.0.1:{taken.getsockname()[1]}", code=1)
    assert "can't listen on" in done.stderr
