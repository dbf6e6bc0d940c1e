"""The feed and scratch branches, where roles and circles change beneath them."""

import pytest
from helpers import add, texts
from managed_support import Fleet, carry

from mnemule import RefusedError, UsageError


@pytest.fixture
def clinic(tmp_path):
    made = Fleet(tmp_path).manage()
    yield made.hq, made.member("clinic", north="writer")
    for memory in made.opened:
        memory.close()


def test_a_copy_has_to_start_again_once_the_device_has_left_a_circle(clinic, stick):
    hq, device = clinic
    add(hq.in_circle("north"), "Patient Quillfeather.")
    carry(stick, hq, device)
    feed = device.changes()
    assert len(feed["changes"]) == 1
    hq.grant("clinic", "north", None)
    carry(stick, hq, device)
    with pytest.raises(UsageError, match="has left a circle"):
        device.changes(feed["cursor"])
    assert device.changes(device.changes()["cursor"])["changes"] == []


def test_a_branch_is_not_merged_while_a_request_hides_its_notes(clinic, stick):
    hq, device = clinic
    add(device, "On the store.")
    with device.branch("plan") as branch:
        add(branch, "Only on the branch.")
    request = device.erase(user_id="u")
    with pytest.raises(RefusedError, match="merging would lose 1 change"):
        device.merge("plan")
    carry(stick, device, hq)
    hq.decline_erasure(request["id"])
    carry(stick, hq, device)
    device.merge("plan")
    assert texts(device) == ["On the store.", "Only on the branch."]
