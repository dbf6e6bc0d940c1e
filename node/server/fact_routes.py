"""Routes for facts, context and where they came from."""

from typing import Annotated, TypedDict

from fastapi import APIRouter, Query, Response
from pydantic import Field

from mnemule.node.base.arguments import required_scope
from mnemule.node.facts.subjects import subjects
from mnemule.node.results import Audit, Dossier, Fact, Message, Moment
from mnemule.node.server.requests import (
    ERRORS,
    RESULTS_MAX_COUNT,
    Body,
    Reader,
    SandboxAgent,
    ScopeFields,
    Writer,
    gives,
    paged,
)

SUBJECTS_DEFAULT_COUNT = 200

router = APIRouter(tags=["Facts"], responses=ERRORS)


class AtSite(ScopeFields):
    site: str | None = Field(None, description="The site whose thing is meant.")


class ContextRequest(Body, ScopeFields):
    query: str = Field(examples=["Where is pump 3?"])
    filters: dict[str, object] | None = None
    max_tokens: int = Field(2500, ge=1)
    as_of: str | None = Field(None, description="Only what had been said by then.")
    reference_date: str | None = Field(None, description="What the query's relative dates count from.")


class Context(TypedDict):
    context: str


class FactQuery(AtSite):
    subject: str | None = None
    relation: str | None = None
    as_of: str | None = Field(None, description="What held at this time.")
    known_at: str | None = Field(None, description="Going only by what had been recorded by this time.")
    history: bool = Field(False, description="Include retired and planned facts.")


class Assertion(Body, AtSite):
    subject: str = Field(examples=["pump 3"])
    relation: str = Field(examples=["located_in"])
    value: str = Field(examples=["bay 2"])
    valid_from: str | None = None
    valid_to: str | None = None
    negated: bool = False
    single: bool | None = Field(None, description="Whether it retires other values. Null goes by the relation.")
    confidence: float = Field(1.0, ge=0, le=1)


class SubjectQuery(ScopeFields):
    limit: int = Field(SUBJECTS_DEFAULT_COUNT, ge=0, le=RESULTS_MAX_COUNT)


class EntityQuery(AtSite):
    entity: str


class TimelineQuery(AtSite):
    subject: str | None = None
    since: str | None = None
    until: str | None = None


@router.post("/context", **gives(Context))
def context(caller: Reader, asked: ContextRequest) -> Context:
    """Text for a prompt, within the budget: current facts, then notes."""
    return {"context": asked.memory(caller).context(**asked.scope(caller), **asked.options())}


@router.get("/facts", **gives(list[Fact]))
def list_facts(caller: Reader, asked: Annotated[FactQuery, Query()]) -> list[Fact]:
    """A scope's current facts, unless asked otherwise."""
    return asked.memory(caller).facts(**asked.scope(caller), **asked.options())


@router.post("/facts", **gives(Fact))
def assert_fact(caller: Writer, asked: Assertion) -> Fact:
    caller = caller.writing_as(asked.agent_id)
    return asked.memory(caller).assert_fact(**asked.scope(caller), **asked.options())


@router.delete("/facts/{fact_id}", **gives(Message))
def retract_fact(caller: Writer, fact_id: str, agent_id: SandboxAgent = None) -> Message:
    """Ends a fact from now on. Its note and its history stay."""
    caller = caller.writing_as(agent_id)
    return caller.memory.retract_fact(caller.own(fact_id), agent_id=agent_id)


@router.get("/subjects", **gives(list[str]))
def list_subjects(caller: Reader, asked: Annotated[SubjectQuery, Query()], response: Response) -> list[str]:
    """The names that a scope has facts about, with those that are most written about first."""
    scope = required_scope(**asked.scope(caller))
    with asked.memory(caller)._knowledge(scope.agent) as knowledge:
        return paged(response, subjects(knowledge, scope, asked.limit))


@router.get("/about", **gives(Dossier))
def about(caller: Reader, asked: Annotated[EntityQuery, Query()]) -> Dossier:
    """All that is known about one person, place or thing."""
    return asked.memory(caller).about(**asked.scope(caller), **asked.options())


@router.get("/timeline", **gives(list[Moment]))
def timeline(caller: Reader, asked: Annotated[TimelineQuery, Query()]) -> list[Moment]:
    """Events, and facts that began, ended or are planned, oldest first."""
    return asked.memory(caller).timeline(**asked.scope(caller), **asked.options())


@router.get("/audit/{item_id}", **gives(Audit))
def audit(caller: Reader, item_id: str, agent_id: SandboxAgent = None) -> Audit:
    """The words that a note or a fact rests on, and the signed change that carried them."""
    return caller.memory.audit(caller.own(item_id), agent_id=agent_id)
