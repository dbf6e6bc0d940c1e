import time

import anyio
from daemon_support import Running, until_still
from helpers import add, texts

from mnemule.node.daemon import upkeep
from mnemule.node.daemon.pulse import Pulse
from mnemule.node.daemon.settings import Settings

DAY_S = 86_400


def solve(memory, fault):
    for kind, text in (("error", fault), ("action", "bleed the intake"), ("success", "it runs")):
        memory.record_event(kind, text, user_id="u", run_id="r")


def test_an_idle_daemon_distils_and_passes_it_on_but_removes_nothing(node, stick, tmp_path):
    memory, other = node("a", clock=lambda: time.time() - 100 * DAY_S), node("b")
    memory.add(["Twice.", "Twice."], user_id="u")
    with Running(tmp_path / "a", "--spool", stick, "--idle", 0.2) as daemon:
        daemon.says("is running")
        solve(memory, "no prime")
        daemon.until(lambda: other.sync(stick) and other.advise("no prime", user_id="u"))
        daemon.stop()
    assert len(texts(memory)) == 6


def test_retention_comes_after_distilling_and_then_it_is_still(node, tmp_path):
    then = node("a", clock=lambda: time.time() - 100 * DAY_S)
    solve(then, "no prime")
    then.add(["Twice.", "Twice."], user_id="u")
    with Running(tmp_path / "a", "--idle", 0.2, "--retain-days", 30, "--fold") as daemon:
        daemon.says("Dropped 3 episodes")
        until_still(tmp_path / "a", quiet_s=1.5)
        daemon.stop()
        assert "Distilled 1 note, and folded 1 duplicate." in daemon.log()
    assert [text[:9] for text in texts(then)] == ["Situation", "Twice."]


def test_a_refused_retention_is_logged_and_the_daemon_goes_on(node, tmp_path):
    solve(node("a", clock=lambda: time.time() - 800 * DAY_S), "no prime")
    with Running(tmp_path / "a", "--idle", 0.2, "--retain-days", 30, "--no-consolidate") as daemon:
        daemon.says("a clock may have leapt")
        daemon.stop()
    assert len(texts(node("a"))) == 3


def test_upkeep_waits_for_stillness_but_not_for_ever(node, monkeypatch):
    memory, rounds = node("a"), []
    solve(memory, "no prime")
    monkeypatch.setattr(upkeep.Upkeep, "_round", lambda _: rounds.append(len(texts(memory))))

    async def run(idle_s, busy):
        pulse = Pulse(memory._node)
        monkeypatch.setattr(pulse, "leaves", lambda _: anyio.sleep(0) if busy else anyio.sleep_forever())
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(upkeep.Upkeep(memory._node, pulse, Settings(idle_s=idle_s)).follow)
            await anyio.sleep(0.3)
            while busy and not rounds:
                await anyio.sleep(0.05)
            tasks.cancel_scope.cancel()

    anyio.run(run, 3000, False)
    assert rounds == []
    monkeypatch.setattr(upkeep, "REFRESH_EVERY_S", 0.2)
    add(memory, "Busy.")
    anyio.run(run, 0.2, True)
    assert rounds[0] == 4
