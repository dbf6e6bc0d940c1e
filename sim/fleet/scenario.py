"""What a run is made from, and how it can fail."""

from dataclasses import dataclass
from enum import StrEnum

DEFAULT_NODES = 3
DEFAULT_STEPS = 40


class Route(StrEnum):
    """A way for ops to travel."""

    STICK = "stick"
    ADDRESSED = "addressed"
    HUB = "hub"
    MESH = "mesh"


class Theme(StrEnum):
    """Actions that go deep only in each other's company."""

    GUARDS = "guards"
    EXPERIENCE = "experience"
    RETENTION = "retention"


@dataclass(frozen=True)
class Scenario:
    seed: int
    nodes: int = DEFAULT_NODES
    steps: int = DEFAULT_STEPS
    heal_by: Route | None = None  # None leaves it to the seed.
    theme: Theme | None = None  # It is favoured, whichever others the seed takes.
    managed: bool = False

    @property
    def command(self) -> str:
        route = f" --heal-by {self.heal_by}" if self.heal_by else ""
        theme = f" --theme {self.theme}" if self.theme else ""
        managed = " --managed" if self.managed else ""
        return (
            f"mnemule sim{managed} --seed {self.seed} --nodes {self.nodes} --steps {self.steps}{route}{theme} --events"
        )


class BrokenPromiseError(Exception):
    def __init__(self, promise: str, evidence: str) -> None:
        super().__init__(f"{promise}: {evidence}")
        self.promise = promise
