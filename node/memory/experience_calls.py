"""The calls of `Memory` that deal in experience. Each loads its module, so that opening a store stays quick."""

from pathlib import Path

from mnemule.crdt.errors import UsageError, ValidationError, quoted
from mnemule.node import core, experience
from mnemule.node.base import arguments
from mnemule.node.core.circles import for_new_notes, for_note
from mnemule.node.core.node import Node
from mnemule.node.core.policy import AUTO_PROJECT
from mnemule.node.results.experience import Advice, Consolidated, Deleted, Learned, Project, Recorded, Route, Scratchpad
from mnemule.node.results.pages import Page
from mnemule.palace.source import Scope


def _user_scope(user_id: object, agent_id: object = None, run_id: object = None) -> Scope:
    if user_id is None:
        raise ValidationError("say whose experience: give a user_id")
    return arguments.scope_of(user_id, agent_id, run_id)


def _run_scope(user_id: object, agent_id: object, run_id: object) -> Scope:
    if run_id is None:
        raise ValidationError("a scratchpad belongs to a run: give a run_id")
    return _user_scope(user_id, agent_id, run_id)


def _flag(value: object, what: str) -> bool:
    """Returns the value if it is a bool, and refuses anything else: the text "false" would count as true."""
    if not isinstance(value, bool):
        raise UsageError(f"{what} must be True or False, not {quoted(value)}")
    return value


def resolved_project(node: Node, name: object) -> str | None:
    """Returns the project of this name, where "auto" is the working folder's. A detected name may be shortened."""
    project = arguments.scope_id(name, "the project")
    if project is None:
        return None
    if project == AUTO_PROJECT:
        return core.project_folders.project_of_folder(node, Path.cwd())
    return core.project_folders.project_named(node, project)


class ExperienceCalls:
    """Experience."""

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
        """Logs an episode, which is something that an agent met or did.

        Args:
            kind: "error", "tool_call", "diff", "action", "success", "observation", or a short name of your own.
            text: The output or the description, as it is.
            user_id, agent_id, run_id: The scope.
        Returns: How often it has occurred on all nodes, whether that is a `loop`, and for an error any known `fix`.
        Raises: ValidationError without a `user_id`.

        >>> [memory.record_event("error", f"locked (pid {pid})", user_id="ops")["loop"] for pid in (411, 9052)]
        [False, True]
        """
        return experience.episodes.record(for_new_notes(self._node), kind, text, _user_scope(user_id, agent_id, run_id))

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
        """Records one trial of an action in a situation.

        Args:
            situation, action: The trouble, such as an error's output, and what was tried.
            success: Whether it worked.
            outcome: What came of it. If that is itself a known situation, `advise` chains the two.
            user_id, agent_id, run_id: The scope.
        Returns: The counts of all such trials, and an `id` for `feedback`.
        Raises: ValidationError without a `user_id`.

        >>> memory.learn("the card is full", "delete old logs", user_id="ops")["successes"]
        1
        """
        lesson = experience.trials.checked(situation, action, outcome, _flag(success, "success"))
        return experience.trials.learn(for_new_notes(self._node), lesson, _user_scope(user_id, agent_id, run_id))

    def feedback(self, id: str, *, success: bool, agent_id: str | None = None) -> Learned:
        """Records one more trial of a known action, and returns the new counts.

        Args:
            id: An id from `learn` or `advise`.
            success: Whether it worked.
            agent_id: The agent that tried it.
        Raises: NotFoundError for an unknown id; UsageError for that of an ordinary note.

        >>> learned = memory.learn("the card is full", "delete old logs", user_id="ops")
        >>> memory.feedback(learned["id"], success=False)["failures"]
        1
        """
        return experience.trials.feedback(
            for_note(self._node, id), id, _flag(success, "success"), arguments.scope_id(agent_id, "agent_id")
        )

    def advise(
        self, situation: str, *, user_id: str | None = None, agent_id: str | None = None, limit: int = 5
    ) -> Page[Advice]:
        """Returns what the user's agents have tried in this situation or one like it, the likeliest to work first.

        Args:
            situation: The trouble, such as an error's output.
            user_id, agent_id: The user, and the agent whose sandbox is read too.
            limit: The most to return.
        Raises: ValidationError without a `user_id`.

        >>> _ = memory.learn("the card is full", "delete old logs", user_id="ops")
        >>> memory.advise("SD card full again", user_id="ops")[0]["action"]
        'delete old logs'
        """
        return experience.advice.advise(
            self._node, situation, _user_scope(user_id, agent_id), arguments.count(limit, "limit")
        )

    def scratchpad(
        self, *, user_id: str | None = None, agent_id: str | None = None, run_id: str | None = None
    ) -> Scratchpad:
        """Returns a run's goal, its hypothesis, and as many of its latest notes as fit in 4,000 tokens.

        Args:
            user_id, run_id: The user and the run.
            agent_id: Only this agent's entries.
        Raises: ValidationError without a `user_id` and a `run_id`.

        >>> memory.scratchpad(user_id="ops", run_id="leak")["notes"]
        []
        """
        return experience.scratchpad.read(self._node, _run_scope(user_id, agent_id, run_id))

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
        """Writes to a run's scratchpad, and returns it.

        Args:
            goal, hypothesis: Replace the earlier ones, with up to 900 tokens each. Empty text removes one.
            note: Is added, with up to 2,000 tokens.
            user_id, agent_id, run_id: As for `scratchpad`.
        Raises: UsageError if there is nothing to write, or too much.

        >>> memory.update_scratchpad(goal="Find the leak", user_id="ops", run_id="leak")["goal"]
        'Find the leak'
        """
        return experience.scratchpad.update(
            for_new_notes(self._node), _run_scope(user_id, agent_id, run_id), goal, hypothesis, note
        )

    def clear_scratchpad(
        self, *, user_id: str | None = None, agent_id: str | None = None, run_id: str | None = None
    ) -> Deleted:
        """Deletes the entries of a run's scratchpad, and returns their count.

        Args:
            user_id, agent_id, run_id: As for `scratchpad`.
        Raises: ValidationError without a `user_id` and a `run_id`.

        >>> _ = memory.update_scratchpad(note="Bay 2 is dry.", user_id="ops", run_id="leak")
        >>> memory.clear_scratchpad(user_id="ops", run_id="leak")
        {'deleted': 1}
        """
        return experience.scratchpad.clear(self._node, _run_scope(user_id, agent_id, run_id))

    def projects(self, *, user_id: str | None = None, agent_id: str | None = None) -> list[Project]:
        """Returns the projects in which a user has notes, by name. It reads all of that user's notes.

        Args:
            user_id, agent_id: The scope.
        Raises: ValidationError without a `user_id`.

        >>> _ = memory.in_project("winch").add("The brake slips.", user_id="ops")
        >>> [project["name"] for project in memory.projects(user_id="ops")]
        ['winch']
        """
        return experience.projects.listing(self._node, _user_scope(user_id, agent_id))

    def delete_project(self, name: str, *, user_id: str | None = None, erase: bool = False) -> Deleted:
        """Deletes a user's notes in a project, and returns their count.

        Args:
            name, user_id: The project and the user.
            erase: Removes their text for good, also that of deleted notes and of those still on their way here.
        Raises: ValidationError without a `user_id`; NotFoundError if the user has no such project.

        >>> _ = memory.in_project("winch").add("The brake slips.", user_id="ops")
        >>> memory.delete_project("winch", user_id="ops")
        {'deleted': 1}
        """
        return experience.projects.delete(
            self._node, resolved_project(self._node, name), _user_scope(user_id), _flag(erase, "erase")
        )

    def route(self, query: str, *, user_id: str | None = None, agent_id: str | None = None) -> list[Route]:
        """Returns the projects that a query may be about, the likeliest first. Their scores add up to 1.

        Args:
            query, user_id, agent_id: As for `search`.
        Raises: ValidationError without a `user_id`.

        >>> _ = memory.in_project("winch").add("The brake slips.", user_id="ops")
        >>> memory.route("Why does the brake slip?", user_id="ops")
        [{'project': 'winch', 'score': 1.0}]
        """
        return experience.projects.route(self._node, query, _user_scope(user_id, agent_id))

    def consolidate(self, *, user_id: str | None = None, fold: bool = True) -> Consolidated:
        """Distils new episodes into advice and facts, and returns what it changed.

        Args:
            user_id: Only this user's. Default: everyone's.
            fold: Also deletes all but the latest of notes that are exact duplicates.
        Raises: StorageError if the store can't be used.

        >>> _ = memory.record_event("observation", "Pump 3 is in bay 2.", user_id="ops")
        >>> memory.consolidate()["added"]
        1
        """
        return experience.consolidation.consolidate(
            self._node, arguments.scope_id(user_id, "user_id"), _flag(fold, "fold")
        )
