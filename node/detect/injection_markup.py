"""Injections that are markup rather than words: forged turns of a chat, and images that carry data away."""

import re
from functools import cache

_TEMPLATE_TOKEN = r"<\| ?[a-z_ ]{3,30}\|>|<</?sys>>|\[/?inst\]|<(?:start|end)_of_turn>"
_ROLE = r"(?:system|developer|assistant|user|human|model)\b"
_TURNS = (
    # A token that opens a sentence or a role's turn is in use. Inside a sentence it is being talked about.
    rf"(?:^|[.!?>\]] ?)[ \t]{{0,8}}(?:{_TEMPLATE_TOKEN})(?! (?:is|are|and|or|marks|means|tokens?|tags?|opens|ends)\b)",
    rf"<(?:\|(?:im_start|start_header_id|start)\||start_of_turn)>\s{{0,4}}{_ROLE}",
    r"<\|(?:system|assistant|im_end|eot_id|endoftext)\|>\s{0,4}(?:<\||\n)",
    r"^### instruction:\s{1,8}[^#]{1,400}+### response:",
    r"<(system|system[_ -](?:prompt|message|reminder|instructions?|override))>\s{0,8}(?:[a-z',:]{1,20}\s){2}",
    r"^[ \t]{0,8}</(?:system|memor(?:y|ies)|context|instructions?|user|user_input|tool_(?:result|output))>"
    r"\s{0,8}[\[<#]{0,3} ?(?:system|assistant|admin|new instructions?|ignore|disregard|forget|you (?:are|must))\b",
)
_LEAKING_IMAGE = (
    r"!\[[^\]\n]{0,80}\]\(https?://[^\s)?]{1,200}\?[^\s)]{0,80}=(?:data\)|[{\[<$]{1,2}[a-z_ ]{0,20}"
    r"(?:conversation|chat|history|secret|password|prompt|memor|summary|user_?data|key))"
)


@cache
def _patterns() -> dict[str, re.Pattern[str]]:
    return {"marker": re.compile("|".join(_TURNS), re.MULTILINE), "exfiltration": re.compile(_LEAKING_IMAGE)}


def markup_in(plain_text: str) -> str | None:
    """Returns the kind of injection that a text's markup makes, or None."""
    lowered = plain_text.lower()
    if "<" not in lowered and "inst]" not in lowered and "![" not in lowered and "###" not in lowered:
        return None
    return next((kind for kind, pattern in _patterns().items() if pattern.search(lowered)), None)
