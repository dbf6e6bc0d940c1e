"""Claude Code's prompt hook beside a cold `mnemule search`: `python -m mnemule.sim.bench.hook DATA`."""

import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click

from mnemule import Memory
from mnemule.sim.bench import corpus
from mnemule.sim.bench.measuring import Report, batches

RATIO_MAX = 1.5
# With these around a question, the hook makes as many searches as it ever does.
_LONG_PROMPT = "Thanks, the tests pass now. Leave the old branch alone.\n{}\nThen write it up in a few lines."


@click.command()
@click.argument("data", type=click.Path(exists=True, dir_okay=False))
@click.option("--notes", default=2000, show_default=True)
@click.option("--encoder", default="minilm", show_default=True)
@click.option("--rounds", default=7, show_default=True)
def main(data: str, notes: int, encoder: str, rounds: int) -> None:
    """Times both commands in turn, each in a new process, on notes and questions from a file of conversations."""
    report = Report()
    with tempfile.TemporaryDirectory() as scratch:
        store = Path(scratch, "store")
        with Memory(store, encoder=encoder) as memory:
            for batch in batches(corpus.notes(data, notes)):
                memory.add(batch, user_id="default")
            memory.reindex()
        # The first round compiles the bytecode, as an install would have.
        _, *timed = (_round(store, question) for question in corpus.questions([data], rounds + 1))
    search, *hooks = (
        [statistics.median(times) for times in zip(*runs, strict=True)] for runs in zip(*timed, strict=True)
    )
    print(f"mnemule search: {search[0]:.2f} s, and {search[1]:.2f} s of processor time")
    for what, hook in zip(("a question", "a prompt of four sentences"), hooks, strict=True):
        report.at_most(f"the hook on {what}, times as long", hook[0] / search[0], RATIO_MAX)
        report.at_most("  in processor time", hook[1] / search[1], RATIO_MAX)
    report.exit()


def _round(store: Path, question: str) -> list[tuple[float, float]]:
    event = {"hook_event_name": "UserPromptSubmit", "session_id": "bench", "cwd": str(store.parent)}
    events = [json.dumps(event | {"prompt": prompt}) for prompt in (question, _LONG_PROMPT.format(question))]
    return [_timed(store, ["search", question], ""), *(_timed(store, ["hook", "--wait"], each) for each in events)]


def _timed(store: Path, arguments: list[str], given: str) -> tuple[float, float]:
    """Returns the seconds that a command takes by the clock, and of processor time."""
    command = [str(Path(sys.executable).with_name("mnemule")), "--store", str(store), *arguments]
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(store.with_name("bytecode"))}
    started, used = time.perf_counter(), _processor_seconds()
    subprocess.run(command, input=given, env=environment, check=True, capture_output=True, text=True)
    return time.perf_counter() - started, _processor_seconds() - used


def _processor_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


if __name__ == "__main__":
    main()
