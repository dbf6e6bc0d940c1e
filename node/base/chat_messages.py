"""The message objects of agent frameworks, as the dicts that `add` takes. No framework is imported."""

from collections.abc import Mapping
from typing import Any, Protocol

# LangChain tells its messages apart by `type`. A streamed part has its class's name there.
_ROLES = {"human": "user", "ai": "assistant", "system": "system", "tool": "tool", "function": "tool"}
_PAIR_ROLES = {**_ROLES, "user": "user", "assistant": "assistant"}


class ChatMessage(Protocol):
    """A message object, such as LangChain's, LlamaIndex's or OpenAI's. It also has a `role` or a `type`."""

    @property
    def content(self) -> Any: ...


def is_message_object(value: object) -> bool:
    return hasattr(value, "content") and (hasattr(value, "role") or hasattr(value, "type"))


def as_message_dict(message: object) -> object:
    """Returns a framework's message as a dict with its role, content and name. Anything else is returned as it is."""
    if isinstance(message, str) or (isinstance(message, Mapping) and not _is_langchain_dump(message)):
        return message
    if isinstance(message, tuple) and len(message) == 2 and isinstance(message[0], str) and message[0] in _PAIR_ROLES:
        return {"role": _PAIR_ROLES[message[0]], "content": message[1]}
    if isinstance(message, Mapping):
        fields = message.get("data", message)
    elif is_message_object(message):
        fields = {name: getattr(message, name, None) for name in ("role", "type", "content", "name")}
    else:
        return message
    kind = str(fields.get("type")).removesuffix("MessageChunk").lower()
    role = fields.get("role") or _ROLES.get(kind)
    return {**fields, "role": getattr(role, "value", role)}  # LlamaIndex's roles are an enum.


def _is_langchain_dump(message: Mapping[str, Any]) -> bool:
    """Whether a dict is a LangChain message, bare or under `data`. A caller's own dict may have a `type` as well."""
    fields = message.get("data", message)
    return isinstance(fields, Mapping) and ("additional_kwargs" in fields or fields.get("type") in ("human", "ai"))
