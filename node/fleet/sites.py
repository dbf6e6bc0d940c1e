"""Where this node last found each spool, so that a sync never fills a folder that only stands in its place."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from mnemule.crdt.errors import StorageError
from mnemule.node.core.node import Node
from mnemule.spool.glances import holds_fleet_files
from mnemule.spool.mounts import Site, expected_mounts

SPOOLS = "spools"
SITES = "spool sites"
SPOOLS_REMEMBERED = 8
SITES_REMEMBERED = 64


def recent_spools(node: Node) -> list[Path]:
    """Returns the inboxes that this node has synced with lately, whether they are there now or not."""
    return [Path(os.fsdecode(name)) for name in node.store.recall(SPOOLS, [])]


def known_sites(node: Node) -> dict[Path, Site]:
    """Returns where each spool's folder was last found, the latest first."""
    rows = node.store.recall(SITES, [])
    return {Path(os.fsdecode(folder)): Site(Path(os.fsdecode(mount)), *rest) for folder, mount, *rest in rows}


def remember(node: Node, inbox: Path, outbox: Path) -> None:
    """Notes where the spool is now. Nothing is written unless that has changed."""
    changes: dict[str, Callable[[Any], Any]] = {}
    if inbox not in recent_spools(node):
        changes[SPOOLS] = lambda names: [os.fsencode(inbox), *(names or ())][:SPOOLS_REMEMBERED]
    known = known_sites(node)
    found = {folder: node.device.host.files.site(folder) for folder in (inbox, outbox)}
    moved = {folder: site for folder, site in found.items() if site.inode and site != known.get(folder)}
    if moved:
        sites = [*moved.items(), *(pair for pair in known.items() if pair[0] not in moved)]
        rows = [[os.fsencode(folder), os.fsencode(site.mount), *site[1:]] for folder, site in sites]
        changes[SITES] = lambda _: rows[:SITES_REMEMBERED]
    if changes:
        node.store.revise(changes)


def check(node: Node, inbox: Path, outbox: Path) -> list[Path]:
    """Raises StorageError if the spool's medium is not mounted, or if a spool that was there has gone.

    Returns the folder that has gone while the other is still there: a carrier may take a whole outbox away.
    """
    known = known_sites(node)
    sites = {folder: node.device.host.files.site(folder) for folder in (inbox, outbox)}
    for folder, site in sites.items():
        if mount := _missing_mount(node, folder, site, known):
            raise StorageError(
                f"can't sync with {folder}: nothing is mounted for it at {mount}. "
                "If nothing should be, sync there once with --fresh"
            )
    gone = [folder for folder, site in sites.items() if _has_gone(node, folder, site, known.get(folder))]
    if gone and not any(site.inode for site in sites.values()):
        raise StorageError(
            f"can't sync with {gone[0]}: that folder has gone. To start it again, make it or sync with --fresh"
        )
    # git and buckets keep no empty folder, so a share of a hub comes and goes.
    return [folder for folder in gone if folder.parent != inbox]


def _missing_mount(node: Node, folder: Path, site: Site, known: dict[Path, Site]) -> Path | None:
    if before := known.get(folder):
        is_same_folder = (site.volume, site.inode) == (before.volume, before.inode)
        return None if is_same_folder or site.mount.is_relative_to(before.mount) else before.mount
    if any(folder.is_relative_to(spool) and site.mount == there.mount for spool, there in known.items()):
        return None
    seen = (other.mount for other in known.values() if other.volume != site.volume)
    for place in (*seen, *expected_mounts()):
        if folder.is_relative_to(place) and not site.mount.is_relative_to(place):
            return None if holds_fleet_files(node.device.host.files, folder, node.home.keyring()) else place
    return None


def _has_gone(node: Node, folder: Path, site: Site, before: Site | None) -> bool:
    """Whether the folder is missing from the very medium that had it, and not from a new stick."""
    if site.inode or (before is None and folder not in recent_spools(node)):
        return False
    if before and (site.mount, site.volume, site.mount_inode) != (before.mount, before.volume, before.mount_inode):
        return False
    if before and site.is_unique:
        return True
    # Nothing tells one such stick from the next. On a blank one, a sync makes the folder right under the mount point.
    return folder.parent != site.mount or site.mount == node.device.host.files.site(node.home.folder).mount
