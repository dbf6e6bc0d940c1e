"""Which words of a Claude Code prompt a person typed. Much else arrives in the user's role.

Newer transcripts say where each prompt came from. Older ones, and the prompt hook's events, have only the wrappers
that Claude Code puts around such messages.
"""

import re
from collections.abc import Mapping
from typing import Any

# Someone or something else sent the whole message: a teammate, another session, a background task or a hook.
_SENDER_TAGS = "teammate-message|agent-message|cross-session-message|task-notification|scheduled-task"
_SENT_BY_OTHERS = re.compile(
    rf"<(?:{_SENDER_TAGS})[\s>]|<channel source=|Another Claude session sent a message"
    r"|[A-Z]\w+(?::\w+)? hook (?:feedback:|blocking error)|\[(?:SYSTEM NOTIFICATION|MESSAGE FROM NON-USER SOURCE)"
)
# Claude Code adds these to what the person typed.
_ADDED_TAGS = (
    r"system-reminder|command-(?:name|message|contents)|local-command-\w+|bash-(?:input|stdout|stderr)|ide_\w+"
    r"|user-prompt-submit-hook|session-start-hook"
)
_OPENING = re.compile(rf"<(?P<tag>{_ADDED_TAGS}|{_SENDER_TAGS})(?:\s[^<>]*)?>")
_LEFT_OVER = re.compile(r"</?command-args>|\[Request interrupted by user[^\[\]]*\]")
_RECORDED_COMMAND = re.compile(r"<command-name>/?([^<]*)</command-name>")
_TYPED_COMMAND = re.compile(r"/([\w:-]+)(?:\s+|$)")
# What follows one of these is a setting, and says nothing worth keeping.
_SETTING_COMMANDS = (
    *("add-dir", "color", "config", "effort", "export", "fast", "login", "mcp", "model", "output-style"),
    *("permissions", "plugin", "rename", "resume", "theme"),
)


def is_from_a_person(record: Mapping[str, Any]) -> bool:
    """Whether a transcript's record, or a queued prompt, may be the user's, going by its stated origin."""
    origin = record.get("origin")
    kind = origin.get("kind") if isinstance(origin, Mapping) else origin
    return (
        kind in (None, "human")
        and record.get("turnOrigin") in (None, "human", "sdk")
        and record.get("promptSource") != "system"
        and record.get("commandMode") in (None, "prompt")
        and not record.get("isMeta")
    )


def recorded_words(text: str) -> str:
    """Returns what the person typed of a prompt in a transcript. Of a slash command, that is the words after it."""
    command = _RECORDED_COMMAND.search(text)
    if command and command[1] in _SETTING_COMMANDS:
        return ""
    kept, position, unclosed = [], 0, set()
    for opening in _OPENING.finditer(text):
        tag = opening["tag"]
        if opening.start() < position or tag in unclosed:
            continue
        before = text[position : opening.start()]
        if not kept and not before.strip() and _SENT_BY_OTHERS.match(opening[0]):
            return ""  # The words after its wrapper are Claude Code's, or else the sender has closed the wrapper early.
        if (end := text.find(f"</{tag}>", opening.end())) < 0:
            unclosed.add(tag)
            continue
        if kept or before.strip():
            kept.append(before)
        position = end + len(f"</{tag}>")
    words = _LEFT_OVER.sub("", "".join(kept) + text[position:]).strip()
    return "" if _SENT_BY_OTHERS.match(words) else words


def submitted_words(prompt: str) -> str:
    """Returns the same of a prompt as a hook gets it, where a slash command is still as it was typed."""
    words = recorded_words(prompt)
    if command := _TYPED_COMMAND.match(words):
        return "" if command[1] in _SETTING_COMMANDS else words[command.end() :]
    return words
