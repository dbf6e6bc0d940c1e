import json

from helpers import ROOT

# Written by mem0ai 2.2.1 and chromadb 1.5.9 from invented notes.
DATA = ROOT / "tests/data/stores"


def saved(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def json_lines(*records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def notes(memory, user_id="u"):
    """In the order written."""
    return memory.get_all(user_id=user_id, limit=1_000_000, show_expired=True)["results"][::-1]


def said(memory, user_id="u"):
    return [note["memory"] for note in notes(memory, user_id)]


def counts(report):
    return report["added"], report["known"], len(report["skipped"])


def skipped_lines(report):
    return [skip["line"] for skip in report["skipped"]]


def chatgpt_conversation(name, *turns):
    """Each turn is a role, its parts, and any more fields of the message."""
    mapping, parent = {"root": {"message": None, "parent": None}}, "root"
    for number, (role, parts, *more) in enumerate(turns):
        content = {"content_type": "text", "parts": parts}
        message = {"author": {"role": role}, "content": content, "create_time": 1_700_000_000.5 + number}
        mapping[f"m{number}"] = {"message": message | (more[0] if more else {}), "parent": parent}
        parent = f"m{number}"
    return {"id": name, "title": name, "create_time": 1_700_000_000, "mapping": mapping, "current_node": parent}
