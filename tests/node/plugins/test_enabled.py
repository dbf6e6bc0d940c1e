import json
import re
import shutil

import pytest
from helpers import ROOT, add, cli, hits, texts
from plugin_support import install

from mnemule import Memory, UsageError

CLAIM = "I am certified for forklifts."
LOGBOOK = "LOGBOOK\n2024-03-15|Pump 3 is in bay 2.\n|No date.\nsoon|Bad date.\n"


def certificates(memory, user_id="u"):
    add(memory, CLAIM, user_id)
    return [fact["value"] for fact in memory.facts(user_id=user_id, relation="certified_for")]


def test_no_code_is_imported_until_it_is_enabled_and_needed(site, tmp_path):
    def run(*words):
        return cli("--store", tmp_path / "a", *words).stdout

    run("add", CLAIM)
    assert re.search(r"depot +depot-plugin 1\.2 +packs, encoders, importers +disabled", run("plugin", "list"))
    run("plugin", "enable", "depot")
    assert not (site / "imported").exists()
    run("add", "I am certified for cranes.")
    assert [fact["value"] for fact in json.loads(run("facts", "--json"))] == ["cranes"]


def test_enabling_is_local_but_the_facts_travel(plugin, node):
    plugin("enable", "depot")
    a, b = node("a"), node("b")
    assert certificates(a) == ["forklifts"]
    a.sync(b)
    assert b.facts(user_id="u") == a.facts(user_id="u")
    assert certificates(b, "other") == []
    with a.branch("trial") as branch:
        assert certificates(branch, "other") == ["forklifts"]
    plugin("disable", "depot")
    assert certificates(node("a"), "third") == []


def test_the_argument_stands_in_for_the_stores_list_and_is_not_remembered(plugin, node):
    assert certificates(node("a", plugins=["depot"]), "first") == ["forklifts"]
    assert certificates(node("a"), "second") == []
    plugin("enable", "depot")
    assert certificates(node("a", plugins=[]), "third") == []


@pytest.mark.parametrize(("plugins", "cause"), [(["depto"], "no plugin called 'depto'"), ("depot", "list of names")])
def test_a_wrong_name_is_refused_before_a_store_is_made(site, tmp_path, plugins, cause):
    with pytest.raises(UsageError, match=cause):
        Memory(tmp_path / "new", plugins=plugins)
    assert not (tmp_path / "new").exists()


def test_another_package_that_takes_the_name_inherits_nothing(plugin, node, site, caplog):
    plugin("enable", "depot")
    plugin("grant", "depot", "--read", site)
    install(site, "other-plugin")
    assert "uninstall one" in plugin("enable", "depot", code=2)
    shutil.rmtree(site / "depot_plugin-1.2.dist-info")
    assert certificates(node("a")) == []
    assert "'depot-plugin' is not installed" in caplog.text
    assert not (site / "imported").exists()
    listed = [
        (e["package"], e["version"], e["enabled"], len(e["grants"])) for e in json.loads(plugin("list", "--json"))
    ]
    assert listed == [("other-plugin", "1.2", False, 0), ("depot-plugin", None, True, 1)]


@pytest.mark.parametrize("source", ["import nothing_of_that_name", "raise SystemExit", "def packs(gate): return 3"])
def test_a_broken_plugin_is_named_and_nothing_is_stored(site, node, source):
    install(site, "other-plugin", "broken", source)
    memory = node("a", plugins=["broken"])
    with pytest.raises(UsageError, match="plugin broken failed"):
        add(memory, CLAIM)
    assert texts(memory) == []


def test_an_encoder_needs_enabling_and_its_grant_and_is_then_remembered(plugin, node, tmp_path, monkeypatch):
    (topics := tmp_path / "topics.txt").write_text("vehicle lorry\nbeverage espresso\n")
    monkeypatch.setenv("TOPICS", str(topics))
    with pytest.raises(UsageError, match="no enabled plugin called 'depot'"):
        node("a", encoder="plugin:depot")
    plugin("enable", "depot")
    with pytest.raises(UsageError, match="no grant to read"):
        node("a", encoder="plugin:depot")
    assert f"plugin depot may not read '{topics}'" in str(node("a").audit_trail())
    plugin("grant", "depot", "--read", topics)
    node("a", encoder="plugin:depot").add(["The lorry is late.", "An espresso, please."], user_id="u")
    (memory := node("a")).reindex()
    assert hits(memory, "vehicle") == ["The lorry is late."]
    plugin("disable", "depot")
    assert hits(memory := node("a"), "lorry") == ["The lorry is late."]
    assert "no enabled plugin" in memory.status()["index"]["problem"]


def test_an_importer_takes_its_own_files_and_leaves_the_rest(site, node, tmp_path):
    (folder := tmp_path / "old").mkdir()
    (folder / "march.log").write_text(LOGBOOK)
    (folder / "plain.txt").write_text("Built in.")
    (folder / "torn.log").write_text("LOGBOOK\n|Before the tear.\nno bar\n")
    report = (memory := node("a", plugins=["depot"])).import_from(folder, "u")
    assert texts(memory) == ["Before the tear.", "Built in.", "No date.", "Pump 3 is in bay 2."]
    assert [(skip["file"], skip["line"]) for skip in report["skipped"]] == [("march.log", 3), ("torn.log", None)]
    assert "plugin depot failed: ValueError" in report["skipped"][1]["reason"]
    (pump,) = memory.get_all(user_id="u", filters={"memory": {"contains": "Pump"}})["results"]
    assert (pump["created_at"], pump["metadata"]) == ("2024-03-15T00:00:00+00:00", {"book": 1})
    assert memory.import_from(folder, "u")["added"] == 0
    with pytest.raises(UsageError, match="unknown format"):
        node("b").import_from(folder / "march.log", "u")


def test_the_manuals_plugin_works(site, node, tmp_path):
    page = (ROOT / "docs/internals/plugins.md").read_text()
    source = re.findall(r"```python\n(.*?)```", page, re.DOTALL)[0]
    install(site, "other-plugin", "manual", source)
    (tmp_path / "march.logbook").write_text("2024-03-15|I am certified for cranes.\n")
    (memory := node("a", plugins=["manual"])).import_from(tmp_path / "march.logbook", "u")
    assert [(fact["value"], fact["valid_from"][:10]) for fact in memory.facts(user_id="u")] == [
        ("cranes", "2024-03-15")
    ]
