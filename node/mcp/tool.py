"""What a tool is: a class whose docstring is its description and whose fields are its arguments."""

import inspect
from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar

from mcp import types
from pydantic import BaseModel, ConfigDict, Field, field_validator

from mnemule import Memory
from mnemule.node.access.rights import EVERY_PROJECT, Caller, Role, Scope
from mnemule.node.base.arguments import DEFAULT_USER
from mnemule.node.core.project_folders import project_named
from mnemule.node.detect import personal
from mnemule.node.detect.project_names import is_short_for
from mnemule.node.mcp.arguments import Offset
from mnemule.node.results import Fact, Item

# A note may be megabytes, and all that a tool returns lands in the model's context.
NOTE_SHOWN_MAX_CHARS = 4000
_FACT_FIELDS = ("id", "subject", "relation", "value", "negated", "state", "valid_from", "valid_to")
_FACT_SOURCES = ("note_id", "rule", "project", "circle")

Answer = str | Mapping[str, Any]


class Tool(BaseModel):
    # A misspelt argument is an error that the model can mend, not a setting that silently has no effect.
    model_config = ConfigDict(extra="forbid")

    name: ClassVar[str]
    title: ClassVar[str]
    role: ClassVar[Role] = "read"
    whole_store: ClassVar[bool] = False
    destructive: ClassVar[bool] = False
    in_sandbox: ClassVar[bool] = True  # False if what it writes can't be kept from other readers.
    is_indivisible: ClassVar[bool] = False  # True if a part of its answer is of no use.
    how_to_get_more: ClassVar[str] = "Narrow the call to see the rest. `history` gives the whole text of one note."

    @field_validator("user_id", "run_id", "project", check_fields=False)
    @classmethod
    def _holds_no_secret(cls, name: str | None) -> str | None:
        """Refuses an id with a secret in it. It can't be redacted, since reads have to name it."""
        if name is not None and personal.kinds_in(name, secrets_only=True):
            raise ValueError("it holds a key or a password; choose a plain name")
        return name

    @abstractmethod
    def run(self, caller: Caller) -> Answer: ...

    def page(self, answer: Mapping[str, Any], count: int) -> Mapping[str, Any]:
        """Returns an answer that is too large for one reply with at most `count` entries in each of its lists."""
        return {key: value[:count] if isinstance(value, list) else value for key, value in answer.items()}

    @classmethod
    def is_open_to(cls, caller: Caller) -> bool:
        return caller.may(cls.role, cls.whole_store) and (cls.in_sandbox or not caller.sandboxed)

    @classmethod
    def definition(cls) -> types.Tool:
        schema = cls.model_json_schema()
        return types.Tool(
            name=cls.name,
            title=cls.title,
            description=" ".join(inspect.cleandoc(cls.__doc__ or "").split()),
            input_schema={
                "type": "object",
                "properties": {name: _plain(field) for name, field in schema["properties"].items()},
                "required": schema.get("required", []),
                "additionalProperties": False,
            },
            annotations=types.ToolAnnotations(
                title=cls.title,
                read_only_hint=cls.role == "read",
                destructive_hint=cls.destructive,
                idempotent_hint=cls.role == "read" or cls.destructive,
                open_world_hint=False,
            ),
        )


def _plain(field: dict[str, Any]) -> dict[str, Any]:
    """Returns an argument's schema with its type alone, since some clients can't read "this or null"."""
    merged = field.get("anyOf", [{}])[0] | field
    return {key: value for key, value in merged.items() if key not in ("anyOf", "title") and value is not None}


class PagedTool(Tool):
    """A tool whose `results` can be read a page at a time."""

    how_to_get_more = "While there is a `next_offset`, call again with that as `offset`. `history` has a note in full."

    offset: Offset = 0

    def paged(self, results: Sequence[Any], limit: int) -> dict[str, Any]:
        """Returns the page of all the results that this call asks for."""
        end = self.offset + limit
        more = {"has_more": True, "next_offset": end} if len(results) > end else {}
        return {"results": list(results[self.offset : end]), **more}

    def page(self, answer: Mapping[str, Any], count: int) -> Mapping[str, Any]:
        if count >= len(answer["results"]):
            return answer
        return {**answer, "results": answer["results"][:count], "next_offset": self.offset + count}


class UserTool(Tool):
    user_id: str | None = Field(None, description="Leave this out, unless you were told to use a certain user id.")

    def scope(self, caller: Caller) -> Scope:
        """Returns the scope of all the user's notes."""
        return caller.scope(caller.tied_to or DEFAULT_USER if self.user_id is None else self.user_id)

    def own_scope(self, caller: Caller, run_id: str | None = None) -> Scope:
        """Returns the scope in which the caller writes."""
        return caller.scope(self.scope(caller)["user_id"], caller.agent, run_id)


class ProjectTool(UserTool):
    project: str | None = Field(
        None, description='Leave this out for the project at hand. Else a name, whole or short, or "*" for all.'
    )

    def memory(self, caller: Caller) -> Memory:
        if self.project is None or self.project == EVERY_PROJECT:
            return caller.in_project(self.project)
        # The project at hand may have no notes yet, by which its short name could be looked up.
        at_hand = caller.home_project or caller.memory._node.policy.project
        if at_hand and is_short_for(self.project.strip(), at_hand):
            return caller.in_project(at_hand)
        return caller.in_project(project_named(caller.memory._node, self.project, self.scope(caller)["user_id"]))


def with_verdict(answer: Mapping[str, Any], reason: str | None) -> dict[str, Any]:
    """Adds to the answer that the note was quarantined, if it was, or the model would go looking for it."""
    if not reason:
        return dict(answer)
    notice = f"Quarantined: {reason}. It is stored, but hidden until a person releases it. Tell the user."
    return {**answer, "quarantined": notice}


def listed(results: Iterable[Any], has_more: bool) -> dict[str, Any]:
    """Returns a listing, which says so if it stops short."""
    return {"results": list(results), **_filled(has_more=has_more)}


def brief_note(note: Item) -> dict[str, Any]:
    """Returns a note as a model sees it: cut to length, and without the hashes, which `history` has."""
    text, score = note["memory"], note.get("score")
    return _filled(
        id=note["id"],
        memory=text[:NOTE_SHOWN_MAX_CHARS],
        characters_cut=max(len(text) - NOTE_SHOWN_MAX_CHARS, 0),
        created_at=note["created_at"],
        said_by=note.get("actor_id", note["role"]),
        node=note["provenance"]["node"],
        project=note.get("project"),
        circle=note.get("circle"),
        sandboxed=note.get("sandboxed"),
        metadata=note["metadata"],
        score=score and round(score, 3),
        superseded=note.get("superseded") or "replaced_by" in note,
        replaced_by=note.get("replaced_by"),
    )


def brief_fact(fact: Fact) -> dict[str, Any]:
    return _filled(**{field: fact.get(field) for field in (*_FACT_FIELDS, *_FACT_SOURCES)})


def _filled(**fields: object) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value}
