"""Runs one target under atheris. It goes on after a fault, and saves the shortest input for each."""

import importlib
import inspect
import logging
import os
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from types import FunctionType, ModuleType
from typing import BinaryIO

import click

from mnemule.sim.fuzz.targets import TARGETS

INPUT_MAX_BYTES = 4096
HANG_S = 300


class Session:
    def __init__(self, check: Callable[[bytes], None], folder: Path, cpu_seconds: float) -> None:
        self._check = check
        self._folder = folder
        self._cpu_seconds = cpu_seconds
        self._start = time.process_time()
        self._executions = 0
        self._slowest_s = 0.0
        self._faults: dict[str, int] = {}  # The length of the saved input.

    def __call__(self, data: bytes) -> None:
        began = time.process_time()
        try:
            self._check(data)
        except Exception as error:  # noqa: BLE001 - whatever a target raises is what we are looking for
            self._record(error, data)
        now, self._executions = time.process_time(), self._executions + 1
        if now - began > self._slowest_s and self._executions > 2:  # The first ones load what the rest reuse.
            self._slowest_s = now - began
            (self._folder / "slowest").write_bytes(data)
        if now - self._start >= self._cpu_seconds:
            click.echo(f"{self._executions:,} executions, {len(self._faults)} faults, slowest {self._slowest_s:.2f} s")
            os._exit(bool(self._faults))  # The fuzzer would take SystemExit for a crash.

    def _record(self, error: Exception, data: bytes) -> None:
        place = traceback.extract_tb(error.__traceback__)[-1]
        name = f"fault-{type(error).__name__}-{Path(place.filename).stem}-{place.lineno}"
        if len(data) < self._faults.get(name, sys.maxsize):
            self._faults[name] = len(data)
            (self._folder / name).write_bytes(data)
            (self._folder / f"{name}.txt").write_text("".join(traceback.format_exception(error)), errors="replace")


def _instrumented() -> ModuleType:
    try:
        atheris = importlib.import_module("atheris")
    except ImportError:
        raise click.ClickException("this needs atheris: run `uv sync --group fuzz`") from None
    # The package is imported before this module, so an import hook would come too late. Numba can't read the result.
    importlib.import_module("mnemule.trace.extract.extractor")
    importlib.import_module("mnemule.node.importers.importer")
    for name, module in list(sys.modules.items()):
        if name.startswith("mnemule.") and not name.startswith("mnemule.palace"):
            for function in _functions(module, name):
                atheris.instrument_func(function)
    return atheris


def _functions(holder: object, module: str) -> Iterator[FunctionType]:
    for member in list(vars(holder).values()):
        member = inspect.unwrap(getattr(member, "fget", getattr(member, "__func__", member)))
        if getattr(member, "__module__", None) == module:
            if isinstance(member, FunctionType):
                yield member
            elif isinstance(member, type) and isinstance(holder, ModuleType):
                yield from _functions(member, module)


@click.command(help=__doc__)
@click.argument("name", type=click.Choice(list(TARGETS)))
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.option("--seconds", default=240.0, show_default=True, help="Of CPU time.")
@click.option("--replay", type=click.File("rb"), help="Run just this saved input, with no fuzzer.")
def main(name: str, folder: Path, seconds: float, replay: BinaryIO | None) -> None:
    target, corpus = TARGETS[name], folder / "corpus"
    if replay:
        target.check(replay.read())
        return
    logging.disable()
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(target.seeds()):
        (corpus / f"seed-{number}").write_bytes(seed)
    atheris = _instrumented()
    flags = [f"-max_len={INPUT_MAX_BYTES}", f"-timeout={HANG_S}", f"-artifact_prefix={folder}/"]
    atheris.Setup([name, str(corpus), *flags], Session(target.check, folder, seconds))
    atheris.Fuzz()


if __name__ == "__main__":
    main()
