"""What one opener of a store asks for. It binds that opener alone, and its verdicts travel with the notes."""

from pathlib import Path
from typing import NamedTuple

from mnemule.crdt.errors import UsageError, quoted
from mnemule.crdt.sight import Sight
from mnemule.node.notes.arguments import scope_id

PII_CHOICES = ("keep", "redact", "block")
AUTO_PROJECT = "auto"


class Policy(NamedTuple):
    sandbox: bool = False
    pii: str = "keep"
    project: str | None = None

    def sight(self, agent_id: str | None, today: int | None) -> Sight:
        """Returns the rule for which notes this opener gets in a read that names `agent_id`."""
        return Sight(today, agent_id, self.project)


def checked_policy(sandbox: object, pii: object, project: object) -> Policy:
    if not isinstance(sandbox, bool):
        raise UsageError(f"sandbox can be True or False, not {quoted(sandbox)}")
    if not isinstance(pii, str) or pii not in PII_CHOICES:
        raise UsageError(f"pii can be {' or '.join(map(repr, PII_CHOICES))}, not {quoted(pii)}")
    return Policy(sandbox, pii, project_name(project))


def project_name(project: object) -> str | None:
    if project == AUTO_PROJECT:
        from mnemule.node.experience.detecting import detect_project  # Few openers need it.

        project = detect_project(Path.cwd())
    return scope_id(project, "the project")
