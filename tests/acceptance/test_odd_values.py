"""Every argument of every public call, given each odd value, ends in a JSON result or in one of our own errors."""

import json

import pytest
from helpers import add
from odd_values import ODD, parameters, public_calls

from mnemule import Memory, MnemuleError, UsageError, verify_proof

# Objects of the caller's own making. An address would be dialled.
NOT_DATA = {"clock", "progress", "host", "endpoint"}
MESSAGE_MAX_CHARS = 1500


@pytest.fixture
def memory(node, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # Some odd values make fine file names.
    monkeypatch.setenv("MNEMULE_HOME", str(tmp_path / "default"))
    (tmp_path / "old.txt").write_text("Valve 2 is in bay 7.")
    return node("a", durability="normal")


def sound_arguments(memory, name):
    """A call that works, so that the odd value in it is reached."""
    note = add(memory, "Pump 3 is in bay 2.", infer=name in ("retract_fact", "facts"), agent_id="scout")
    by_name = {
        **dict.fromkeys(("messages", "query", "text", "entity", "subject", "value", "situation", "action"), "pump 3"),
        **dict.fromkeys(("memory_id", "id", "prefix"), note),
        "relation": "likes",
        "name": "n",
        "path": "out",
        "since": "2020-01-01",
        "key": memory.fleet_key(),
        "kind": "error",
        "reason": "odd",
        "what": "odd",
        "success": True,
        "config_dict": {},
    }
    wanted = parameters(getattr(memory, name))
    given = {each.name: by_name.get(each.name, "x") for each in wanted if each.default is each.empty}
    if any(each.name == "user_id" for each in wanted):
        given["user_id"] = "u"
    special = {
        "update": {"text": "Pump 4"},
        "import_from": {"path": "old.txt"},
        "sync": {"folder": "stick"},
        "enrich": {"reader": lambda _: []},
        "verify": {"repair": True},
        "backup": {"path": f"backup-{note}"},
        "checkpoint": {"name": note},
    }
    return given | special.get(name, {})


def fault_in(call, arguments, unchanged=lambda: True):
    try:
        result = call(**arguments)
        if isinstance(result, Memory):
            return result.close()
        json.dumps(result, allow_nan=False, ensure_ascii=False).encode()
    except MnemuleError as error:
        if not 0 < len(str(error)) <= MESSAGE_MAX_CHARS:
            return f"a message of {len(str(error))} characters"
        if "set_int_max_str_digits" in str(error):
            return f"Python's own complaint: {error}"
        if isinstance(error, UsageError) and not unchanged():
            return "refused, yet something was stored"
    except Exception as error:  # noqa: BLE001 - each is reported
        return f"{type(error).__name__}: {str(error)[:80]!a}"
    return None


@pytest.mark.parametrize("name", sorted(set(public_calls(Memory)) - {"close", "from_config"}))
def test_a_call(memory, name):
    faults = {}
    for parameter in (each.name for each in parameters(getattr(memory, name)) if each.name not in NOT_DATA):
        arguments = sound_arguments(memory, name)
        for label, value in ODD.items():
            digest = memory.digest()
            fault = fault_in(
                getattr(memory, name), arguments | {parameter: value}, lambda d=digest: memory.digest() == d
            )
            if fault:
                faults[f"{parameter}={label}"] = fault
    assert not faults, "\n".join(f"{key}: {fault}" for key, fault in faults.items())
    assert memory.verify()["ok"]
    memory.export("all.jsonl")


@pytest.mark.filterwarnings("ignore::mnemule.node.memory.mem0_config.Mem0ConfigWarning")
@pytest.mark.parametrize("option", [each.name for each in parameters(Memory) if each.name not in NOT_DATA])
def test_opening(memory, option):
    def open_and_use(**options):
        with Memory(**options) as opened:
            return opened.add("Hello.", user_id="u", infer=False), opened.status()["name"]

    given = {label: {"path": "a", "durability": "normal", option: value} for label, value in ODD.items()}
    faults = {label: fault_in(open_and_use, options) for label, options in given.items()}
    assert not any(faults.values()), "\n".join(f"{key}: {fault}" for key, fault in faults.items() if fault)


def test_inside_messages_metadata_filters_and_proofs(memory):
    note = add(memory, "Pump 3 is in bay 2.", metadata={"k": 1})
    proof, root, faults = memory.prove(note), memory.root(), {}
    for label, value in ODD.items():
        calls = [
            *((memory.add, {"messages": {"content": "Hi", key: value}}) for key in ("content", "role", "name")),
            (memory.add, {"messages": {"content": "Hi", "timestamp": value}}),
            *((memory.add, {"messages": "Hi", "metadata": {key: value}}) for key in ("k", "created_at", "importance")),
            *((memory.get_all, {"filters": {key: value}}) for key in ("k", "agent_id", "AND")),
            *((memory.get_all, {"filters": {"k": {key: value}}}) for key in ("eq", "gt", "in", "icontains")),
        ]
        if not isinstance(value, list | dict):
            calls.append((memory.get_all, {"filters": {"k": {value: 1}}}))
        calls = [(call, arguments | {"user_id": "u"}) for call, arguments in calls]
        calls += [
            (verify_proof, {"proof": given, "root": root}) for given in (value, *(proof | {k: value} for k in proof))
        ]
        calls += [(verify_proof, {"proof": proof, "root": value})]
        faults |= {f"{number} {label}": fault_in(*pair) for number, pair in enumerate(calls)}
    assert not any(faults.values()), "\n".join(f"{key}: {fault}" for key, fault in faults.items() if fault)
