"""What the routes share: who is calling, whose notes they mean, and how replies are described."""

import operator
from functools import cache, reduce
from types import UnionType
from typing import Annotated, Any, NotRequired, TypeVar, Union, get_args, get_origin, get_type_hints, is_typeddict

import typing_extensions
from fastapi import Depends, Query, Request, Response, Security
from fastapi.routing import APIRoute
from fastapi.security import APIKeyHeader, HTTPBearer
from pydantic import BaseModel, ConfigDict, Field, model_validator

from mnemule import Memory, UsageError
from mnemule.node.access.rights import Caller, Role, Scope
from mnemule.node.base.arguments import unknown_names
from mnemule.node.memory.mem0_config import IDLE_ARGUMENTS
from mnemule.node.results.pages import Page

T = TypeVar("T")

RESULTS_MAX_COUNT = 1000
OFFSET_MAX_COUNT = 1_000_000_000
NAMED_MAX_PARAMETERS = 10
HAS_MORE_HEADER = "X-Has-More"

# These two only describe the API. The guard has checked the key by the time a route runs.
_SCHEMES = (APIKeyHeader(name="X-API-Key", auto_error=False), HTTPBearer(auto_error=False))


def _needs(role: Role, whole_store: bool = False) -> Any:
    async def caller(
        request: Request, _: Annotated[object, Security(_SCHEMES[0])], __: Annotated[object, Security(_SCHEMES[1])]
    ) -> Caller:
        found: Caller = request.state.caller
        found.require(role, whole_store)
        # The framework would take the last one in silence, and act on a scope that may not be the one meant.
        if len(request.query_params.multi_items()) > len(request.query_params):
            raise UsageError("a query parameter is given more than once")
        await _refuse_what_is_not_read(request)
        return found

    return Depends(caller)


async def _refuse_what_is_not_read(request: Request) -> None:
    """Refuses parameters that the route doesn't take. Ignoring a misspelt `run_id` would delete every run."""
    route: APIRoute = request.scope["route"]
    known = _query_names(route)
    if unknown := sorted(request.query_params.keys() - {*known, *IDLE_ARGUMENTS}):
        raise UsageError(unknown_names(unknown[:NAMED_MAX_PARAMETERS], known, "query parameter"))
    if route.body_field is None and (await request.body()).strip() not in (b"", b"{}", b"null"):
        raise UsageError(f"{request.method} {route.path} takes no body")


def _query_names(route: APIRoute) -> set[str]:
    names: set[str] = set()
    for parameter in route.dependant.query_params:
        kind = parameter.field_info.annotation
        if isinstance(kind, type) and issubclass(kind, BaseModel):
            names.update(kind.model_fields)
        else:
            names.add(parameter.alias)
    return names


Reader = Annotated[Caller, _needs("read")]
Writer = Annotated[Caller, _needs("write")]
Admin = Annotated[Caller, _needs("admin")]
StoreReader = Annotated[Caller, _needs("read", whole_store=True)]
StoreAdmin = Annotated[Caller, _needs("admin", whole_store=True)]
SandboxAgent = Annotated[str | None, Query(description="The agent in whose sandbox it is, if it is in one.")]
Offset = Annotated[int, Field(ge=0, le=OFFSET_MAX_COUNT, description="How many to pass over, for the next page.")]
_IF_VERSION = "The `version` that was read. If it has changed since, nothing is done and the reply is a 409."
IfVersion = Annotated[str | None, Field(description=_IF_VERSION)]
IfVersionQuery = Annotated[str | None, Query(description=_IF_VERSION)]


class Body(BaseModel):
    """A request's body. An unknown field is refused, since ignoring it could widen the scope of the call."""

    model_config = ConfigDict(strict=True, extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _without_idle_fields(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        return {name: value for name, value in given.items() if name not in IDLE_ARGUMENTS}


class OpenBody(BaseModel):
    """A body whose unknown fields are ignored, so that a result can be sent back as it is. It has no scope."""

    model_config = ConfigDict(strict=True)


class AsSeen(Body):
    """The body of a change that can be made to depend on what its author saw."""

    if_version: IfVersion = None


class Period(BaseModel):
    since: str | None = Field(None, description="Only the notes that were said at this time or later.")
    until: str | None = Field(None, description="Only those said by this time. A date includes its whole day.")


class ScopeFields(BaseModel):
    user_id: str | None = None
    agent_id: str | None = None
    run_id: str | None = None
    project: str | None = None
    circle: str | None = Field(None, description="In a managed fleet, the only circle to read or write.")

    def memory(self, caller: Caller) -> Memory:
        return caller.in_circle(self.circle).in_project(self.project)

    def scope(self, caller: Caller) -> Scope:
        return caller.scope(self.user_id, self.agent_id, self.run_id)

    def options(self, *but: str) -> dict[str, Any]:
        """Returns the other fields, but those named, as arguments for a call. Null leaves one at its default."""
        fields = self.model_dump(exclude={*ScopeFields.model_fields, *but})
        return {name: value for name, value in fields.items() if value is not None}


class Problem(BaseModel):
    detail: str | list[dict[str, Any]]


ERRORS: dict[int | str, dict[str, Any]] = {
    status: {"model": Problem, "description": description}
    for status, description in {
        400: "A bad value",
        401: "No key, or one that is unknown or revoked",
        403: "The key's role or user, or the page's origin, rules this out",
        404: "No such id",
        409: "It has changed since `if_version` was read",
        413: "The body is too large",
        421: "The server doesn't go by that host name",
        422: "A malformed request",
        429: "Too many requests; see Retry-After",
        502: "The store can't be read or written",
    }.items()
}


def paged(response: Response, page: Page[T]) -> list[T]:
    """Returns the page as a reply. A bare list has no room to say that it stops short, so a header does."""
    if page.has_more:
        response.headers[HAS_MORE_HEADER] = "true"
    return page


def gives(result: Any) -> dict[str, Any]:
    """Returns the route options that describe its result and let `Memory`'s dicts go out unfiltered."""
    # With no model at all, FastAPI would walk the result in Python, which is fifteen times slower than pydantic.
    return {"response_model": Any, "responses": {200: {"model": _for_pydantic(result)}}}


@cache
def _for_pydantic(hint: Any) -> Any:
    """Returns the type with the TypedDicts of `typing_extensions`, which pydantic needs before Python 3.12."""
    origin, parts = get_origin(hint), get_args(hint)
    if is_typeddict(hint):
        fields = {name: _for_pydantic(field) for name, field in get_type_hints(hint, include_extras=True).items()}
        make: Any = typing_extensions.TypedDict
        return make(hint.__name__, fields)
    if origin in (Union, UnionType):
        return reduce(operator.or_, map(_for_pydantic, parts))
    if origin in (list, NotRequired):
        return origin[_for_pydantic(parts[0])]
    return hint
