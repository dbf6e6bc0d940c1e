"""A note that a query has found, and what its score is made of."""

from collections.abc import Sequence
from typing import NamedTuple


class Hit(NamedTuple):
    key: int
    score: float  # In 0..1.
    names: Sequence[str] = ()  # Of the signals.
    parts: Sequence[float] = ()  # What each signal has added. Only their proportions matter.

    @property
    def signals(self) -> dict[str, float]:
        """Each signal's share of the score. Few callers ask, so it is worked out only then."""
        scale = self.score / (sum(self.parts) or 1)
        return {name: part * scale for name, part in zip(self.names, self.parts, strict=True)}

    def scored(self, score: float) -> "Hit":
        """Returns this hit with another score, to which its signals add in the same proportions."""
        return Hit(self.key, score, self.names, self.parts)

    def adding(self, name: str, share: float) -> "Hit":
        """Returns this hit with one more signal, which raises its score by that share."""
        return Hit(self.key, self.score + share, (*self.names, name), (*self.signals.values(), share))
