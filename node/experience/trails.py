"""Reading a run's episodes for cause and effect: an error, what was done next, and how that ended.

Each finding rests only on episodes up to the one that decides it, so a node that has more of the run finds the same.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from mnemule.node.detect.signatures import ERROR
from mnemule.node.experience.chains import CHAIN_MAX_STEPS
from mnemule.node.experience.episodes import ACTIONS, SUCCESS

CREDITED_MAX_ACTIONS = 3
CREDITED_MAX_ERRORS = 4
# Stands for an episode that may not be read. What came before it can't be given credit for what came after.
BREAK = ""


class Episode(NamedTuple):
    id: bytes
    kind: str
    signature: str
    text: str
    said_ms: int
    sandboxed: bool = False


class Finding(NamedTuple):
    error: Episode
    actions: tuple[Episode, ...]
    result: Episode
    success: bool


class _Leg(NamedTuple):
    """Errors that came together, and what was done about them."""

    errors: list[Episode]
    trigger: Episode | None  # The action that met them.
    actions: list[Episode]

    def credited(self) -> tuple[Episode, ...]:
        """Returns the actions that count as the fix. Running the failed command again counts only by itself."""
        distinct = {action.signature: action for action in self.actions}
        others = [each for key, each in distinct.items() if not self.trigger or key != self.trigger.signature]
        return tuple((others or list(distinct.values()))[-CREDITED_MAX_ACTIONS:])


def findings(episodes: Iterable[Episode]) -> Iterator[Finding]:
    trail: list[_Leg] = []
    last_action = None
    for episode in episodes:
        if episode.kind in ACTIONS:
            last_action = episode
            if trail:
                trail[-1].actions.append(episode)
        elif episode.kind == ERROR:
            yield from _met(trail, episode, last_action)
        elif episode.kind in (SUCCESS, BREAK):
            if episode.kind == SUCCESS:
                yield from _resolved(trail, episode)
            trail, last_action = [], None


def _met(trail: list[_Leg], error: Episode, trigger: Episode | None) -> Iterator[Finding]:
    """Adds an error to the trail. If it has been met before, this yields what was done about it as a failure."""
    for place, leg in enumerate(trail):
        if earlier := next((each for each in leg.errors if each.signature == error.signature), None):
            if not leg.actions:
                return
            yield Finding(earlier, leg.credited(), error, False)
            del trail[place:]
            break
    if not trail or trail[-1].actions:
        trail.append(_Leg([], trigger, []))
    trail[-1].errors.append(error)
    del trail[-1].errors[:-CREDITED_MAX_ERRORS], trail[:-CHAIN_MAX_STEPS]


def _resolved(trail: list[_Leg], success: Episode) -> Iterator[Finding]:
    """Yields each step of the trail as a success, now that the last error is gone."""
    acted = [leg for leg in trail if leg.actions]
    for leg, result in zip(acted, [*(leg.errors[0] for leg in acted[1:]), success], strict=False):
        yield from (Finding(error, leg.credited(), result, True) for error in leg.errors)
