"""The life of a site: what its people, sensors, agent, console and peer do to the device, day by day."""

import itertools
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import httpx

from mnemule import Memory
from mnemule.node.daemon.intervals import LOOK_EVERY_S
from mnemule.node.daemon.settings import IDLE_DEFAULT_S
from mnemule.sim.bench.soak.device import Controls
from mnemule.sim.bench.soak.ledger import Cause, Ledger
from mnemule.sim.bench.soak.logbook import Logbook
from mnemule.sim.bench.soak.remote import Remote

USER = "ops"
HOUR_S = 3600
DAY_S = 24 * HOUR_S
SHIFTS_A_DAY = 2
NOTES_A_READING = 5
PEER_NOTES_A_WEEK = 50
POLL_EVERY_S = 2.0  # As an open console does.
STICK_MAX_S = 600.0
_PAGE_NOTES = 25


class Site:
    def __init__(self, device: Remote, http: httpx.Client, ledger: Ledger, notes_a_day: int) -> None:
        self._device = device
        self._http = http
        self._ledger = ledger
        self._notes_a_shift = notes_a_day // SHIFTS_A_DAY
        self._logbook = Logbook(seed=1)
        self._runs = itertools.count()
        self._last_note = ""
        self._took_s = 0.0  # The last request with a body.
        self.now_s = device.call(Controls.leap, 0)

    def work_a_day(self) -> None:
        end_s = self.now_s + DAY_S
        for _ in range(SHIFTS_A_DAY):
            self._write_a_shift()
            self._rest(HOUR_S)
        self._read()
        with self._writing():
            self._send("PUT", f"/memories/{self._last_note}", text=self._logbook.note())
        self._rest(end_s - self.now_s - IDLE_DEFAULT_S)

    def mend_a_fault(self) -> None:
        """Has an agent log a fault and its fix over MCP, for the daemon to distil and later to drop."""
        run_id = f"run {next(self._runs)}"
        for kind, text in self._logbook.episodes():
            call = {"name": "record_event", "arguments": {"kind": kind, "text": text, "run_id": run_id}}
            with self._writing():
                reply = self._send("POST", "/mcp", jsonrpc="2.0", id=1, method="tools/call", params=call)
            if "error" in reply or reply["result"].get("isError"):
                raise RuntimeError(f"the MCP call failed: {reply}")

    def take_a_stick(self, peer: Memory, carried: Path, plugged: Path) -> None:
        """Brings a week of a peer's notes on a stick, and carries this site's back. A stick is moved to plug it in."""
        peer.add([self._logbook.note() for _ in range(PEER_NOTES_A_WEEK)], user_id=USER)
        peer.sync(carried)
        with self._ledger.booking(Cause.STICKS):
            carried.rename(plugged)
            self._await_stick(phase="synced", is_present=True)
            plugged.rename(carried)
            self._await_stick(phase="synced", is_present=False)
        self._encode()
        peer.sync(carried)

    def erase_a_note(self) -> None:
        with self._ledger.booking(Cause.ERASURES):
            self._send("POST", "/erase", memory_id=self._last_note)
            self._device.call(Controls.await_vectors)

    def back_up(self, folder: Path) -> None:
        with self._ledger.booking(Cause.BACKUPS):
            self._device.call(Controls.back_up, folder)
        shutil.rmtree(folder)

    def look_things_over(self) -> None:
        """Opens the console's other views, and has Prometheus collect."""
        with self._ledger.booking(Cause.READS):
            for path in ("/status", "/metrics", "/conflicts", "/quarantine", "/deleted"):
                self._http.get(path).raise_for_status()
            self._get("/about", user_id=USER, entity="pump 3")
            self._get("/timeline", user_id=USER, subject="pump 3")
            self._send("POST", "/faults", user_id=USER)

    def idle_a_day(self, real_s: float) -> None:
        """Leaves the device alone for a day, in which each hourly timer fires.

        A day has 172,800 ticks, which are too many to play. So their cost is taken from some seconds of real time.
        """
        self._rest(HOUR_S)  # What the last writes call for is not idling.
        with self._ledger.booking(Cause.IDLE):
            self._ledger.month.idle_share = self._share_of_a_core(real_s, with_console=False)
            self._ledger.month.watched_share = self._share_of_a_core(real_s, with_console=True)
            for _ in range(DAY_S // HOUR_S):
                self._pass(HOUR_S - IDLE_DEFAULT_S)

    def count_notes(self) -> int:
        count: int = self._get("/overview")["notes"]
        return count

    def _write_a_shift(self) -> None:
        for number in range(self._notes_a_shift):
            with self._writing():
                reply = self._send("POST", "/memories", messages=self._logbook.note(), user_id=USER)
                self._ledger.month.adds_s.append(self._took_s)
            self._last_note = reply["results"][0]["id"]
            if number % NOTES_A_READING == 0:
                with self._writing():
                    self._send("POST", "/facts", **self._logbook.reading(), user_id=USER)

    def _read(self) -> None:
        """Does what a person at the console does: sees the new notes, searches, and asks."""
        with self._ledger.booking(Cause.READS):
            self._get("/sync")
            self._get("/overview")
            self._get("/memories", user_id=USER, top_k=_PAGE_NOTES)
            self._send("POST", "/search", query=self._logbook.query(), user_id=USER, highlight=True)
            self._ledger.month.searches_s.append(self._took_s)
            self._send("POST", "/ask", question=self._logbook.question(), user_id=USER)

    def _rest(self, seconds: float) -> None:
        with self._ledger.booking(Cause.UPKEEP):
            self._pass(seconds)
        self._encode()

    def _pass(self, seconds: float) -> None:
        """Lets the daemon see what has changed, and then lets it find that the store has been still."""
        self._device.call(Controls.leap, seconds)
        self.now_s = self._device.call(Controls.leap, IDLE_DEFAULT_S)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        """Books a write, and then its vectors. Real writes are minutes apart, so each gets a file of vectors."""
        with self._ledger.booking(Cause.NOTES):
            yield
        self._encode()

    def _encode(self) -> None:
        with self._ledger.booking(Cause.VECTORS):
            self._device.call(Controls.await_vectors)

    def _await_stick(self, phase: str, is_present: bool) -> None:
        deadline = time.monotonic() + STICK_MAX_S
        while [(link["phase"], link["is_present"]) for link in self._get("/sync")["links"]] != [(phase, is_present)]:
            if time.monotonic() > deadline:
                raise RuntimeError(f"the stick did not sync: {self._get('/sync')}")
            self.now_s = self._device.call(Controls.leap, LOOK_EVERY_S, 1)

    def _share_of_a_core(self, real_s: float, with_console: bool) -> float:
        start, start_cpu_s = time.monotonic(), self._device.call(Controls.cpu_s)
        while (left_s := start + real_s - time.monotonic()) > 0:
            if with_console:
                self._get("/sync")
            time.sleep(min(left_s, POLL_EVERY_S))
        return (self._device.call(Controls.cpu_s) - start_cpu_s) / (time.monotonic() - start)

    def _get(self, path: str, **query: str | int) -> Any:
        return self._http.get(path, params=query).raise_for_status().json()

    def _send(self, verb: str, path: str, /, **body: object) -> Any:
        reply = self._http.request(verb, path, json=body).raise_for_status()
        self._took_s = reply.elapsed.total_seconds()
        return reply.json()
