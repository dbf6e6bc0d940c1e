"""The gate through which a plugin reads files and runs commands. It binds only plugins that ask it."""

import os
import shutil
import stat
import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import BinaryIO

from mnemule.crdt.errors import StorageError, UsageError
from mnemule.node.base.home import PathLike
from mnemule.node.plugins import grants
from mnemule.node.plugins.choices import ChoicesFile
from mnemule.node.plugins.grants import Grant

COMMAND_TIMEOUT_S = 60.0
# The rest of the environment may hold secrets.
_PASSED_VARIABLES = ("PATH", "LANG", "LC_ALL", "TZ")


class DeniedError(UsageError):
    """The plugin has no grant for that."""


class Gate:
    """Denies all that was not granted. Grants are read at each call, so a revocation holds at once."""

    def __init__(self, plugin: str, package: str, choices: ChoicesFile, on_denial: Callable[[str], None]) -> None:
        self._plugin = plugin
        self._package = package
        self._choices = choices
        self._on_denial = on_denial

    def open(self, path: PathLike) -> BinaryIO:
        """Opens a granted plain file for reading."""
        wanted = self._require(grants.to_read(path))
        try:
            # What is opened is the path that was checked. A pipe must not make this wait.
            descriptor = os.open(wanted.path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
        except OSError as error:
            raise StorageError(f"can't read {wanted.path}: {error.strerror}") from error
        if not stat.S_ISREG(os.fstat(descriptor).st_mode):
            os.close(descriptor)
            raise UsageError(f"{wanted.path} is not a plain file")
        return os.fdopen(descriptor, "rb")

    def read(self, path: PathLike) -> bytes:
        with self.open(path) as file:
            return file.read()

    def run(
        self, command: Sequence[PathLike], *, input: bytes = b"", timeout: float = COMMAND_TIMEOUT_S
    ) -> subprocess.CompletedProcess[bytes]:
        """Runs a granted command, with no shell and in the root folder, so that it always means the same."""
        wanted = self._require(grants.to_run(command))
        called = str(Path(shutil.which(command[0]) or wanted.path).absolute())
        try:
            return subprocess.run(
                [called, *wanted.words[1:]],
                executable=wanted.path,
                input=input,
                capture_output=True,
                timeout=timeout,
                cwd="/",
                env={name: os.environ[name] for name in _PASSED_VARIABLES if name in os.environ},
            )
        except subprocess.TimeoutExpired:
            raise UsageError(f"{wanted.path} was stopped at the limit of {timeout:g} s") from None
        except OSError as error:
            raise StorageError(f"can't run {wanted.path}: {error.strerror}") from error

    def _require(self, wanted: Grant) -> Grant:
        choice = self._choices.read().get(self._plugin)
        held = choice.grants if choice and choice.package == self._package else ()
        if any(grant.covers(wanted, self._choices.store) for grant in held):
            return wanted
        # The audit trail is replicated, and arguments may hold a note's text or a secret.
        self._on_denial(f"plugin {self._plugin} may not {wanted.action} {wanted.path!a:.300}")
        raise DeniedError(f"plugin {self._plugin} has no grant to {wanted}; see `mnemule plugin grant --help`")
