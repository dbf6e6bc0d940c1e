"""What a tool is: a class whose docstring is its description and whose fields are its arguments."""

import inspect
from abc import abstractmethod
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, ClassVar

from mcp import types
from pydantic import BaseModel, ConfigDict, Field, field_validator

from mnemule import Memory
from mnemule.node.access.rights import Caller, Role, Scope
from mnemule.node.base.arguments import DEFAULT_USER
from mnemule.node.detect import personal
from mnemule.node.results import Fact, Item

# A note may be megabytes, and all that a tool returns lands in the model's context.
NOTE_SHOWN_MAX_CHARS = 4000
_FACT_FIELDS = ("id", "subject", "relation", "value", "negated", "state", "valid_from", "valid_to")
_FACT_SOURCES = ("note_id", "rule", "project")

Answer = str | Mapping[str, Any]
NoteId = Annotated[str, Field(description="The note's id. Its first 8 characters are enough.")]
Time = Annotated[str | None, Field(description="A date (YYYY-MM-DD) or an ISO 8601 time.")]


class Tool(BaseModel):
    # A misspelt argument is an error that the model can mend, not a setting that silently has no effect.
    model_config = ConfigDict(extra="forbid")

    name: ClassVar[str]
    title: ClassVar[str]
    role: ClassVar[Role] = "read"
    whole_store: ClassVar[bool] = False
    destructive: ClassVar[bool] = False
    in_sandbox: ClassVar[bool] = True  # False if what it writes can't be kept from other readers.

    @field_validator("user_id", "run_id", "project", check_fields=False)
    @classmethod
    def _holds_no_secret(cls, name: str | None) -> str | None:
        """Refuses an id with a secret in it. It can't be redacted, since reads have to name it."""
        if name is not None and personal.kinds_in(name, secrets_only=True):
            raise ValueError("it holds a key or a password; choose a plain name")
        return name

    @abstractmethod
    def run(self, caller: Caller) -> Answer: ...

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
        None, description='Leave this out for the project at hand. Else a project, or "*" for all of them.'
    )

    def memory(self, caller: Caller) -> Memory:
        return caller.in_project(self.project)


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
        sandboxed=note.get("sandboxed"),
        metadata=note["metadata"],
        score=score and round(score, 3),
        superseded=note.get("superseded"),
    )


def brief_fact(fact: Fact) -> dict[str, Any]:
    return _filled(**{field: fact.get(field) for field in (*_FACT_FIELDS, *_FACT_SOURCES)})


def _filled(**fields: object) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value}
