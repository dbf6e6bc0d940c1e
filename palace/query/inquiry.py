"""A query as the index takes it."""

from typing import NamedTuple

from mnemule.palace.source import Period
from mnemule.palace.text.wording import Wording


class NamedNode(NamedTuple):
    name: str
    node: bytes


class Inquiry(NamedTuple):
    wording: Wording
    period: Period | None = None  # The days that it names, such as those of "last week".
    nodes: tuple[NamedNode, ...] = ()  # Those that it names.
    asks_only_when: bool = False  # As in "What happened yesterday?". Every note of the period is then a hit.
