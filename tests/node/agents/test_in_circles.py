"""What agents see and change on a device that has several circles."""

import pytest
from helpers import add
from managed_support import Fleet

from mnemule import UsageError
from mnemule.langgraph import MnemuleStore
from mnemule.node.mcp.tool import brief_fact, brief_note


@pytest.fixture
def hq(tmp_path):
    with Fleet(tmp_path).manage().hq as memory:
        yield memory


def test_a_delete_that_would_leave_the_key_readable_is_refused(hq):
    everywhere, north = MnemuleStore(hq), MnemuleStore(hq.in_circle("north"))
    north.put(("n",), "theirs", {"v": 1})
    everywhere.put(("n",), "ours", {"v": 2})
    with pytest.raises(UsageError, match="in_circle"):
        everywhere.delete(("n",), "theirs")
    everywhere.delete(("n",), "ours")
    assert [item.key for item in everywhere.search(("n",))] == ["theirs"]
    north.delete(("n",), "theirs")
    assert everywhere.get(("n",), "theirs") is None


def test_a_model_is_told_the_circle_of_a_note_and_of_a_fact(hq):
    note_id = add(hq.in_circle("north"), "I live in Leeds.")
    (fact,) = hq.facts(user_id="u")
    assert brief_note(hq.get(note_id))["circle"] == brief_fact(fact)["circle"] == "north"
