import pytest
from langchain_core.messages import (
    AIMessage,
    AIMessageChunk,
    ChatMessage,
    HumanMessage,
    RemoveMessage,
    SystemMessage,
    ToolMessage,
    messages_to_dict,
)

from mnemule import ValidationError
from mnemule.node.base.arguments import messages_of

PICTURE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
MESSAGES = [
    SystemMessage("Be brief."),
    HumanMessage([{"type": "text", "text": "I live in Ghent."}, PICTURE], name="ines"),
    AIMessage("", tool_calls=[{"name": "weather", "args": {}, "id": "1"}]),
    ToolMessage("I live in a tool.", tool_call_id="1"),
    AIMessage([{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": "Noted."}]),
    AIMessageChunk("Anything else?"),
    ChatMessage("Too long.", role="critic"),
    RemoveMessage(id="1"),
]


@pytest.mark.parametrize(
    "messages", [MESSAGES, [message.model_dump() for message in MESSAGES], messages_to_dict(MESSAGES)]
)
def test_langchains_messages_keep_their_speakers(messages):
    assert [said[:3] for said in messages_of(messages)] == [
        ("I live in Ghent.", "user", "ines"),
        ("I live in a tool.", "tool", None),
        ("Noted.", "assistant", None),
        ("Anything else?", "assistant", None),
        ("Too long.", "critic", None),
    ]


def test_a_lone_message_needs_no_list():
    assert [said[:2] for said in messages_of(AIMessage("Noted."))] == [("Noted.", "assistant")]


def test_pairs_are_messages_and_a_callers_own_type_is_no_role():
    messages = [
        ("system", "Be brief."),
        ("human", "Hello."),
        ("ai", "Hi."),
        {"type": "system", "content": "Disk full."},
    ]
    assert [said[:2] for said in messages_of(messages)] == [
        ("Hello.", "user"),
        ("Hi.", "assistant"),
        ("Disk full.", "user"),
    ]


def test_another_object_is_refused():
    with pytest.raises(ValidationError, match="message 1"):
        messages_of([object()])
