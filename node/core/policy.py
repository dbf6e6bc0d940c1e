"""The terms on which one opener uses a store. They bind that opener alone, and its verdicts travel with the notes."""

from typing import NamedTuple

from mnemule.crdt.errors import UsageError, quoted
from mnemule.crdt.sight import Sight

# From the loosest to the strictest.
PII_CHOICES = ("keep", "redact", "block")
AUTO_PROJECT = "auto"
PROMOTION_MIN_CONFIDENCE = 0.5


class Policy(NamedTuple):
    sandbox: bool = False
    pii: str = "keep"
    project: str | None = None  # It writes there, and reads nothing else.
    site: str | None = None  # It goes into the metadata of each new note that names no site.
    # The rest are set by the fronts, for callers that are not people.
    home_project: str | None = None  # It writes there, and also reads the notes that are in no project.
    redacts_secrets: bool = False  # Even if `pii` is "keep".
    sees_deleted: bool = True
    sandboxes: frozenset[str] | None = None  # The agents into whose sandboxes it may look. None is any.
    api_key: str | None = None  # The name of the key on a server's request, which its writes record.

    @property
    def writes_to(self) -> str | None:
        """The project in which its new notes are filed."""
        return self.project or self.home_project

    def confines(self, agent_id: str | None) -> bool:
        """Whether what this opener writes as that agent goes into the agent's sandbox."""
        return self.sandbox and agent_id is not None

    def sight(self, agent_id: str | None, today: int | None) -> Sight:
        """Returns the rule for which notes this opener gets in a read that names `agent_id`."""
        may_look = self.sandboxes is None or agent_id in self.sandboxes
        return Sight(today, agent_id if may_look else None, self.project, self.home_project, self.sees_deleted)


def check_guards(sandbox: object, pii: object) -> None:
    """Raises UsageError unless each is one of its choices, or None."""
    if not isinstance(sandbox, bool | None):
        raise UsageError(f"sandbox can be True or False, not {quoted(sandbox)}")
    if pii is not None and (not isinstance(pii, str) or pii not in PII_CHOICES):
        raise UsageError(f"pii can be {' or '.join(map(repr, PII_CHOICES))}, not {quoted(pii)}")
