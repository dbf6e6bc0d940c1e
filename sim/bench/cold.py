"""Commands in a new process, beside another version's: `python -m mnemule.sim.bench.cold DATA PEER`."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import click

# Linux counts a parent's memory towards its child's peak, so this module must not import `Memory` or NumPy.
from mnemule.sim.bench import corpus
from mnemule.sim.bench.measuring import Report

SEARCH_RATIO_MAX = 0.6
_FILL = """
import json, sys
from mnemule import Memory
with Memory(sys.argv[1], encoder=sys.argv[2]) as memory:
    memory.add(json.load(sys.stdin), user_id="default")
    memory.reindex()
"""
_SCRIPT = """
import sys
from mnemule import Memory
with Memory(sys.argv[1]) as memory:
    print(memory.search(sys.argv[2], user_id="default", limit=10))
"""
# The released version knows the default model only by this name.
_ENCODERS = {"hologram": "hologram", "minilm": "hf:Xenova/all-MiniLM-L6-v2"}


class Cost(NamedTuple):
    seconds: float
    processor_seconds: float
    peak_mb: float

    def __str__(self) -> str:
        return f"{self.seconds:.3f} s, {self.processor_seconds:.3f} s of processor, {self.peak_mb:.0f} MB"


class Version(NamedTuple):
    """An installed `mnemule` command, and the store that it has made."""

    program: Path
    store: Path

    def command(self, *arguments: str) -> list[str]:
        return [str(self.program), "--store", str(self.store), *arguments]

    def script(self, code: str, *arguments: str) -> list[str]:
        return [str(self.program.with_name("python")), "-P", "-c", code, str(self.store), *arguments]


# Each gives the command line for a question. `add` is last, since it leaves notes that await their vectors.
JOBS: dict[str, Callable[[Version, str], list[str]]] = {
    "search": lambda version, question: version.command("search", question),
    "script": lambda version, question: version.script(_SCRIPT, question),
    "context": lambda version, question: version.command("context", question),
    "ask": lambda version, question: version.command("ask", question),
    "list": lambda version, _: version.command("list"),
    "status": lambda version, _: version.command("status"),
    "sync": lambda version, _: version.command("sync", f"{version.store}-spool"),
    "help": lambda version, _: version.command("--help"),
    "add": lambda version, question: version.command("add", f"Pump 3 is in bay {time.time_ns()}. {question}"),
}


@click.command()
@click.argument("data", type=click.Path(exists=True, dir_okay=False))
@click.argument("peer", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--notes", default=5000, show_default=True)
@click.option("--encoder", "encoders", type=click.Choice(list(_ENCODERS)), multiple=True, help="Default: both.")
@click.option("--job", "jobs", type=click.Choice(list(JOBS)), multiple=True, help="Default: all.")
@click.option("--rounds", default=11, show_default=True)
@click.option("--keep", type=click.Path(path_type=Path), help="A folder in which the stores stay for the next run.")
def main(
    data: str, peer: Path, notes: int, encoders: Sequence[str], jobs: Sequence[str], rounds: int, keep: Path | None
) -> None:
    """Runs each command of this version and of PEER, another `mnemule` command, in turn. DATA has conversations."""
    report = Report()
    questions = corpus.questions([data], rounds + 1)
    with tempfile.TemporaryDirectory() as scratch:
        for encoder in encoders or _ENCODERS:
            folder = (keep or Path(scratch)) / f"{encoder}-{notes}"
            ours = Version(Path(sys.executable).with_name("mnemule"), folder / "ours")
            theirs = Version(peer.absolute(), folder / "theirs")
            _fill(ours, encoder, data, notes)
            _fill(theirs, _ENCODERS[encoder], data, notes)
            for job in jobs or JOBS:
                _compare(report, job, encoder, ours, theirs, questions)
    report.exit()


def _fill(version: Version, encoder: str, data: str, count: int) -> None:
    """Makes a version's store, unless it was kept, and gives every note its vectors."""
    notes = [] if version.store.exists() else list(corpus.notes(data, count))
    Path(f"{version.store}-spool").mkdir(parents=True, exist_ok=True)
    subprocess.run(version.script(_FILL, encoder), input=json.dumps(notes), text=True, check=True)


def _compare(report: Report, job: str, encoder: str, ours: Version, theirs: Version, questions: list[str]) -> None:
    # The released version has no `ask`, so its search stands in.
    their_job = "search" if job == "ask" else job
    pairs = [(_cost(JOBS[job](ours, each)), _cost(JOBS[their_job](theirs, each))) for each in questions]
    del pairs[0]  # The first round writes the bytecode, as an install would have.
    our_costs, their_costs = zip(*pairs, strict=True)
    ratios = _medians([[mine / other for mine, other in zip(*pair, strict=True)] for pair in pairs])
    print(f"{job}, {encoder}: {_medians(our_costs)}; the peer's {their_job}: {_medians(their_costs)}")
    if job == "search":
        report.at_most("  times as long", ratios.seconds, SEARCH_RATIO_MAX)
        report.at_most("  times the processor time", ratios.processor_seconds, SEARCH_RATIO_MAX)
        report.at_most("  times the memory", ratios.peak_mb, 1)
    else:
        print(f"         {ratios.seconds:.2f} times as long, and {ratios.processor_seconds:.2f} in processor time")


def _medians(rows: Sequence[Sequence[float]]) -> Cost:
    return Cost._make(map(statistics.median, zip(*rows, strict=True)))


def _cost(command: list[str]) -> Cost:
    """Runs a command, and returns what it took. Raises ClickException if it fails."""
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
    with tempfile.TemporaryFile("w+") as output:
        started = time.perf_counter()
        process = subprocess.Popen(command, env=environment, stdout=output, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            output.seek(0)
            raise click.ClickException(f"{command} failed: {output.read()}")
    return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


if __name__ == "__main__":
    main()
