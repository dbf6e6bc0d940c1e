"""Keys, backups and exports replace nothing of value, and stay out of sync folders."""

import pytest
from helpers import add, contents

from mnemule import RefusedError


@pytest.mark.parametrize("call", ["export_key", "backup", "export"])
def test_nothing_unencrypted_goes_into_a_sync_folder(node, stick, call):
    a = node("a")
    add(a, "Quillfeather has a rash.")
    a.sync(stick)
    before = contents(stick)
    with pytest.raises(RefusedError, match="sync"):
        getattr(a, call)(stick / "spare")
    assert contents(stick) == before


def test_a_key_replaces_only_an_empty_file_or_a_key_that_the_node_has(node, tmp_path):
    a, stale = node("a"), node("stale")
    (path := tmp_path / "fleet.key").touch()
    a.export_key(path)
    a.rotate_key()
    a.export_key(path)
    (notes := tmp_path / "notes.md").write_text(f"The key is {a.fleet_key()}\n")
    for call, target in ((stale.export_key, path), (a.export, path), (a.export_key, notes)):
        with pytest.raises(RefusedError):
            call(target)
    assert (path.read_text(), notes.read_text()[:10]) == (f"{a.fleet_key()}\n", "The key is")
