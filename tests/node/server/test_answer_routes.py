"""The routes that answer, count and report."""

from helpers import add
from server_support import Site, ok


def test_a_tied_key_gets_answers_from_its_own_notes_alone(node, tmp_path):
    memory = node("a")
    add(memory, "Pump 3 broke down", user_id="ana", timestamp="2026-02-02")
    add(memory, "Pump 3 repaired", user_id="bo", timestamp="2026-02-05")
    site = Site(memory, tmp_path / "a")
    everyone = {"filters": {"user_id": "*"}}
    question = {"question": "Is pump 3 working?"}

    admin = site.client()
    assert ok(admin.post("/ask", json=question | everyone))["answer"] == "Yes, working since 2026-02-05"
    assert ok(admin.post("/count", json={"by": "user"} | everyone)) == {"counts": {"ana": 1, "bo": 1}}
    assert ok(admin.post("/faults", json=everyone))["open"] == []

    ana = site.client("read", "ana")
    assert ok(ana.post("/ask", json=question | everyone))["answer"] == "No, down since 2026-02-02"
    assert ok(ana.post("/count", json=everyone)) == {"count": 1}
    assert [fault["thing"] for fault in ok(ana.post("/faults", json=everyone))["open"]] == ["pump 3"]
    assert ana.post("/count", json={"time_zone": "Mars"}).status_code == 400
