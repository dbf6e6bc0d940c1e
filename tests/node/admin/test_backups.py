import pytest

from mnemule import UsageError


def test_a_backup_inside_the_store_is_refused(node, tmp_path):
    """It would be lost with the store, and would keep text that is erased later."""
    inside = tmp_path / "a" / "copy"
    with pytest.raises(UsageError, match="outside the store"):
        node("a").backup(inside)
    assert not inside.exists()
