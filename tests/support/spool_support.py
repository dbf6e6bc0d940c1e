"""Looking into spools, and the mounts and file attributes that make them awkward."""

import os
import shutil
import subprocess
from contextlib import contextmanager

import pytest
from helpers import MNEMULE, contents

from mnemule.crdt.errors import PeerError
from mnemule.transport import envelope
from mnemule.transport.keys import FleetKey, Keyring

NOBODY = 65534
SECRET = "Patient Quillfeather has a rash."
needs_root = pytest.mark.skipif(os.geteuid() != 0 or not shutil.which("setpriv"), reason="gives files to another user")


def readable_with(key, folder):
    """All that someone with this key can decrypt there, whatever the files are called."""
    keyring, found = Keyring(FleetKey.parse(key)), b""
    for data in contents(folder).values():
        try:
            found += envelope.unseal(envelope.read_header(data, keyring), data)[1]
        except PeerError:
            continue
    return found.decode(errors="replace")


def reasons(report):
    return "\n".join(entry["reason"] for entry in report["skipped"])


def warnings(memory):
    return "\n".join(memory.status()["warnings"])


def largest(folder):
    return max(folder.glob("*.mne"), key=lambda path: path.stat().st_size)


def without_roots_rights(*args):
    """Runs a command for which file permissions count."""
    plain = ["setpriv", "--bounding-set=-dac_override,-dac_read_search,-fowner", "--inh-caps=-all"]
    return subprocess.run([*plain, MNEMULE, *map(str, args)], capture_output=True, text=True, timeout=120)


@contextmanager
def mounted(point, *source):
    """A new tmpfs there, unless another source is given."""
    point.mkdir(parents=True, exist_ok=True)
    if subprocess.run(["mount", *(source or ("-t", "tmpfs", "stick")), point], capture_output=True).returncode:
        pytest.skip("mounting takes root")
    try:
        yield point
    finally:
        subprocess.run(["umount", "--lazy", point], check=True)


def leave_room(disk, size):
    """Fills the disk but for this many bytes."""
    (disk / "ballast").unlink(missing_ok=True)
    (disk / "ballast").write_bytes(bytes(shutil.disk_usage(disk).free - size))
