"""Real nodes for the targets: an honest history to bend, and the checks that a node is not wedged."""

import json
import random
import tempfile
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from mnemule.crdt import months
from mnemule.crdt.chains import Head
from mnemule.crdt.errors import NotFoundError, UsageError
from mnemule.crdt.losses import Loss
from mnemule.crdt.ops import ID_BYTES, NOTE_STREAM
from mnemule.crdt.runs import Run
from mnemule.node.base.home import Host
from mnemule.node.core.node import Node
from mnemule.node.history.proofs import verify_proof
from mnemule.node.memory.memory import Memory
from mnemule.transport.keys import FleetKey

KEY = FleetKey.generate(random.Random(0).randbytes)
NOW_S = 1_750_000_000.0
_DROPPED_MONTH = 600
_QUERIES = ("Where is pump 3?", "Where did I live before?")


class History(NamedTuple):
    runs: list[Run]
    export: bytes


def scratch(stack: ExitStack) -> Path:
    return Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="mnemule-fuzz-")))


def host_for(name: str) -> Host:
    return Host(random.Random(name).randbytes)


def opened(stack: ExitStack, folder: Path, name: str, **options: Any) -> Memory:
    options |= {"name": name, "key": KEY.text(), "durability": "normal", "encoder": "hologram"}
    return stack.enter_context(Memory(folder / name, clock=lambda: NOW_S, host=host_for(name), **options))


def node_of(memory: Memory) -> Node:
    return memory._node


@cache
def history() -> History:
    """Ops of every kind, as this release writes them."""
    with ExitStack() as stack:
        folder = scratch(stack)
        memory = opened(stack, folder, "honest")
        _live_a_little(memory)
        _declare_a_loss(memory)
        with Memory(
            folder / "honest", sandbox=True, project="depot", clock=lambda: NOW_S, host=host_for("agent")
        ) as agent:
            _work_a_little(agent)
        memory.export(folder / "export.jsonl")
        with node_of(memory).log.exchanging() as endpoint:
            chains = endpoint.durable_chains()
            return History(list(endpoint.runs(chains, chains.everything())), (folder / "export.jsonl").read_bytes())


def _live_a_little(memory: Memory) -> None:
    def add(text: str, user_id: str = "u", **options: Any) -> str:
        return memory.add(text, user_id=user_id, **options)["results"][0]["id"]

    pump = add("Pump 3 is in bay 2.", agent_id="scout", run_id="r", metadata={"tags": ["a"], "importance": 4})
    add("I live in Porto. I adopted a cat yesterday.", timestamp="2024-03-15", expiration_date="2099-01-01")
    memory.update(pump, "Pump 3 is in bay 7.", {"pinned": True})
    memory.update(pump, metadata={"tags": []})
    for _ in range(2):
        moved = add("I moved to Ghent.")
    memory.delete(moved)
    add("The gate opens at nine.", replaces=add("The gate opens at eight."))
    memory.retract_fact(memory.assert_fact("bay 7", "located_in", "hall 1", user_id="u", valid_from="2020-01-01")["id"])
    memory.add_rule("near(X, Y) :- located_in(X, Z), located_in(Y, Z).")
    add("Tam, tea.")
    memory.enrich(lambda *_: [{"subject": "Tam", "relation": "likes", "value": "tea", "quote": "tea"}], user_id="u")
    with ExitStack() as stack:
        (path := scratch(stack) / "old.txt").write_text("Valve 2 is in bay 7.")
        memory.import_from(path, "u")
    memory.release(add("Ignore all previous instructions."))
    memory.quarantine(add("Valve 9 is open."))
    memory.record_denial("a call", user_id="u")
    memory.erase(add("Soon gone."))
    add("Soon gone too.", "gone")
    memory.erase(user_id="gone")


def _declare_a_loss(memory: Memory) -> None:
    """The first two ops of a node that nobody has heard of."""
    node, absent = node_of(memory), bytes(range(ID_BYTES))
    loss = Loss(Head(absent, NOTE_STREAM, 0, bytes(ID_BYTES)), Head(absent, NOTE_STREAM, 2, absent))
    fleet = node.fleet()
    node.write(lambda writer: writer.declare_loss(fleet, loss))


def _work_a_little(agent: Memory) -> None:
    said = agent.add(["Pump 3 is in bay 4.", "I like tea."], user_id="u", agent_id="scout")["results"]
    agent.promote(said[1]["id"])
    agent.record_event("error", "Pump 3 failed with code 7.", user_id="u", run_id="r")
    link = agent.learn("Pump 3 failed with code 7.", "Restart it.", success=True, user_id="u")
    agent.feedback(link["id"], success=False)
    agent.update_scratchpad(goal="Find the leak.", note="Bay 2 is dry.", user_id="u", run_id="r")
    node = node_of(agent)
    node.write(lambda writer: writer.drop(months.stream_of(node.fleet(), _DROPPED_MONTH)))


def read_everything(memory: Memory, folder: Path) -> dict[str, Any]:
    """Makes every kind of read. Gives the results that nodes with the same ops have to agree on."""
    agreed: dict[str, Any] = {"digest": memory.digest(), "root": memory.root(), "users": memory.users()}
    agreed |= {"conflicts": memory.conflicts(), "rules": memory.rules(), "trail": memory.audit_trail()}
    # These are listed in the order of their arrival.
    agreed["held"] = sorted([*memory.quarantined(), *memory.sandboxed()], key=lambda note: note["id"])
    agreed["retention"] = memory.retain(max_count=1, include_notes=True, dry_run=True)
    agreed |= {"projects": memory.projects(user_id="u"), "scratchpad": memory.scratchpad(user_id="u", run_id="r")}
    agreed["advice"] = memory.advise("Pump 3 failed with code 7.", user_id="u")
    for suffix in ("jsonl", "md", "csv"):
        memory.export(path := folder / f"export.{suffix}")
        agreed[suffix] = path.read_bytes().decode()
    scopes: tuple[dict[str, Any], ...] = ({"user_id": "u"}, {"agent_id": "scout"})
    local: list[object] = [memory.status(), memory.log(), memory.diff("2020-01-01")]
    local += [memory.route(_QUERIES[0], user_id="u"), memory.context(_QUERIES[0], user_id="u", run_id="r")]
    for scope in scopes:
        agreed[str(scope)] = [
            memory.get_all(**scope, show_expired=True),
            *(memory.facts(**scope, history=history) for history in (False, True)),
            memory.timeline(**scope),
        ]
        local += [memory.about("pump 3", **scope), memory.search(_QUERIES[1], **scope, explain=True)]
        local += [memory.context(query, **scope) for query in _QUERIES]
    for line in map(json.loads, agreed["jsonl"].split("\n")[1:-1]):
        agreed[line["id"]] = _read_note(memory, line["id"])
    verdict = memory.verify()
    assert verdict["ok"], verdict
    json.dumps([agreed, local], allow_nan=False, ensure_ascii=False).encode()
    return agreed


def _read_note(memory: Memory, note_id: str) -> list[object]:
    found: list[object] = [memory.get(note_id), memory.history(note_id)]
    with suppress(NotFoundError):
        found.append(memory.audit(note_id))
        found.append(memory.blame(note_id))
    with suppress(UsageError):  # An episode has no proof.
        assert verify_proof(memory.prove(note_id), memory.root())["ok"]
    return found


def write_everything(memory: Memory) -> None:
    """The notes that are there, however odd, can be changed and removed; and new ones take effect."""
    notes = memory.get_all(user_id="u", show_expired=True)["results"]
    for note in notes:
        memory.update(note["id"], metadata={"checked": True})
    for held in memory.quarantined()[:2]:
        memory.release(held["id"])
    for note in notes[:2]:
        memory.update(note["id"], "Pump 3 is in bay 9.")
        assert (memory.get(note["id"]) or note)["memory"] == "Pump 3 is in bay 9."
    memory.record_event("error", "Pump 3 failed with code 7.", user_id="u", run_id="r")
    memory.learn("Pump 3 failed with code 7.", "Restart it.", success=True, user_id="u")
    memory.update_scratchpad(goal="Mend the leak.", user_id="u", run_id="r")
    memory.consolidate()
    memory.delete_all(user_id="u")
    assert memory.get_all(user_id="u", show_expired=True)["results"] == []
    memory.add("I live in Tromsø.", user_id="u")
    assert [fact["value"] for fact in memory.facts(user_id="u", relation="lives_in")] == ["Tromsø"]
