"""Routes that answer questions, count notes and report faults."""

from typing import NotRequired, TypedDict

from fastapi import APIRouter
from pydantic import Field

from mnemule.node.results.answers import Answer, FaultReport
from mnemule.node.server.requests import ERRORS, Body, Reader, ScopeFields, gives

router = APIRouter(tags=["Answers"], responses=ERRORS)


class AskRequest(Body, ScopeFields):
    question: str = Field(examples=["When was pump 3 last serviced?"])
    filters: dict[str, object] | None = None
    reference_date: str | None = Field(None, description="When it is asked, if not now.")
    time_zone: str | None = Field(None, description="The zone of the days.", examples=["Africa/Nairobi"])


class FaultsRequest(Body, ScopeFields):
    filters: dict[str, object] | None = None
    since: str | None = None
    until: str | None = None
    time_zone: str | None = Field(None, description="The zone of the months.", examples=["Africa/Nairobi"])


class CountRequest(FaultsRequest):
    query: str | None = Field(None, description="Count only the notes that have all these words.")
    by: str | None = Field(None, description="Count each month, node, user or value of a metadata key.")


class Counted(TypedDict):
    count: NotRequired[int]
    counts: NotRequired[dict[str, int]]  # In place of `count`, if the request has `by`.


@router.post("/ask", **gives(Answer))
def ask(caller: Reader, asked: AskRequest) -> Answer:
    """An answer with the notes that it rests on. It is null if the notes don't settle the question."""
    return asked.memory(caller).ask(**asked.scope(caller), **asked.options())


@router.post("/count", **gives(Counted))
def count(caller: Reader, asked: CountRequest) -> Counted:
    """How many notes there are, in all or by group."""
    result: int | dict[str, int] = asked.memory(caller).count(**asked.scope(caller), **asked.options())
    return Counted(count=result) if isinstance(result, int) else Counted(counts=result)


@router.post("/faults", **gives(FaultReport))
def faults(caller: Reader, asked: FaultsRequest) -> FaultReport:
    """The things that are down, and each site's failures by month."""
    return asked.memory(caller).faults(**asked.scope(caller), **asked.options())
