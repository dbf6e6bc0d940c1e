"""A store's folder: its format version, its keys and its locks. See docs/internals/format-store.md."""

import os
import platform
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from blake3 import blake3

from mnemule.crdt.errors import DamagedError, PartialCopyError, StorageError, UsageError, quoted
from mnemule.crdt.ops import FLEET_BYTES
from mnemule.crdt.runs import NAME_MAX_BYTES, PUBLIC_KEY_BYTES, SEED_BYTES
from mnemule.spool.files import Files, LocalFiles, publish
from mnemule.trace.db.environment import plain_errors
from mnemule.trace.db.generations import generations
from mnemule.trace.db.ownership import give_to_owner
from mnemule.trace.log.membership import Membership
from mnemule.trace.store import Store
from mnemule.transport import printed_keys
from mnemule.transport.keys import FleetKey, Keyring

OPEN_FORMAT, MANAGED_FORMAT = 1, 2
FORMAT = MANAGED_FORMAT  # The highest that this release reads.
PATH_MAX_BYTES, FILE_NAME_MAX_BYTES = 4095, 255
_FORMAT_LINE = re.compile(rb"mnemule store (\d+)\s*")
# It lies in the folder while a new store is being made, which tells that from a copy that was cut short.
_CREATING = "creating"
_PARTS_OF_A_STORE = ("keys", "trace-*", "index/*.seg")
_DEVICE_FILE = "device"
_SECRET_PREFIX, _ROOT_PREFIX = "mnemule-device1-", "mnemule-fleet1-"

PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class Host:
    """What a node takes from its machine, besides the time. The simulator passes its own."""

    random: Callable[[int], bytes] = os.urandom
    files: Files = field(default_factory=LocalFiles)


def as_path(path: object, what: str) -> Path:
    if not isinstance(path, str | os.PathLike) or not (text := os.fsdecode(path)) or "\0" in text:
        raise UsageError(f"{what} must be a path, not {quoted(path)}")
    try:
        encoded = os.fsencode(text)
    except UnicodeEncodeError:
        raise UsageError(f"{what} is not a name that a file can have: {quoted(path)}") from None
    if len(encoded) > PATH_MAX_BYTES or len(max(encoded.split(b"/"), key=len)) > FILE_NAME_MAX_BYTES:
        raise UsageError(f"{what} is over the system's limit on the length of a path: {quoted(path)}")
    return Path(os.path.realpath(os.path.expanduser(text)))  # noqa: PTH111 - Path's raises on a name like ~x


def _default_folder() -> str:
    import platformdirs

    return platformdirs.user_data_dir("mnemule", appauthor=False)


def store_folder(path: PathLike | None) -> Path:
    if path is None:
        path = os.environ.get("MNEMULE_HOME") or _default_folder()
    return as_path(path, "the store")


def checked_name(name: object) -> str:
    if not isinstance(name, str) or not name.strip() or not name.isprintable() or len(name.encode()) > NAME_MAX_BYTES:
        raise UsageError(f"a node's name must be printable, within the limit of {NAME_MAX_BYTES} bytes: {quoted(name)}")
    return name.strip()


def default_name(host: Host) -> str:
    """Returns a name for a new node. Fresh images share a host name, so a random ending tells them apart."""
    return f"{platform.node()[:24]}-{host.random(2).hex()}"


class Home:
    def __init__(self, folder: Path, host: Host, read_only: bool = False) -> None:
        self.read_only = read_only
        self.folder = folder
        self.index = folder / "index"
        self.branches = folder / "branches"
        self._host = host

    def trunk(self) -> "Home":
        """Returns the store that this one is a scratch branch of, or else this one. It goes by the folders alone."""
        above = Home(self.folder.parent.parent, self._host, self.read_only)
        return above if self.folder.parent == above.branches and (above.folder / "format").exists() else self

    def branch_names(self) -> list[str]:
        return sorted(path.parent.name for path in self.branches.glob("*/format"))

    def packs(self) -> list[Path]:
        """Returns the user's own language packs."""
        return sorted(path for path in (self.folder / "packs").glob("*.toml") if not path.name.startswith("."))

    def exists(self) -> bool:
        """Whether there is a store here. It raises if there is only part of one, or one of a newer format."""
        line = self._format_line()
        if line is None and self._has_parts() and not (self.folder / _CREATING).exists():
            line = self._format_line()  # Another process may have just finished making it.
            if line is None:
                raise PartialCopyError(self.folder, "it has no format file")
        if line is None:
            return False
        match = _FORMAT_LINE.fullmatch(line)
        if not match:
            raise PartialCopyError(self.folder, "its format file is not a mnemule store's")
        if int(match[1]) > FORMAT:
            raise StorageError(
                f"{self.folder} has store format {int(match[1])}, newer than this release's {FORMAT}; upgrade mnemule"
            )
        return True

    def create(self, name: str | None, key: FleetKey | None) -> None:
        """Makes a store. That is safe to race and to cut short: the format file comes last, and what is there stays."""
        if self.read_only:
            raise StorageError(f"there is no store in {self.folder} to read")
        random = self._host.random
        with plain_errors(self.folder):
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with self.lock("keys"), plain_errors(self.folder):
            if self.exists():
                return
            self._make_private()
            (self.folder / _CREATING).touch(0o600)
            if not (self.folder / "keys").exists():
                self.save(Keyring(key or FleetKey.generate(random)))
            if not generations(self.folder):
                Store.create(self.folder, self._host.files, random, name or default_name(self._host))
            self.stamp()
            (self.folder / _CREATING).unlink()

    def require_writable(self) -> None:
        if self.read_only:
            raise UsageError(f"the store in {self.folder} was opened read-only")

    def require_keys(self) -> None:
        """Raises if the key file is not there, as in a copy that was cut short."""
        if not (self.folder / "keys").exists():
            self.keyring()

    def give_back(self) -> None:
        """Gives whatever root has made here to the store's owner, who would otherwise be locked out."""
        if not self.read_only:
            give_to_owner(self.folder, self.folder)

    def stamp(self, is_managed: bool = False) -> None:
        """Writes the format file. That of a managed store keeps earlier releases from opening it."""
        number = MANAGED_FORMAT if is_managed or self.membership() else OPEN_FORMAT
        publish(self._host.files, self.folder / "format", [f"mnemule store {number}\n".encode()])
        self._host.files.sync_folder(self.folder.parent)

    def keyring(self) -> Keyring:
        """Reads the keys from their files each time, so that a change by another process takes effect at once."""
        current, *retired = self.fleet_keys()
        membership = self.membership()
        if membership is None:
            return Keyring(current, tuple(retired))
        from mnemule.transport.member_keys import fleet_tag  # Its ciphers are slow to load.

        return Keyring(current, tuple(retired), fleet_tag(membership.root))

    def fleet_keys(self) -> list[FleetKey]:
        """Returns the current fleet key, and then the retired ones."""
        path = self.folder / "keys"
        try:
            current, *retired = map(FleetKey.parse, path.read_text("utf-8").split())
        except (FileNotFoundError, ValueError) as error:
            if membership := self.membership():  # It could only have opened files of the open days.
                return [FleetKey(bytes(FLEET_BYTES), blake3(membership.secret).digest())]
            raise DamagedError(
                f"the key file {path} is missing or damaged; "
                "copy a file from `mnemule key export`, or another node's keys file, over it"
            ) from error
        except OSError as error:
            raise StorageError(f"can't read {path}: {error.strerror}") from error
        return [current, *retired]

    def save(self, keyring: Keyring) -> None:
        self.require_writable()
        with plain_errors(self.folder):
            publish(self._host.files, self.folder / "keys", [f"{key.text()}\n".encode() for key in keyring.keys])

    def known_device_secret(self) -> bytes | None:
        """Returns this device's secret, or None if it has never needed one or its file is damaged."""
        return printed_keys.content_of(_SECRET_PREFIX, SEED_BYTES, self._device_text())

    def device_secret(self) -> bytes:
        """Returns this device's secret, and makes it on first use. Call it under the lock for the keys."""
        if (secret := self.known_device_secret()) is None:
            secret = self._host.random(SEED_BYTES)
            self._save_device([printed_keys.as_line(_SECRET_PREFIX, secret)])
        return secret

    def membership(self) -> Membership | None:
        """Returns the copy of the store's membership that outlives damage to its database, if there is one."""
        text = self._device_text()
        secret = text and printed_keys.content_of(_SECRET_PREFIX, SEED_BYTES, text)
        root = text and printed_keys.content_of(_ROOT_PREFIX, PUBLIC_KEY_BYTES, text)
        return Membership(root, secret) if root and secret else None

    def save_membership(self, membership: Membership) -> None:
        secret, root = membership.secret, membership.root
        self._save_device([printed_keys.as_line(_SECRET_PREFIX, secret), printed_keys.as_line(_ROOT_PREFIX, root)])

    def _save_device(self, lines: list[str]) -> None:
        self.require_writable()
        with plain_errors(self.folder):
            publish(self._host.files, self.folder / _DEVICE_FILE, [f"{line}\n".encode() for line in lines])

    def _device_text(self) -> str:
        try:
            return (self.folder / _DEVICE_FILE).read_bytes().decode(errors="replace")
        except FileNotFoundError:
            return ""
        except OSError as error:
            raise StorageError(f"can't read {self.folder / _DEVICE_FILE}: {error.strerror}") from error

    @contextmanager
    def lock(self, purpose: str) -> Iterator[None]:
        """Excludes other threads and processes, and is released if its holder is killed."""
        from filelock import FileLock  # Slow to import, and a read takes no lock.

        self.require_writable()
        lock = FileLock(self.folder / f"{purpose}.lock", mode=0o600)
        with plain_errors(self.folder):
            lock.acquire()
        try:
            self.give_back()
            yield
        finally:
            lock.release()
            self.give_back()

    def _make_private(self) -> None:
        """Narrows the rights of a folder that was there already, unless it has anything of its user's in it."""
        if {path.name for path in self.folder.iterdir()} <= {"keys.lock", "applications", "collections"}:
            with suppress(OSError):  # FAT has no rights.
                self.folder.chmod(0o700)

    def _format_line(self) -> bytes | None:
        try:
            return (self.folder / "format").read_bytes()
        except FileNotFoundError:
            return None
        except OSError as error:
            raise StorageError(f"can't use {self.folder} as a store: {error.strerror}") from error

    def _has_parts(self) -> bool:
        return any(any(self.folder.glob(pattern)) for pattern in _PARTS_OF_A_STORE)
