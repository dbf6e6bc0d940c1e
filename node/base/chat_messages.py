"""The message objects of agent frameworks, as the dicts that `add` takes. No framework is imported."""

from collections.abc import Mapping
from typing import Any, Protocol

# LangChain tells its messages apart by `type`. A streamed part has its class's name there.
_ROLES = {"human": "user", "ai": "assistant", "system": "system", "tool": "tool", "function": "tool"}
# OpenAI's newer name for the system's role.
_SYSTEM_ROLES = ("system", "developer")


class ChatMessage(Protocol):
    """A message object, such as LangChain's, LlamaIndex's or OpenAI's. It also has a `role` or a `type`."""

    @property
    def content(self) -> Any: ...


def is_message_object(value: object) -> bool:
    return hasattr(value, "content") and (hasattr(value, "role") or hasattr(value, "type"))


def as_message_dict(message: object) -> object:
    """Returns a framework's message as a dict with its role, content and name. Anything else is returned as it is."""
    if isinstance(message, str):
        return message
    if isinstance(message, Mapping):
        fields = message
    elif is_message_object(message):
        fields = {name: getattr(message, name, None) for name in ("role", "type", "content", "name")}
    else:
        return message
    kind = str(fields.get("type")).removesuffix("MessageChunk").lower()
    role = fields.get("role") or _ROLES.get(kind)
    role = getattr(role, "value", role)  # LlamaIndex's roles are an enum.
    return {**fields, "role": "system" if role in _SYSTEM_ROLES else role}
