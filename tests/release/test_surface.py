"""Code that was written against a release keeps working."""

import pytest
from surface import broken, current, pinned, python_object


def test_nothing_public_is_removed_or_changed():
    old = pinned()
    assert {"mnemule.Memory.add", "mnemule sync", "POST /memories", "tool recall"} <= {each.owner for each in old}
    assert broken(old, current()) == []


@pytest.mark.parametrize(
    ("changed", "complaint"),
    [
        (lambda query, limit=5, *, user=None, explain=False: 0, None),
        (lambda query="", limit=5, user=None: 0, None),
        (lambda query, limit=5: 0, "gone: f | takes user"),
        (lambda query, user=None, limit=5: 0, "gone: f | limit is argument 2"),
        (lambda query, limit=9, *, user=None: 0, "gone: f | limit defaults to 5"),
        (lambda query, limit=5, *, user=None, scope: 0, "new: f | scope is required"),
    ],
)
def test_only_an_incompatible_change_is_refused(changed, complaint):
    old = set(python_object("f", lambda query, limit=5, *, user=None: 0))
    complaints = broken(old, set(python_object("f", changed)))
    assert complaint in complaints if complaint else not complaints
