import json

import pytest
from importing_support import counts, json_lines, said, saved, skipped_lines

NODES = [{"uuid": f"n{n}", "name": name, "labels": []} for n, name in enumerate(("Ines", "Bexmoor", "Norvik"))]


def edge(target, **times):
    return {
        "uuid": f"e{target}",
        "group_id": "g",
        "source_node_uuid": "n0",
        "target_node_uuid": f"n{target}",
        "name": "WORKS_AT",
        "fact": f"Ines works at {NODES[target]['name']}.",
        "created_at": "2025-01-01T00:00:00Z",
        **times,
    }


EDGES = [edge(1, valid_at="2020-01-01T00:00:00Z", invalid_at="2023-06-01T00:00:00Z"), edge(2, valid_at="2024-01-01")]


def employers(memory, user_id="u", **when):
    return [fact["value"] for fact in memory.facts(user_id=user_id, relation="works_at", **when)]


@pytest.mark.parametrize(
    "files",
    [
        {"graph.json": json.dumps({"edges": EDGES, "nodes": NODES})},
        {"edges.jsonl": json_lines(*EDGES), "nodes.json": json.dumps(NODES)},
        {
            "zep.json": json.dumps(
                [each | {"source_node_name": "Ines", "target_node_name": each["fact"][14:-1]} for each in EDGES]
            )
        },
    ],
)
def test_edges_keep_their_windows(node, tmp_path, files):
    for name, content in files.items():
        saved(tmp_path / "graph" / name, content)
    memory = node("a")
    assert counts(memory.import_from(tmp_path / "graph", "u")) == (2, 0, 0)
    assert employers(memory) == ["Norvik"]
    assert employers(memory, as_of="2022-01-01") == ["Bexmoor"]
    assert employers(memory, as_of="2023-09-01") == []


def test_with_no_nodes_and_no_user_an_edge_is_a_note_of_its_group(node, tmp_path):
    memory = node("a")
    memory.import_from(saved(tmp_path / "edges.json", json.dumps(EDGES[:1])))
    assert said(memory, "g") == ["Ines works at Bexmoor."]
    assert employers(memory, "g") == []


def test_the_mcp_reference_file(node, tmp_path):
    person = {"type": "entity", "name": "Ines_Roa", "entityType": "person", "observations": ["Speaks Spanish", None]}
    link = {"type": "relation", "from": "default_user", "to": "Bexmoor_Ltd", "relationType": "worksAt"}
    bare = {"type": "entity", "name": "Bexmoor_Ltd", "entityType": "company"}
    content = json_lines(person, {"type": "relation", "from": "x"}) + json.dumps(link) + json.dumps(bare)
    memory = node("a")
    assert skipped_lines(memory.import_from(saved(tmp_path / "memory.json", content), "u")) == [1, 2]
    assert said(memory) == ["Ines Roa: Speaks Spanish", "u works at Bexmoor Ltd", "Bexmoor Ltd: company"]
    assert employers(memory) == ["Bexmoor Ltd"]
    person["observations"] = ["Likes tea", "Speaks Spanish"]
    assert counts(memory.import_from(saved(tmp_path / "memory.jsonl", json_lines(person)), "u")) == (1, 1, 0)


def test_mem0s_graph_relations(node, tmp_path):
    dump = {"results": [], "relations": [{"source": "ines", "relationship": "works_at", "target": "bexmoor"}]}
    memory = node("a")
    memory.import_from(saved(tmp_path / "dump.json", json.dumps(dump)), "u")
    assert employers(memory) == ["bexmoor"]


def test_one_edge_of_a_graph_retires_no_other(node, tmp_path):
    edges = [{"type": "relation", "from": "Ada", "to": name, "relationType": "mentors"} for name in ("Bo", "Cy")]
    (memory := node("a")).import_from(saved(tmp_path / "memory.jsonl", json_lines(*edges)), "u")
    assert sorted(fact["value"] for fact in memory.facts(user_id="u")) == ["Bo", "Cy"]
