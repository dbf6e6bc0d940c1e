"""Spools that come and go: finding them, and saying when they can be pulled."""

import os
import re
import subprocess
from collections.abc import Callable
from pathlib import Path

import anyio

from mnemule.crdt.errors import StorageError
from mnemule.node.core.node import Node
from mnemule.node.daemon import log, patterns
from mnemule.node.daemon.blank_sticks import BlankSticks
from mnemule.node.daemon.board import Board, Entry
from mnemule.node.daemon.intervals import CHECK_RIGHTS_EVERY_S, LOOK_EVERY_S, REFRESH_EVERY_S
from mnemule.node.daemon.pulse import Pulse
from mnemule.node.daemon.settings import Route, Settings
from mnemule.node.daemon.spools import SpoolLink
from mnemule.node.daemon.waits import in_thread
from mnemule.node.daemon.watcher import places, present
from mnemule.spool.glances import glance, holds_fleet_files
from mnemule.spool.mounts import mount_of

ON_SAFE_TIMEOUT_S = 60.0


class StickLink(SpoolLink):
    """One stick, for as long as it is plugged in. It is left alone unless it is the fleet's or was adopted.

    If the fleet's files are one folder down instead, that folder is handed to `on_spool`.
    """

    def __init__(
        self, node: Node, pulse: Pulse, board: Board, folder: Path, settings: Settings, on_spool: Callable[[Path], None]
    ) -> None:
        super().__init__(node, pulse, board, Route(folder, folder), settings.interval_s)
        self._entry = Entry("stick", _label(folder))
        self._folder = folder
        self._on_spool = on_spool
        self._on_safe = settings.on_safe
        self._progress = log.Once()
        self._command_trouble = log.Once()
        self._used = False

    async def round(self) -> None:
        if not await in_thread(self._has_news):
            return
        sight = await in_thread(self._sight)
        is_ours = await in_thread(self._is_ours)
        if await self.places() != self._visiting:
            return  # Pulled or mounted over just now, so what was seen is not this stick.
        if not is_ours:
            spools = await in_thread(self._spools_below)
            for spool in spools:
                self._on_spool(spool)
            if not spools:
                await in_thread(self._leave_alone)
            self._synced = sight
            return
        self._used = True
        self._board.add(self._entry)
        await in_thread(self._sync)
        if self._on_safe and not self._is_read_only():
            await self._run_on_safe()

    def adopt(self) -> None:
        """Lets this visit write to the stick although it holds no file of this fleet yet."""
        self._entry.is_wanted = True

    def say_gone(self) -> None:
        """Says that the stick is out, and whether that cut a sync short."""
        if not self._used:
            self._board.remove(self._entry)
            return
        log.say(f"{self._folder} is gone.")
        if self._entry.status["phase"] == "waiting" or self._entry.status["cause"] == "unreadable":
            self._entry.enter("failed", "pulled")
        self._board.mark_gone(self._entry)

    def _leave_alone(self) -> None:
        self._progress.say(f"Leaving {self._folder} alone: it holds no file of this fleet.")
        if self._used:
            # A stick that was pulled looks empty until the system unmounts it, so how its last sync ended still stands.
            if self._entry.status["phase"] == "waiting":
                self._entry.enter("failed", "unreadable")
        # A pattern may also match a bare mount point, which is no stick.
        elif os.path.ismount(self._folder) or os.path.ismount(self._folder.parent):
            self._entry.enter("foreign")
            self._board.add(self._entry)

    def _show_failure(self, error: Exception) -> None:
        if places(self._route) != self._visiting or not self._is_ours():
            self._entry.enter("failed", "pulled")
        else:
            super()._show_failure(error)

    def _sync(self) -> None:
        """Syncs, and says when it is safe to pull. The thread says so, since a stop may let it finish."""
        self._progress.say(f"Syncing {self._folder}: don't pull it.")
        super()._sync()
        if self._is_read_only():
            self._progress.clear(f"Nothing could be written to {self._folder}: it is read-only for this user.")
        else:
            self._progress.clear(f"{self._folder} is safe to pull.")

    def _spools_below(self) -> list[Path]:
        files, keyring = self._node.device.host.files, self._node.home.keyring()
        below = (self._folder / name for name in sorted(glance(files, self._folder).folders) if name[0] != ".")
        return [folder for folder in below if holds_fleet_files(files, folder, keyring)]

    def _rest_s(self) -> float:
        """Returns the full interval even after a skipped file, which is no reason to take back "safe to pull"."""
        return REFRESH_EVERY_S

    def _is_ours(self) -> bool:
        if self._entry.is_wanted:
            return places(self._route) == self._visiting
        return holds_fleet_files(self._node.device.host.files, self._folder, self._node.home.keyring())

    def _check_ground(self) -> None:
        if not self._is_ours():
            raise StorageError(f"{self._folder} was pulled during the sync")

    async def _run_on_safe(self) -> None:
        mount = await in_thread(lambda: mount_of(self._folder))
        # Never the root: the command may well unmount what it is given.
        fields = {"{folder}": self._folder, "{mount}": self._folder if mount == mount.parent else mount}
        command = [re.sub(r"\{folder\}|\{mount\}", lambda field: str(fields[field[0]]), word) for word in self._on_safe]
        try:
            with anyio.fail_after(ON_SAFE_TIMEOUT_S):
                done = await anyio.run_process(command, stdin=subprocess.DEVNULL, stdout=None, stderr=None, check=False)
        except TimeoutError:
            self._command_trouble.say(f"{command[0]} was stopped at the limit of {ON_SAFE_TIMEOUT_S:.0f} s.")
        except OSError as error:
            self._command_trouble.say(f"Can't run {command[0]}: {error.strerror}")
        else:
            if done.returncode:
                self._command_trouble.say(f"{command[0]} failed with status {done.returncode}.")


def _label(folder: Path) -> str:
    """Returns what people call the stick. Systems name its mount point after its label."""
    return mount_of(folder).name or folder.name


class Sticks:
    """Gives each stick that turns up a link of its own."""

    def __init__(self, node: Node, pulse: Pulse, board: Board, settings: Settings) -> None:
        self._node = node
        self._pulse = pulse
        self._board = board
        self._blank = BlankSticks(board)
        self._settings = settings
        self._finder = patterns.Finder(node.device.host.files, settings.sticks)
        self._present: set[Path] = set()
        self._below_matches: set[Path] = set()
        self._trouble = log.Once()

    async def follow(self) -> None:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(self._follow_closed_folders)
            while True:
                matches, adopted = await in_thread(self._look)
                found = matches | adopted | self._below_matches
                self._below_matches.clear()
                for folder in found - self._present:
                    self._present.add(folder)
                    tasks.start_soon(self._visit, folder, folder in adopted)
                await anyio.sleep(LOOK_EVERY_S)

    def _look(self) -> tuple[set[Path], set[Path]]:
        """Returns the folders that match, and those that have just been made on adopted sticks."""
        matches = self._finder.matches()
        return matches, self._blank.follow(self._finder.missing_spools)

    async def _follow_closed_folders(self) -> None:
        while True:
            await in_thread(self._say_closed_folders)
            await anyio.sleep(CHECK_RIGHTS_EVERY_S)

    def _say_closed_folders(self) -> None:
        for pattern in self._finder.patterns:
            for folder in sorted(patterns.closed_folders(pattern)):
                self._trouble.say(f"Can't look for sticks in {folder}: this user may not read it.")

    async def _visit(self, folder: Path, is_adopted: bool) -> None:
        stick = StickLink(self._node, self._pulse, self._board, folder, self._settings, self._below_matches.add)
        if is_adopted:
            stick.adopt()
        if present(folders := await stick.places()):
            await stick.visit(folders)
        stick.say_gone()
        self._present.remove(folder)
