"""A caller's pattern for a row's text, such as "{Unit}: {Fault}"."""

import re
from collections.abc import Callable

from mnemule.crdt.errors import UsageError, quoted

TEMPLATE_MAX_CHARS = 4096
# `str.format` would take a dot or a colon in a column's name for its own syntax, and can reach into objects.
_PIECE = re.compile(r"\{\{|\}\}|\{(?P<name>[^{}]*)\}|[{}]")


def template_names(template: object) -> list[str]:
    """Returns the columns that a template names. Raises UsageError if it is no template."""
    if not isinstance(template, str):
        raise UsageError(f"the template must be text, not {quoted(template)}")
    if len(template) > TEMPLATE_MAX_CHARS:
        raise UsageError(f"the template is over the limit of {TEMPLATE_MAX_CHARS:,} characters")
    pieces = [piece for piece in _PIECE.finditer(template) if piece[0] not in ("{{", "}}")]
    names = [(piece["name"] or "").strip() for piece in pieces]
    if not names or not all(names):
        raise UsageError(
            f"the template {quoted(template)} must name columns in braces, like '{{Unit}}: {{Fault}}'. "
            "Write a brace of its own twice"
        )
    return names


def filled_in(template: str, text_of: Callable[[str], str]) -> str:
    """Returns the template with each column's text in its place, or nothing if all of those are empty."""
    texts = {name: text_of(name) for name in template_names(template)}
    if not any(texts.values()):
        return ""
    return _PIECE.sub(lambda piece: texts[piece["name"].strip()] if piece["name"] else piece[0][0], template)
