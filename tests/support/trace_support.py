"""Ways to harm a store's file, and a small disk."""

import os
import subprocess
from contextlib import contextmanager

import pytest

from mnemule.trace.db.pages import DATA_FILE, PageFile
from mnemule.trace.db.survey import Survey


def generation(store):
    (found,) = store.glob("trace-*")
    return found


def pages_of(store, table):
    with PageFile(generation(store)) as file:
        return Survey(file, file.commits()[-1], thorough=True).pages_of[table]


def pages_with(store, *texts):
    """Every page that has one of these, earlier copies included."""
    wanted = [text if isinstance(text, bytes) else text.encode() for text in texts]
    with PageFile(generation(store)) as file:
        return [number for number in range(file.page_count) if any(text in file.page(number) for text in wanted)]


def zero(store, pages):
    assert pages
    with PageFile(generation(store)) as file, (generation(store) / DATA_FILE).open("r+b") as data:
        for number in pages:
            data.seek(number * file.page_bytes)
            data.write(bytes(file.page_bytes))


def overwrite(store, old, new):
    path = generation(store) / DATA_FILE
    data = path.read_bytes()
    assert old in data
    with path.open("r+b") as file:
        file.write(data.replace(old, new))


def smudge(store, *texts):
    for text in texts:
        overwrite(store, text.encode(), b"#" + text.encode()[1:])


class Disk:
    def __init__(self, path):
        self.path = path

    def free(self):
        status = os.statvfs(self.path)
        return status.f_bavail * status.f_frsize

    def leave(self, room):
        """Fills the disk but for this many bytes."""
        self.make_room()
        with (self.path / "ballast").open("wb") as file:
            os.posix_fallocate(file.fileno(), 0, self.free() - room)

    def make_room(self):
        (self.path / "ballast").unlink(missing_ok=True)


@contextmanager
def small_disk(path):
    path.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", path], capture_output=True).returncode:
        pytest.skip("mounting a small disk takes root")
    try:
        yield Disk(path)
    finally:
        subprocess.run(["umount", "--lazy", path], check=True)
