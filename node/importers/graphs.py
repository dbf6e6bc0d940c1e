"""Knowledge graphs: Zep's and Graphiti's edges, Mem0's relations, and the MCP reference server's file."""

import re
from collections.abc import Callable, Iterator, Mapping

from mnemule.crdt.errors import UsageError
from mnemule.node.importers.dates import read_time
from mnemule.node.importers.drafts import NO_ID, Draft, Found, Skip, with_slot
from mnemule.node.importers.shapes import Fields, filled, has_text, list_at, needed_text, object_at, text_at
from mnemule.node.notes.records import GivenFact, Record

_GROUP_FIELDS = ("group_id", "user_uuid", "graph_uuid")
_EDGE_MARKS = ("source_node_uuid", "source_node_name", "valid_at", "invalid_at", "expired_at")
_MCP_USER = "default_user"


def _relation(name: str) -> str:
    """Returns a relation's name in our spelling: WORKS_AT, worksAt and "works at" are all works_at."""
    return "_".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())) or name


def _is_edge(fields: Fields) -> bool:
    return "fact" in fields and not fields.keys().isdisjoint(_EDGE_MARKS)


def _is_node(fields: Fields) -> bool:
    return ("labels" in fields or "group_id" in fields) and node_name(fields) is not None and not has_text(fields)


def is_zep(fields: Fields) -> bool:
    return _is_edge(fields) or _is_node(fields)


def node_name(fields: Fields) -> tuple[str, str] | None:
    uuid, name = fields.get("uuid") or fields.get("uuid_"), fields.get("name")
    return (uuid, name) if isinstance(uuid, str) and isinstance(name, str) and "fact" not in fields else None


def zep(fields: Fields, node_names: Callable[[], Mapping[str, str]]) -> Iterator[Draft]:
    """Yields an edge as a note with its fact. A node yields nothing, since its summary retells the edges."""
    if "fact" not in fields and "content" not in fields and node_name(fields):
        return
    text, group = needed_text(fields, "fact", "content"), text_at(fields, *_GROUP_FIELDS)
    times = {key: read_time(fields.get(key)) for key in ("created_at", "valid_at", "invalid_at", "expired_at")}
    subject, value = (
        text_at(fields, f"{end}_node_name") or node_names().get(text_at(fields, f"{end}_node_uuid") or "")
        for end in ("source", "target")
    )
    # An edge that expired with no end given stopped being believed then, which is the best end there is.
    ended, relation = times["invalid_at"] or times["expired_at"], text_at(fields, "name")
    began = times["valid_at"] or (times["created_at"] if not ended or (times["created_at"] or ended) < ended else None)
    facts = [GivenFact(subject, _relation(relation), value, began, ended)] if subject and relation and value else []
    window = {key: at.isoformat() for key, at in times.items() if at and key != "created_at"}
    record = Record(
        NO_ID,
        text,
        user_id=text_at(fields, "user_id"),
        created_at=times["created_at"] or times["valid_at"],
        metadata={**object_at(fields, "attributes"), **filled(source="zep", group_id=group), **window},
        # Extraction would take the sentence of an edge that has ended for current.
        infer="fact" in fields and not facts and not ended,
        facts=facts,
    )
    uuid = text_at(fields, "uuid", "uuid_")
    record = record._replace(is_chat="fact" not in fields)  # An episode is a message as it was said.
    draft = Draft(record, ("zep", group, uuid or window, text), group=group)
    yield with_slot(draft, uuid) if uuid else draft


def is_mem0_relation(fields: Fields) -> bool:
    return {"source", "relationship"} <= fields.keys() and "memory" not in fields


def mem0_relation(fields: Fields) -> Iterator[Draft]:
    ends = needed_text(fields, "source"), needed_text(fields, "target", "destination")
    yield _link(ends[0].replace("_", " "), needed_text(fields, "relationship"), ends[1].replace("_", " "), "mem0")


def _link(subject: str, name: str, value: str, source: str) -> Draft:
    fact = GivenFact(subject, _relation(name), value)
    text = f"{subject} {fact.relation.replace('_', ' ')} {value}"
    record = Record(NO_ID, text, metadata={"source": source}, infer=False, facts=[fact])
    return Draft(record, (source, subject, fact.relation, value))


def is_mcp(fields: Fields) -> bool:
    if "entityType" in fields or "relationType" in fields:
        return True
    return fields.get("type") == "entity" and "name" in fields and "observations" in fields


def mcp(fields: Fields, user_id: str | None) -> Iterator[Found]:
    def spelled(key: str) -> str:
        name = needed_text(fields, key)
        return user_id if user_id and name == _MCP_USER else name.replace("_", " ").strip()

    if fields.get("type") == "relation" or "relationType" in fields:
        yield _link(spelled("from"), needed_text(fields, "relationType"), spelled("to"), "mcp")
        return
    name, kind, observations = spelled("name"), text_at(fields, "entityType"), list_at(fields, "observations")
    if not observations and not kind:
        raise UsageError(f"the entity {name!r:.60} has no observations and no type")
    metadata = filled(source="mcp", entity=name, entity_type=kind)
    for number, observation in enumerate(observations or [kind], 1):
        if isinstance(observation, str) and observation.strip():
            # An observation leaves out its subject.
            text = f"{name}: {observation.strip()}"
            yield Draft(Record(NO_ID, text, metadata=metadata), ("mcp", text))
        else:
            yield Skip(f"observation {number} of {name!r:.60} has no text")
