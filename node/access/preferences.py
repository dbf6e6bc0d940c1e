"""Telling what a user says of themselves, which holds in every project, from what they say of the work at hand."""

import re

from mnemule.crdt.edits import DEFAULT_ROLE
from mnemule.node.base.times import from_ms
from mnemule.node.core.node import Node
from mnemule.trace.extract.statements import Setting

_PERSONAL_RELATIONS = frozenset(
    ("likes", "dislikes", "allergic_to", "name", "age", "from", "lives_in", "speaks", "partner", "has_pet", "works_at")
)
_ABOUT_THE_WORK = re.compile(r"\b(?:here|this|project|repo|repository|codebase)\b", re.IGNORECASE)
# Of the note's characters, at least this share must lie in the clauses that state those facts.
_STATED_MIN_SHARE = 0.7


def is_personal(node: Node, text: str, user_id: str) -> bool:
    """Whether a note is nothing but the user's own tastes or circumstances, such as "I prefer tabs"."""
    if _ABOUT_THE_WORK.search(text):
        return False
    statements = node.device.extractor.statements(text, Setting(user_id, DEFAULT_ROLE, from_ms(node.store.now_ms())))
    if not all(said.subject == user_id and said.relation in _PERSONAL_RELATIONS for said in statements):
        return False
    stated = sum(end - start for start, end in {said.span for said in statements})
    return stated >= _STATED_MIN_SHARE * len(text)
