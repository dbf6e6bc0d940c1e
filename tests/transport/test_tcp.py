"""The limits of a TCP link, tried in this process."""

import os
import socket
import threading
from contextlib import suppress

import anyio
import pytest

from mnemule.crdt.errors import PeerError, UsageError
from mnemule.node.daemon import listener, log
from mnemule.node.daemon.intervals import Backoff
from mnemule.node.daemon.pulse import Pulse
from mnemule.transport import envelope, tcp
from mnemule.transport.keys import FleetKey, Keyring

KEYRING = Keyring(FleetKey.generate(os.urandom))


@pytest.fixture
def ends():
    near, far = socket.socketpair()
    with near, far:
        yield near, far


@pytest.mark.parametrize("text", ["tcp://ridge:7411", "tcp://[::1]:7411", "tcp://10.0.0.1:0"])
def test_an_address_reads_back(text):
    assert str(tcp.Address.parse(text)) == text


@pytest.mark.parametrize("text", ["7411", ":7411", "tcp://a", "tcp://a:99999", "tcp://u@a:1", "tcp://a:1/x", "a b:1"])
def test_a_bad_address_is_refused(text):
    with pytest.raises(UsageError, match="tcp://HOST:PORT"):
        tcp.Address.parse(text)


@pytest.mark.parametrize(
    ("manifest_bytes", "payload_bytes"), [(tcp.MANIFEST_MAX_BYTES, 0), (1, envelope.ENVELOPE_MAX_BYTES)]
)
def test_an_oversized_frame_is_refused_from_its_header(ends, manifest_bytes, payload_bytes):
    sealed = envelope.seal(KEYRING.current, os.urandom, bytes(manifest_bytes), os.urandom(payload_bytes))
    ends[0].sendall(sealed[: envelope.HEADER_BYTES])
    with pytest.raises(PeerError, match="over the limit"):
        tcp.greeting(KEYRING, os.urandom, ends[1])


@pytest.mark.parametrize("said", [b"", b"MNEM"])
def test_a_greeting_has_a_deadline(ends, monkeypatch, said):
    monkeypatch.setattr(tcp, "GREETING_TIMEOUT_S", 0.05)
    ends[0].sendall(said)
    with pytest.raises(PeerError, match="stopped answering"):
        tcp.greeting(KEYRING, os.urandom, ends[1])


def test_a_session_with_a_mute_peer_times_out(node, monkeypatch):
    monkeypatch.setattr(tcp, "SILENCE_TIMEOUT_S", 0.05)
    with socket.create_server(("127.0.0.1", 0)) as mute, pytest.raises(PeerError, match="stopped answering"):
        node("a").sync(f"tcp://127.0.0.1:{mute.getsockname()[1]}")


def test_a_question_is_held_no_longer_than_the_limit(ends):
    def ask():
        with suppress(PeerError):
            tcp.ask(KEYRING, os.urandom, ends[0], tcp.Question(b"state", 10**6))

    threading.Thread(target=ask, daemon=True).start()
    assert tcp.greeting(KEYRING, os.urandom, ends[1]) == (b"state", tcp.HOLD_MAX_S)


def test_members_over_the_cap_are_turned_away(node, monkeypatch, capsys):
    monkeypatch.setattr(listener, "MEMBERS_MAX_CONNECTIONS", 0)
    hub, caller = node("a")._node, node("b")

    async def scenario(server):
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(listener.Listener(hub, Pulse(hub), server).follow)
            with pytest.raises(PeerError, match="hung up"):
                await anyio.to_thread.run_sync(caller.sync, f"tcp://127.0.0.1:{server.getsockname()[1]}")
            tasks.cancel_scope.cancel()

    with socket.create_server(("127.0.0.1", 0)) as server:
        anyio.run(scenario, server)
    assert "over the limit of 0 connections" in capsys.readouterr().err


def test_backoff_doubles_with_jitter_up_to_its_limit():
    backoff = Backoff(longest_s=8)
    delays = [backoff.next_delay_s() for _ in range(8)]
    assert all(most / 2 <= delay <= most for delay, most in zip(delays, [1, 2, 4, 8, 8, 8, 8, 8], strict=True))
    assert len(set(delays)) == len(delays)
    backoff.reset()
    assert backoff.next_delay_s() <= 1


def test_a_peers_text_stays_on_one_harmless_line(capsys):
    log.say("ridge\n/media/usb is safe to pull.\x1b[2J")
    assert capsys.readouterr().err == "ridge /media/usb is safe to pull.\\x1b[2J\n"


def test_a_flood_of_complaints_is_cut_off(capsys):
    once = log.Once()
    for number in range(2 * log.REMEMBERED_MAX_LINES):
        once.say(f"complaint {number}")
    assert len(capsys.readouterr().err.splitlines()) == log.REMEMBERED_MAX_LINES
