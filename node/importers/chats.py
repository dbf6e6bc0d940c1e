"""ChatGPT's and Claude's exports, and Claude Code's transcripts: what was said, without the machinery around it."""

import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import PureWindowsPath

from mnemule.crdt.errors import UsageError
from mnemule.node.importers import links
from mnemule.node.importers.branches import abandoned
from mnemule.node.importers.chat_markup import plain_chatgpt, plain_claude
from mnemule.node.importers.claude_code_prompts import is_from_a_person, recorded_words
from mnemule.node.importers.dates import read_time, time_if_any
from mnemule.node.importers.drafts import NO_ID, Draft, Found, guarded
from mnemule.node.importers.packed_data import without_packed_data
from mnemule.node.importers.shapes import Fields, as_object, filled, has_text, list_at, needed_text, object_at, text_at
from mnemule.node.notes.records import Record, derived_id

_SPEAKERS = ("user", "assistant")
_NOT_SAID = ("isMeta", "isCompactSummary", "isSidechain", "isApiErrorMessage", "toolUseResult")
_TRANSCRIPT_MARKS = ("parentUuid", "leafUuid", "snapshot")


def is_chatgpt(fields: Fields) -> bool:
    return "mapping" in fields and not fields.keys().isdisjoint(("current_node", "title", "create_time"))


def chatgpt(conversation: Fields) -> Iterator[Found]:
    """Yields the messages of the branch last on the screen, without edited prompts and regenerated answers."""
    title, started = text_at(conversation, "title"), conversation.get("create_time")
    run_id = text_at(conversation, "conversation_id", "id") or derived_id(title, started).hex()
    what = f"conversation {title or run_id!r:.60}"
    if not (mapping := object_at(conversation, "mapping")):
        raise UsageError(f"{what} has no `mapping`")
    at = time_if_any(started)
    for node_id in _branch(mapping, text_at(conversation, "current_node")):
        message = mapping[node_id].get("message") or {}
        if isinstance(message, dict):
            at = time_if_any(message.get("create_time")) or at
        base = Record(NO_ID, "", run_id=run_id, created_at=at, metadata=filled(source="chatgpt", title=title))
        yield from guarded(_chatgpt_message(message, node_id, base), what=f"{what}, message {node_id:.40}")


def _branch(mapping: Fields, last: str | None) -> list[str]:
    nodes = {node_id: node for node_id, node in mapping.items() if isinstance(node, dict)}
    if last not in nodes:
        parents = {text_at(node, "parent") for node in nodes.values()}
        last = next((node_id for node_id in reversed(nodes) if node_id not in parents), None)
    branch: dict[str, None] = {}
    while last in nodes and last not in branch:
        branch[last] = None
        last = text_at(nodes[last], "parent")
    if not branch:
        raise UsageError("its `mapping` holds no chain of messages")
    return list(reversed(branch))


def _chatgpt_message(value: object, node_id: str, base: Record) -> Iterator[Found]:
    message = as_object(value)
    role, content = text_at(object_at(message, "author"), "role"), object_at(message, "content")
    if (
        role not in _SPEAKERS
        or content.get("content_type", "text") not in ("text", "multimodal_text")
        or message.get("recipient") not in (None, "all")  # A call to a tool.
        or object_at(message, "metadata").get("is_visually_hidden_from_conversation")
    ):
        return
    # A spoken part carries its transcript. An image has no text.
    parts = (part.get("text") if isinstance(part, dict) else part for part in list_at(content, "parts"))
    if text := plain_chatgpt("\n".join(part for part in parts if isinstance(part, str))):
        yield Draft(base._replace(text=text, role=role), ("chatgpt", base.run_id, node_id), known_by="id")
    yield from links.left_out(sorted(_names(object_at(message, "metadata").get("attachments"), "name")))


def _names(files: object, key: str) -> set[str]:
    """Returns the names of the files that were sent with a message."""
    listed = files if isinstance(files, list) else []
    return {name for file in listed if isinstance(file, dict) and isinstance(name := file.get(key), str)}


def is_claude(fields: Fields) -> bool:
    return "chat_messages" in fields or "conversations_memory" in fields or {"docs", "prompt_template"} <= fields.keys()


def claude(fields: Fields) -> Iterator[Found]:
    if "chat_messages" in fields:
        return _claude_conversation(fields)
    if "docs" in fields:
        return _claude_project(fields)
    if "conversations_memory" in fields:
        return _claude_memory(fields)
    raise UsageError("it has no `chat_messages`")


def _claude_conversation(conversation: Fields) -> Iterator[Found]:
    title, started = text_at(conversation, "name"), conversation.get("created_at")
    run_id = text_at(conversation, "uuid") or derived_id(title, started).hex()
    at = time_if_any(started)
    messages = list_at(conversation, "chat_messages")
    parents = _parents(messages, "parent_message_uuid")
    lost = abandoned(parents, parents, text_at(conversation, "current_leaf_message_uuid"))
    for number, message in enumerate(messages, 1):
        if isinstance(message, dict):
            if str(message.get("uuid")) in lost:
                continue
            at = time_if_any(message.get("created_at")) or at
        base = Record(NO_ID, "", run_id=run_id, created_at=at, metadata=filled(source="claude", title=title))
        what = f"conversation {title or run_id!r:.60}, message {number}"
        yield from guarded(_claude_message(message, number, base), what=what)


def _parents(messages: Iterable[object], key: str) -> dict[str, str]:
    """Returns each message's parent, for those that name one."""
    pairs = ((message.get("uuid"), message.get(key)) for message in messages if isinstance(message, dict))
    return {uuid: parent for uuid, parent in pairs if isinstance(uuid, str) and isinstance(parent, str) and parent}


def _claude_message(value: object, number: int, base: Record) -> Iterator[Found]:
    message = as_object(value)
    sender = needed_text(message, "sender")
    if not (role := {"human": "user", "assistant": "assistant"}.get(sender)):
        raise UsageError(f"its sender {sender!r:.40} is neither human nor assistant")
    blocks = message.get("content")
    # Beside blocks, an assistant's `text` repeats its thinking and has placeholders for its tools.
    text = _said(blocks) or ("" if blocks and role == "assistant" and _has_machinery(blocks) else message.get("text"))
    uuid = text_at(message, "uuid")
    if isinstance(text, str) and (text := plain_claude(text)):
        record = base._replace(text=text, role=role)
        yield Draft(record, ("claude", base.run_id, uuid or number), known_by="id" if uuid else "content")
    # A long paste becomes an attachment. As in any document, its "I" need not be the user.
    for place, attachment in enumerate(map(as_object, list_at(message, "attachments"))):
        metadata = {**(base.metadata or {}), **filled(file=text_at(attachment, "file_name"))}
        for part, paragraph in enumerate(_split(text_at(attachment, "extracted_content"))):
            record = base._replace(text=paragraph, role=role, metadata=metadata, infer=False)
            yield Draft(record, ("claude", base.run_id, uuid or number, place, part))
    unread = _names(message.get("files"), "file_name") - _names(message.get("attachments"), "file_name")
    yield from links.left_out(sorted(unread))


def _has_machinery(blocks: object) -> bool:
    kinds = ("thinking", "tool_use", "tool_result")
    return isinstance(blocks, list) and any(isinstance(block, dict) and block.get("type") in kinds for block in blocks)


def _said(content: object) -> str:
    if not isinstance(content, list):
        return content.strip() if isinstance(content, str) else ""
    blocks = (block for block in content if isinstance(block, dict) and block.get("type") in ("text", "voice_note"))
    return "\n\n".join(filter(None, (text_at(block, "text") for block in blocks))).strip()


def _claude_project(project: Fields) -> Iterator[Draft]:
    name, started = text_at(project, "name"), time_if_any(project.get("created_at"))
    for part in ("description", "prompt_template"):
        yield from _paragraphs(text_at(project, part), started, filled(project=name))
    for document in map(as_object, list_at(project, "docs")):
        about = filled(project=name, file=text_at(document, "filename"))
        yield from _paragraphs(text_at(document, "content"), time_if_any(document.get("created_at")) or started, about)


def _claude_memory(memory: Fields) -> Iterator[Draft]:
    yield from _paragraphs(text_at(memory, "conversations_memory"), None, {})
    projects = object_at(memory, "project_memories")
    for project in projects:
        yield from _paragraphs(text_at(projects, project), None, {"project": project})


def _split(text: str | None) -> Iterator[str]:
    return filter(None, map(str.strip, re.split(r"\n\s*\n", without_packed_data(text or ""))))


def _paragraphs(text: str | None, at: datetime | None, about: Fields) -> Iterator[Draft]:
    """Yields a note for each paragraph. No facts are drawn, since in a document "I" need not be the user."""
    for paragraph in _split(text):
        record = Record(NO_ID, paragraph, created_at=at, metadata={"source": "claude", **about}, infer=False)
        yield Draft(record, ("claude", about, paragraph))


def is_claude_code(fields: Fields) -> bool:
    said = fields.get("type") in _SPEAKERS and isinstance(fields.get("message"), dict)
    # Someone's own notes may have a type and a session too.
    in_session = "sessionId" in fields and (not has_text(fields) or fields.get("type") == "queue-operation")
    return said or ("type" in fields and (in_session or not fields.keys().isdisjoint(_TRANSCRIPT_MARKS)))


def rewound(records: Iterable[Fields]) -> set[str]:
    """Returns the ids of a transcript's records that were left behind when a prompt was taken back and typed anew."""
    parents: dict[str, str] = {}
    prompts = set()
    for fields in records:
        parents |= _parents([fields], "parentUuid")
        with suppress(UsageError):  # It is reported when its own turn comes.
            if fields.get("type") == "user" and _turn(fields)[1]:
                prompts.add(str(fields.get("uuid")))
    return abandoned(parents, prompts)


def _queued(fields: Fields) -> Fields:
    """Returns the prompt that was typed while the agent worked, if the record hands it one."""
    attachment = object_at(fields, "attachment") if fields.get("type") == "attachment" else {}
    return attachment if attachment.get("type") == "queued_command" else {}


def _turn(fields: Fields) -> tuple[str, str]:
    """Returns the role and the text of a transcript's record. A tool's result is a `user` record, but no text."""
    queued = _queued(fields)
    role = "user" if queued else text_at(fields, "type") or ""
    if role not in _SPEAKERS or any(map(fields.get, _NOT_SAID)):
        return role, ""
    message = object_at(fields, "message")
    text = _said(queued.get("prompt") or message.get("content"))
    if role == "user":
        text = recorded_words(text) if is_from_a_person(fields) and is_from_a_person(queued) else ""
    return role, "" if message.get("model") == "<synthetic>" else without_packed_data(text).strip()


def claude_code(fields: Fields, lost: Collection[str] = ()) -> Iterator[Draft]:
    """Yields what one line of a transcript says, unless it is among those that were left behind."""
    role, text = _turn(fields)
    if not text or str(fields.get("uuid")) in lost:
        return
    cwd = text_at(fields, "cwd")
    project = cwd and PureWindowsPath(cwd).name  # This class splits on either slash.
    record = Record(
        NO_ID,
        text,
        run_id=text_at(fields, "sessionId"),
        role=role,
        created_at=read_time(fields.get("timestamp")),
        metadata=filled(source="claude-code", cwd=cwd, project=project, branch=text_at(fields, "gitBranch")),
    )
    # A resumed session repeats earlier records under a new session id.
    uuid = text_at(_queued(fields), "source_uuid") or text_at(fields, "uuid")
    yield Draft(record, ("claude-code", uuid or [record.run_id, record.created_at, text]))
