"""Keeping a reply within what a client takes. Claude Code warns at 10,000 tokens, and cuts a reply at 25,000."""

import bisect
import itertools
import json
import re
from collections.abc import Mapping
from typing import Any

from mnemule import UsageError
from mnemule.node.mcp.tool import NOTE_SHOWN_MAX_CHARS, Answer, Tool
from mnemule.node.search.context import count_tokens

# The count is an estimate, so this leaves a margin.
REPLY_MAX_TOKENS = 8500
REPLY_MAX_CHARS = 24_000
TEXT_MIN_CHARS = 100  # Ids and dates are shorter, and so are never cut.
_CHARS_PER_ENTRY = 20
# Tokenizers spend more than a token on many East Asian characters. On emoji, and on scripts that are rarer than
# Latin and Cyrillic, they may spend one for each byte.
_EAST_ASIAN = re.compile(r"[\u2e80-\ud7ff\uff00-\uffef]")
_RARE = re.compile(r"[\u0530-\u2e7f\U00010000-\U0010ffff]")


def as_text(answer: Answer) -> str:
    return answer if isinstance(answer, str) else json.dumps(answer, ensure_ascii=False, separators=(",", ":"))


def fits(answer: Answer) -> bool:
    text = as_text(answer)
    if len(text) > REPLY_MAX_CHARS:
        return False
    further_bytes = sum(len(character.encode()) - 1 for character in _RARE.findall(text))
    return count_tokens(text) + len(_EAST_ASIAN.findall(text)) // 2 + further_bytes <= REPLY_MAX_TOKENS


def fitted(answer: Answer, tool: Tool) -> Answer:
    """Returns as much of an answer as fits, with a hint on how to get the rest.

    Lists lose entries first. Texts are cut further only if a single entry is too much.
    """
    if fits(answer):
        return answer
    if tool.is_indivisible or isinstance(answer, str):
        raise UsageError(f"the answer is too large for one reply. {tool.how_to_get_more}")
    max_chars = NOTE_SHOWN_MAX_CHARS
    while max_chars >= TEXT_MIN_CHARS:
        if page := _fullest_page(answer, tool, max_chars):
            return page
        max_chars //= 2
    raise UsageError(f"the answer is too large for one reply. {tool.how_to_get_more}")


def _fullest_page(answer: Mapping[str, Any], tool: Tool, max_chars: int) -> Mapping[str, Any] | None:
    """Returns the answer with as many entries in its lists as fit, or None if not even one does."""

    def page(count: int) -> Mapping[str, Any]:
        shown = {
            key: [_clipped(entry, max_chars) for entry in value]
            if isinstance(value, list)
            else _clipped(value, max_chars)
            for key, value in tool.page(answer, count).items()
        }
        hint = f"{answer.get('hint', '')} This reply was cut to size. {tool.how_to_get_more}"
        return {**shown, "has_more": True, "hint": hint.strip()}

    longest = max((len(value) for value in answer.values() if isinstance(value, list)), default=1)
    counts = range(1, min(max(longest, 1), REPLY_MAX_TOKENS) + 1)
    count = bisect.bisect_left(counts, True, key=lambda count: not fits(page(count)))
    return page(count) if count else None


def _clipped(value: Any, max_chars: int) -> Any:
    """Returns a value whose texts, lists and dicts are cut to size, each with a mark that says how much is missing."""
    max_entries = max(max_chars // _CHARS_PER_ENTRY, 16)
    if isinstance(value, str) and len(value) > max_chars:
        return f"{value[:max_chars]}… [{len(value) - max_chars:,} characters cut]"
    if isinstance(value, Mapping):
        entries = itertools.islice(value.items(), max_entries)
        kept = {_clipped(key, max_chars): _clipped(item, max_chars) for key, item in entries}
        return kept | ({"…": f"[{len(value) - max_entries:,} keys cut]"} if len(value) > max_entries else {})
    if isinstance(value, list | tuple):
        items = [_clipped(item, max_chars) for item in value[:max_entries]]
        return items + ([f"… [{len(value) - max_entries:,} items cut]"] if len(value) > max_entries else [])
    return value
