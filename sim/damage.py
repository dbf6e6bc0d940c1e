"""Damages a store's pages at random, repairs it, and counts the notes that are saved: `python -m mnemule.sim.damage`.

Each trial runs in a child process, so that a crash is counted and doesn't end the sweep.
"""

import multiprocessing
import shutil
import statistics
import tempfile
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

import click

from mnemule import Memory, MnemuleError
from mnemule.node.base.home import Host
from mnemule.sim.fleet.machine import START_SECONDS
from mnemule.trace.db.pages import DATA_FILE, PageFile

USER = "u"
PAGES_MAX = 8
SECTOR_BYTES = 512
TRIAL_MAX_SECONDS = 300

Harm = Callable[[bytes, Random], bytes]


def _one_sector(page: bytes, chance: Random) -> bytes:
    start = chance.randrange(0, len(page), SECTOR_BYTES)
    filling = chance.choice((bytes(SECTOR_BYTES), chance.randbytes(SECTOR_BYTES)))
    return page[:start] + filling + page[start + SECTOR_BYTES :]


def _one_bit(page: bytes, chance: Random) -> bytes:
    at = chance.choice([at for at, value in enumerate(page) if value])
    return page[:at] + bytes([page[at] ^ 1 << chance.randrange(8)]) + page[at + 1 :]


HARMS: dict[str, Harm] = {
    "zeros": lambda page, chance: bytes(len(page)),
    "ones": lambda page, chance: b"\xff" * len(page),
    "noise": lambda page, chance: chance.randbytes(len(page)),
    "sector": _one_sector,
    "bit": _one_bit,
}


class Outcome(NamedTuple):
    saved_share: float = 0.0
    failure: str = ""


def make_fixture(folder: Path, count: int) -> None:
    """Writes `store` and its `stick`: notes of two nodes, singly and in batches, some long, edited or erased."""
    chance = Random(0)
    # With a fixed clock and fixed keys, a seed damages the same bytes in every run.
    host = Host(random=Random(1).randbytes)
    options: dict[str, Any] = {"durability": "normal", "clock": lambda: START_SECONDS, "host": host}
    options["encoder"] = "hologram"
    with (
        Memory(folder / "store", name="ridge", **options) as ridge,
        Memory(folder / "delta", name="delta", key=ridge.fleet_key(), **options) as delta,
    ):
        secret = ridge.add("The gate code is zebrafinch.", user_id=USER)["results"][0]["id"]
        written = 0
        while written < count:
            author = chance.choice((ridge, ridge, delta))
            numbers = range(written, min(written + chance.choice((1, 1, 1, 10, 100)), count))
            texts = [f"Reading {n}: tank {n % 40} held {n * 7 % 1000} litres" for n in numbers]
            if chance.random() < 0.1:
                texts[0] += ", and the gauge was checked" * 300
            note = author.add(texts, user_id=USER, infer=False)["results"][-1]["id"]
            if chance.random() < 0.1:
                author.update(note, metadata={"checked": True})
            if written < count // 2 <= numbers.stop:
                ridge.erase(secret)
            if author is delta:
                ridge.sync(delta)
            written = numbers.stop
        # By the other node, so that a repair knows no spool to take ops from.
        delta.sync(ridge)
        delta.sync(folder / "stick")
    shutil.rmtree(folder / "delta")


def damage_pages(store: Path, harm: Harm, chance: Random) -> None:
    (generation,) = store.glob("trace-*")
    with PageFile(generation) as file, (generation / DATA_FILE).open("r+b") as data:
        written = [number for number in range(file.page_count) if any(file.page(number))]
        for number in chance.sample(written, chance.randint(1, PAGES_MAX)):
            data.seek(number * file.page_bytes)
            data.write(harm(file.page(number), chance))


def trial(fixture: Path, folder: Path, harm: Harm, seed: int) -> Outcome:
    """Damages a copy of the fixture in `folder`, and follows it until a sync has made it whole."""
    shutil.copytree(fixture, folder)
    with Memory(folder / "store", read_only=True) as memory:
        everything, key = _texts(memory), memory.fleet_key()
    damage_pages(folder / "store", harm, Random(seed))
    with Memory(folder / "store") as memory, Memory(folder / "new", key=key, encoder="hologram") as newcomer:
        memory.verify(repair=True)
        saved = _texts(memory)
        if not saved <= everything:
            return Outcome(failure=f"it serves {sorted(saved - everything)[0]!r:.80}")
        memory.add("Still writable.", user_id=USER)
        memory.sync(folder / "stick")
        newcomer.sync(folder / "stick")
        if not _texts(memory) == _texts(newcomer) == everything | {"Still writable."}:
            return Outcome(failure="a sync did not bring back every note")
        if memory.digest() != newcomer.digest():
            return Outcome(failure="the nodes disagree after a sync")
        if problems := memory.verify()["problems"]:
            return Outcome(failure=f"after a sync: {problems[0]}")
        memory.status()
    return Outcome(len(saved) / len(everything))


def _texts(memory: Memory) -> set[str]:
    return {note["memory"] for note in memory.get_all(user_id=USER, limit=10**9)["results"]}


def _report_trial(pipe: Connection, fixture: Path, folder: Path, harm: str, seed: int) -> None:
    try:
        pipe.send(trial(fixture, folder, HARMS[harm], seed))
    except MnemuleError as error:
        pipe.send(Outcome(failure=repr(error)))


def _in_child(fixture: Path, folder: Path, harm: str, seed: int) -> Outcome:
    receiver, sender = multiprocessing.Pipe(duplex=False)
    child = multiprocessing.get_context("fork").Process(
        target=_report_trial, args=(sender, fixture, folder, harm, seed)
    )
    child.start()
    child.join(TRIAL_MAX_SECONDS)
    child.kill()
    child.join()
    shutil.rmtree(folder, ignore_errors=True)
    outcome: Outcome = receiver.recv() if receiver.poll() else Outcome(failure=f"exit status {child.exitcode}")
    return outcome


@click.command()
@click.option("--trials", default=500, show_default=True)
@click.option("--first-seed", default=0, show_default=True)
@click.option("--notes", default=1500, show_default=True)
@click.option("--harm", "harms", multiple=True, type=click.Choice(list(HARMS)), help="Default: each kind in turn.")
def main(trials: int, first_seed: int, notes: int, harms: tuple[str, ...]) -> None:
    """Damage one to eight pages of a store in each trial, and print the share of notes that a repair saves."""
    kinds = harms or tuple(HARMS)
    shares: dict[str, list[float]] = {kind: [] for kind in kinds}
    failures = 0
    with tempfile.TemporaryDirectory() as folder:
        fixture = Path(folder, "fixture")
        make_fixture(fixture, notes)
        for seed in range(first_seed, first_seed + trials):
            kind = kinds[seed % len(kinds)]
            outcome = _in_child(fixture, Path(folder, "trial"), kind, seed)
            if outcome.failure:
                failures += 1
                click.echo(f"seed {seed} ({kind}): {outcome.failure}")
            else:
                shares[kind].append(outcome.saved_share)
    shares["all"] = [share for kind in kinds for share in shares[kind]]
    for kind, found in shares.items():
        if found:
            click.echo(f"{kind}: {len(found)} trials, saved {statistics.mean(found):.2%}, at worst {min(found):.2%}")
    click.echo(f"{failures} of {trials} trials failed")
    raise SystemExit(1 if failures else 0)


if __name__ == "__main__":
    main()
