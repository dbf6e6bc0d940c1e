"""The calls of `Memory` that deal in experience. Each loads its module, so that opening a store stays quick."""

from pathlib import Path

from mnemule.crdt.errors import UsageError, ValidationError, quoted
from mnemule.node.base import arguments
from mnemule.node.core.node import Node
from mnemule.node.core.policy import AUTO_PROJECT
from mnemule.node.results.experience import Advice, Consolidated, Deleted, Learned, Project, Recorded, Route, Scratchpad
from mnemule.node.results.pages import Page
from mnemule.palace.source import Scope


def _scope(user_id: object, agent_id: object = None, run_id: object = None) -> Scope:
    if user_id is None:
        raise ValidationError("say whose experience: give a user_id")
    return arguments.scope_of(user_id, agent_id, run_id)


def _run_scope(user_id: object, agent_id: object, run_id: object) -> Scope:
    if run_id is None:
        raise ValidationError("a scratchpad belongs to a run: give a run_id")
    return _scope(user_id, agent_id, run_id)


def _flag(value: object, what: str) -> bool:
    """The text "false" would count as true."""
    if not isinstance(value, bool):
        raise UsageError(f"{what} must be True or False, not {quoted(value)}")
    return value


def resolved_project(node: Node, name: object) -> str | None:
    """Returns the project of this name, where "auto" is the working folder's."""
    project = arguments.scope_id(name, "the project")
    if project != AUTO_PROJECT:
        return project
    from mnemule.node.core.project_folders import project_of_folder

    return project_of_folder(node, Path.cwd())


class ExperienceCalls:
    _node: Node

    def record_event(
        self,
        kind: str,
        text: str,
        *,
        user_id: str | None = None,
        agent_id: str | None = None,
        run_id: str | None = None,
    ) -> Recorded:
        """Logs an `error`, `tool_call`, `diff`, `action`, `success` or `observation`, and says if it is a repeat."""
        from mnemule.node.experience import episodes

        return episodes.record(self._node, kind, text, _scope(user_id, agent_id, run_id))

    def learn(
        self,
        situation: str,
        action: str,
        *,
        success: bool = True,
        outcome: str | None = None,
        user_id: str | None = None,
        agent_id: str | None = None,
        run_id: str | None = None,
    ) -> Learned:
        """One trial of an action in a situation. An outcome that is itself a known situation makes a chain."""
        from mnemule.node.experience import trials

        lesson = trials.checked(situation, action, outcome, _flag(success, "success"))
        return trials.learn(self._node, lesson, _scope(user_id, agent_id, run_id))

    def feedback(self, id: str, *, success: bool, agent_id: str | None = None) -> Learned:
        """One more trial of what `learn` or `advise` gave."""
        from mnemule.node.experience import trials

        return trials.feedback(self._node, id, _flag(success, "success"), arguments.scope_id(agent_id, "agent_id"))

    def advise(
        self, situation: str, *, user_id: str | None = None, agent_id: str | None = None, limit: int = 5
    ) -> Page[Advice]:
        """What has been tried in this situation or one like it, by any agent on any node; the likeliest first."""
        from mnemule.node.experience import advice

        return advice.advise(self._node, situation, _scope(user_id, agent_id), arguments.count(limit, "limit"))

    def scratchpad(
        self, *, user_id: str | None = None, agent_id: str | None = None, run_id: str | None = None
    ) -> Scratchpad:
        """A run's goal, its hypothesis, and as many of its latest notes as fit in 4,000 tokens."""
        from mnemule.node.experience import scratchpad

        return scratchpad.read(self._node, _run_scope(user_id, agent_id, run_id))

    def update_scratchpad(
        self,
        *,
        goal: str | None = None,
        hypothesis: str | None = None,
        note: str | None = None,
        user_id: str | None = None,
        agent_id: str | None = None,
        run_id: str | None = None,
    ) -> Scratchpad:
        """Replaces the goal or the hypothesis, or adds a note. An empty goal or hypothesis removes it."""
        from mnemule.node.experience import scratchpad

        return scratchpad.update(self._node, _run_scope(user_id, agent_id, run_id), goal, hypothesis, note)

    def clear_scratchpad(
        self, *, user_id: str | None = None, agent_id: str | None = None, run_id: str | None = None
    ) -> Deleted:
        from mnemule.node.experience import scratchpad

        return scratchpad.clear(self._node, _run_scope(user_id, agent_id, run_id))

    def projects(self, *, user_id: str | None = None, agent_id: str | None = None) -> list[Project]:
        """Those in which the user has notes, by name. It reads them all."""
        from mnemule.node.experience import projects

        return projects.listing(self._node, _scope(user_id, agent_id))

    def delete_project(self, name: str, *, user_id: str | None = None, erase: bool = False) -> Deleted:
        """Deletes the user's notes in it. With `erase` their text goes for good, that of deleted ones too."""
        from mnemule.node.experience import projects

        return projects.delete(self._node, resolved_project(self._node, name), _scope(user_id), _flag(erase, "erase"))

    def route(self, query: str, *, user_id: str | None = None, agent_id: str | None = None) -> list[Route]:
        """The projects that a query may be about, the likeliest first. Their scores add up to 1."""
        from mnemule.node.experience import projects

        return projects.route(self._node, query, _scope(user_id, agent_id))

    def consolidate(self, *, user_id: str | None = None, fold: bool = True) -> Consolidated:
        """Distils new episodes into links and facts, and folds exact duplicates: one user's, or else everyone's."""
        from mnemule.node.experience import consolidation

        return consolidation.consolidate(self._node, arguments.scope_id(user_id, "user_id"), _flag(fold, "fold"))
