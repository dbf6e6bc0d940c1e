"""The client of Mem0's hosted service, answered by a store on this machine."""

import os
import sys
from collections.abc import Iterable, Mapping
from types import SimpleNamespace
from typing import Any, Self

from mnemule.crdt.errors import UsageError
from mnemule.node.base import arguments
from mnemule.node.base.arguments import SCOPE_FIELDS
from mnemule.node.base.filters import select
from mnemule.node.base.home import PathLike
from mnemule.node.core.lookup import not_found
from mnemule.node.memory.mem0_config import IDLE_ARGUMENTS, as_dict, warn
from mnemule.node.memory.memory import Memory
from mnemule.node.results import AddResult, Event, Item, Message

SEARCH_TOP_K = 10
PAGE_SIZE = 100
# These tell the service's LLM what to keep. Here every message is kept, so a caller who gives one is warned.
_STEERING = (
    *("custom_instructions", "agent_custom_instructions", "custom_categories", "structured_data_schema"),
    *("includes", "excludes", "immutable"),
)
_IDLE = (*IDLE_ARGUMENTS, "rerank", "filter_memories", "delete_linked", "source")
_SELECTING = (*SCOPE_FIELDS, "app_id", "filters", "metadata", "categories", "start_date", "end_date")
_ANY_SCOPE = {"OR": [{field: "*"} for field in SCOPE_FIELDS]}
_FEEDBACK = ("POSITIVE", "NEGATIVE", "VERY_NEGATIVE")

Given = dict[str, Any]


class MemoryClient:
    """Has the memory calls of Mem0's `MemoryClient`, in both its 1.x and its 2.x style. It connects to nothing.

    Each call takes its arguments as keywords, or as one of Mem0's options objects.
    """

    def __init__(
        self,
        api_key: str | None = None,
        host: str | None = None,
        org_id: str | None = None,
        project_id: str | None = None,
        client: object = None,
        *,
        path: PathLike | None = None,
    ) -> None:
        """Opens the store in `path`, or else the default one. A `project_id` narrows it to the project of that name.

        The other arguments say how to reach Mem0's service, and have no effect.
        """
        self.org_id = org_id
        self.project_id = project_id
        self.project = SimpleNamespace(update=self.update_project)
        self.memory = Memory(path, project=project_id)
        self._is_persons_store = path is None and project_id is None and not os.environ.get("MNEMULE_HOME")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Closes the store."""
        self.memory.close()

    def add(self, /, messages: Any, options: object = None, **keywords: Any) -> AddResult:
        """Stores messages as `Memory.add` does. The scope may also be given in `filters`."""
        passed_on = (*SCOPE_FIELDS, "metadata", "infer", "timestamp", "expiration_date")
        given = _given("add", options, keywords, (*passed_on, "app_id", "filters"))
        given = _given("add's filters", given.pop("filters", None), {}, (*SCOPE_FIELDS, "app_id")) | given
        if (app_id := given.pop("app_id", None)) is not None:
            given["metadata"] = as_dict(given.get("metadata", {}), "metadata") | {"app_id": app_id}
            if given.keys().isdisjoint(SCOPE_FIELDS):
                given["run_id"] = app_id  # A note needs a scope, and an app is none here.
        return self.memory.add(messages, **given)

    def search(self, /, query: str, options: object = None, **keywords: Any) -> dict[str, Any]:
        """Returns the best `top_k` notes for a query under `results`. `latest_only` leaves out superseded ones."""
        passed_on = ("top_k", "limit", "threshold", "show_expired", "reference_date")
        given = _given("search", options, keywords, (*_SELECTING, *passed_on, "fields", "latest_only"))
        limits: Given = {} if "top_k" in given or "limit" in given else {"top_k": SEARCH_TOP_K}
        found = self.memory.search(query, filters=_filters(given), **limits, **_only(given, passed_on))["results"]
        return {"results": _shown(found, given)}

    def get_all(self, /, options: object = None, **keywords: Any) -> dict[str, Any]:
        """Returns the notes of a scope with their `count`: all of them, or one `page` of `page_size`."""
        paging = ("page", "page_size", "top_k", "limit")
        given = _given("get_all", options, keywords, (*_SELECTING, *paging, "show_expired", "fields", "latest_only"))
        notes = _shown(self._all(_filters(given), given.get("show_expired", False)), given)
        page = arguments.count(given.get("page", 1), "page")
        if not page:
            raise UsageError("pages are counted from 1")
        sizes = [arguments.count(given[name], name) for name in paging[1:] if name in given]
        size = min(sizes, default=PAGE_SIZE if "page" in given else len(notes))
        return {
            "count": len(notes),
            "next": f"?page={page + 1}&page_size={size}" if size and page * size < len(notes) else None,
            "previous": f"?page={page - 1}&page_size={size}" if page > 1 else None,
            "results": notes[(page - 1) * size : page * size],
        }

    def get(self, memory_id: str) -> dict[str, Any]:
        """Returns a note. Raises NotFoundError for an unknown one, where `Memory.get` gives None."""
        note = self.memory.get(memory_id)
        if note is None:
            raise not_found(memory_id)
        return _shown([note], {})[0]

    def history(self, memory_id: str) -> list[Event]:
        """Returns a note's versions, oldest first."""
        return self.memory.history(memory_id)

    def update(self, /, memory_id: str, options: object = None, **keywords: Any) -> dict[str, Any]:
        """Changes a note's `text`, `metadata` or `expiration_date`, and returns the note with a `message`."""
        if isinstance(options, str):  # Mem0 1.x has the text in this place.
            options = {"text": options}
        given = _given("update", options, keywords, ("text", "data", "metadata", "expiration_date"))
        if "expiration_date" in keywords or hasattr(options, "expiration_date"):
            given.setdefault("expiration_date", None)
        updated = self.memory.update(memory_id, **given)
        return {**(self.memory.get(memory_id) or {"id": memory_id}), **updated}

    def batch_update(self, memories: Iterable[Mapping[str, Any]]) -> Message:
        """Changes several notes, each given as a dict with its `memory_id`. If one is unknown, none is changed."""
        changes = self._known(memories)
        for memory_id, change in changes:
            self.update(memory_id, change)
        return {"message": f"Successfully updated {len(changes)} memories"}

    def feedback(self, memory_id: str, feedback: str | None = None, feedback_reason: str | None = None) -> Message:
        """Keeps a verdict in a note's metadata. It doesn't weigh on the ranking."""
        verdict = str(feedback).upper() if feedback else None
        if verdict not in (None, *_FEEDBACK):
            raise UsageError(f"feedback must be one of {', '.join(_FEEDBACK)} or None")
        self.memory.update(memory_id, metadata={"feedback": verdict, "feedback_reason": feedback_reason})
        return {"message": "Feedback recorded"}

    def delete(self, memory_id: str, delete_linked: bool = False) -> Message:
        """Deletes a note."""
        return self.memory.delete(memory_id)

    def batch_delete(self, memories: Iterable[Mapping[str, Any]]) -> Message:
        """Deletes several notes, each given as a dict with its `memory_id`. If one is unknown, none is deleted."""
        note_ids = dict(self._known(memories))
        for memory_id in note_ids:
            self.memory.delete(memory_id)
        return {"message": f"Successfully deleted {len(note_ids)} memories"}

    def delete_all(self, /, options: object = None, **keywords: Any) -> Message:
        """Deletes the notes that `get_all` would give for the same scope and filters."""
        given = _given("delete_all", options, keywords, _SELECTING)
        if given.keys() <= set(SCOPE_FIELDS) and "*" not in given.values():
            return self.memory.delete_all(**given)
        for note in self._all(_filters(given), show_expired=True):
            self.memory.delete(note["id"])
        return {"message": "Memories deleted successfully!"}

    def users(self) -> dict[str, Any]:
        """Returns every user, agent, run and app that has notes, each with its `type` and `name`."""
        notes = _shown(self._all(_ANY_SCOPE, show_expired=True), {})
        found = {(field, str(note[field])) for note in notes for field in (*SCOPE_FIELDS, "app_id") if field in note}
        results = [{"type": field.removesuffix("_id"), "name": name} for field, name in sorted(found)]
        return {"count": len(results), "next": None, "previous": None, "results": results}

    def delete_users(
        self,
        user_id: str | None = None,
        agent_id: str | None = None,
        app_id: str | None = None,
        run_id: str | None = None,
    ) -> Message:
        """Deletes the notes of a user, an agent, an app or a run. With none named, it is `reset`."""
        if all(name is None for name in (user_id, agent_id, app_id, run_id)):
            return self.reset()
        self.delete_all(user_id=user_id, agent_id=agent_id, app_id=app_id, run_id=run_id)
        return {"message": "Entity deleted successfully."}

    def reset(self) -> Message:
        """Deletes every note, on all nodes. Raises UsageError in the person's own store, which other programs use."""
        if self._is_persons_store:
            raise UsageError(
                "this would delete all the notes in your default store, whoever wrote them; "
                "give this application a store of its own with MNEMULE_HOME"
            )
        for entity in self.users()["results"]:
            if entity["type"] != "app":
                self.memory.delete_all(**{f"{entity['type']}_id": entity["name"]})
        return {"message": "Client reset successful. All users and memories deleted."}

    def update_project(self, /, options: object = None, **keywords: Any) -> Message:
        """Warns that a project's settings have no effect, since they steer the service's LLM."""
        message = "A project's settings have no effect: mnemule keeps every message as it is."
        warn(message)
        return {"message": message}

    def _all(self, filters: Mapping[str, Any], show_expired: bool) -> list[Item]:
        return self.memory.get_all(filters=filters, limit=sys.maxsize, show_expired=show_expired)["results"]

    def _known(self, memories: Iterable[Mapping[str, Any]]) -> list[tuple[str, Given]]:
        """Returns the id and the other fields of each entry of a batch."""
        entries = [as_dict(entry, "an entry of the batch") for entry in memories]
        return [(self.get(entry.pop("memory_id", ""))["id"], entry) for entry in entries]


def _given(call: str, options: object, keywords: Given, known: tuple[str, ...]) -> Given:
    """Returns those of a call's arguments that have a value and an effect. Raises UsageError for an unknown one."""
    given = as_dict({} if options is None else options, f"the options of {call}") | as_dict(keywords, call)
    if unknown := [name for name in given if name not in (*known, *_STEERING, *_IDLE)]:
        raise UsageError(arguments.unknown_names(unknown, known, f"argument of {call}"))
    if steering := [name for name in _STEERING if given.get(name)]:
        warn(f"mnemule keeps every message as it is, so these arguments have no effect: {', '.join(steering)}.")
    return _only(given, known)


def _only(given: Given, names: Iterable[str]) -> Given:
    return {name: given[name] for name in names if name in given}


def _filters(given: Given) -> dict[str, Any]:
    """Returns all that a call selects its notes by as one filter."""
    parts = [given.get("filters", {}), _only(given, (*SCOPE_FIELDS, "app_id", "metadata"))]
    if given.get("categories"):
        parts.append({"tags": given["categories"]})
    dates = {"gte": given.get("start_date"), "lte": given.get("end_date")}
    parts += [{"created_at": {bound: date}} for bound, date in dates.items() if date]
    select(None, None, None, {"AND": parts}, needs_scope=False)  # So that what follows reads a sound filter.
    return {"AND": [*parts, _ANY_SCOPE] if _names_an_app({"AND": parts}) else parts}


def _names_an_app(filters: Mapping[str, Any]) -> bool:
    return filters.get("app_id") is not None or any(map(_names_an_app, filters.get("AND", ())))


def _shown(notes: list[Item], given: Given) -> list[dict[str, Any]]:
    """Returns notes with the service's own keys, narrowed by the call's `latest_only` and `fields`."""
    shown = []
    for note in notes:
        if given.get("latest_only") and (note.get("superseded") or note.get("replaced_by")):
            continue
        metadata = note["metadata"] or {}
        fields = {**note, **_only(metadata, ["app_id"])}
        if isinstance(tags := metadata.get("tags"), list):
            fields["categories"] = list(map(str, tags))
        shown.append(_only(fields, given["fields"]) if given.get("fields") else fields)
    return shown
