"""Keeping the fleet key and plain text away from spools: whatever carries a spool carries all that lies in it."""

from collections import deque
from contextlib import suppress
from pathlib import Path

from mnemule.crdt.errors import UsageError
from mnemule.node.core.node import Node
from mnemule.node.fleet import sites
from mnemule.spool import names
from mnemule.spool.glances import glance, holds_envelopes
from mnemule.spool.mounts import MOUNT_PLACES
from mnemule.transport.endpoint import Endpoint
from mnemule.transport.keys import FleetKey
from mnemule.transport.member_keys import ROOT_TEXT_BYTES, RootKey, fleet_tag

# The search is for a slip, not for something hidden, and it must cost little in a folder full of other things.
SEARCH_MAX_DEPTH = 3
STICK_MAX_DEPTH = 1
SEARCH_MAX_FOLDERS = 200
SEARCH_MAX_FILES = 500
KEY_FILE_MAX_BYTES = 4096
# These often have a file system of their own, which nobody carries about.
_SYSTEM_MOUNTS = tuple(map(Path, ("/tmp", "/var", "/var/tmp", "/dev/shm", "/run", "/srv", "/opt", "/home")))
# Syncthing, Dropbox, Resilio and Google Drive keep these at the top of what they carry.
_CARRIERS_FOLDERS = {".stfolder", ".dropbox.cache", ".sync", ".tmp.drivedownload"}
_STORE_FILES = {"format", "keys"}


def sync_folder_holding(node: Node, path: Path) -> Path | None:
    """Returns the spool or the sync stick that this path lies in, if there is one. The path need not exist."""
    files, stick = node.device.host.files, stick_of(node, path)
    spools = [*sites.known_sites(node), *sites.recent_spools(node)]
    if stick:
        # One mount point serves many sticks, so a spool that is known there counts only while it holds envelopes.
        filled = [spool for spool in spools if spool.is_relative_to(stick) and holds_envelopes(files, spool)]
        spools = [spool for spool in spools if any(other.is_relative_to(spool) for other in filled)]
    for folder in (path, *path.parents):
        is_carried = any(spool.is_relative_to(folder) for spool in spools) and _is_carriers_root(node, folder)
        if folder in spools or is_carried or holds_envelopes(files, folder):
            return folder
    if stick is None:
        return None
    # A data disk may have a spool somewhere deep down, and is no sync stick for that.
    is_removable = any(stick.is_relative_to(place) for place in MOUNT_PLACES)
    carries_known = any(is_removable or spool.parent == stick for spool in spools)
    carries_any = any(holds_envelopes(files, stick / name) for name in glance(files, stick).folders)
    return stick if carries_known or carries_any else None


def check_spool(node: Node, endpoint: Endpoint, inbox: Path, outbox: Path) -> None:
    """Raises UsageError if a secret lies in the spool, and warns of one that lies elsewhere on its stick."""
    _refuse_secrets_in(node, inbox)
    if not outbox.is_relative_to(inbox):
        _refuse_secrets_in(node, outbox)
    stick = stick_of(node, inbox)
    if stick and stick == inbox.parent and (secret := _secret_in(node, stick, STICK_MAX_DEPTH)):
        endpoint.warn(stick, f"{secret}, so whoever finds this medium can read the notes. Keep that elsewhere")


def stick_of(node: Node, path: Path) -> Path | None:
    """Returns the mount point of the medium that holds this path, unless that is a part of the machine itself."""
    mount = node.device.host.files.site(path).mount
    holds_the_store = mount == node.device.host.files.site(node.home.folder).mount
    if holds_the_store or mount in _SYSTEM_MOUNTS or Path.home().is_relative_to(mount):
        return None
    return mount


def _is_carriers_root(node: Node, folder: Path) -> bool:
    """Whether a cloud drive carries all of this folder. Dropbox keeps its own settings in ~/.dropbox."""
    listing = glance(node.device.host.files, folder)
    has_dropbox_mark = ".dropbox" in listing.files or (".dropbox" in listing.folders and folder != Path.home())
    return has_dropbox_mark or not _CARRIERS_FOLDERS.isdisjoint(listing.folders)


def _refuse_secrets_in(node: Node, folder: Path) -> None:
    if node.home.folder.is_relative_to(folder):
        raise UsageError(
            f"can't sync with {folder}: this node's store is inside it, so whatever carries that folder would carry "
            "the fleet key and the plain text too. Move the store, or sync with another folder"
        )
    if secret := _secret_in(node, folder, SEARCH_MAX_DEPTH):
        remedy = "treat that key as stolen" if node.store.membership() else "run `mnemule key rotate`"
        raise UsageError(
            f"can't sync with {folder}: {secret}, and whatever carries that folder would carry it too. "
            f"Move it elsewhere; if others have had the folder, {remedy}"
        )


def _secret_in(node: Node, top: Path, depth_max: int) -> str | None:
    """Says which store, backup or key file lies in or under this folder, if any does."""
    queue, small_files = deque([(top, 0)]), []
    for _ in range(SEARCH_MAX_FOLDERS):
        if not queue:
            break
        folder, depth = queue.popleft()
        listing = glance(node.device.host.files, folder)
        if listing.files.keys() >= _STORE_FILES and _start_of(node, folder / "format").startswith("mnemule store"):
            return f"{folder} is a store or a backup, with a key and plain text"
        small_files += [folder / name for name, size in sorted(listing.files.items()) if _may_be_key_file(name, size)]
        if depth < depth_max:
            queue += [(folder / name, depth + 1) for name in sorted(listing.folders) if name != ".git"]
    secrets = ((path, _key_in(node, _start_of(node, path))) for path in small_files[:SEARCH_MAX_FILES])
    return next((f"{path} holds the {what}" for path, what in secrets if what), None)


def _may_be_key_file(name: str, size: int) -> bool:
    return ROOT_TEXT_BYTES <= size <= KEY_FILE_MAX_BYTES and not names.is_surely_envelope(name)


def _key_in(node: Node, text: str) -> str | None:
    """Says which of this fleet's keys a text holds. A retired one doesn't count, or its thief could stop the fleet."""
    with suppress(UsageError):
        if fleet_tag(RootKey.parse(text).public) == node.home.keyring().managed_tag:
            return "fleet's root key"
    with suppress(UsageError):
        key, keyring = FleetKey.parse(text), node.home.keyring()
        if key.fleet == keyring.current.fleet and key not in keyring.retired and not keyring.managed_tag:
            return "fleet key"
    return None


def _start_of(node: Node, path: Path) -> str:
    """Returns the ASCII in a file's first bytes. Without the zeros, that covers UTF-16 as well."""
    try:
        data = node.device.host.files.read(path, KEY_FILE_MAX_BYTES)
    except OSError:
        return ""
    return data.replace(b"\0", b"").decode("ascii", errors="ignore")
