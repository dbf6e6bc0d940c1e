"""The arguments that several tools share."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from mnemule.node.base.tags import split_tags

RESULTS_MAX_COUNT = 200


def _listed(given: object) -> object:
    """Returns a list that was sent as one string. Some clients do that, and models often do."""
    return split_tags(given) if isinstance(given, str) else given


Kind = Literal["fact", "preference", "decision", "task", "event", "procedure", "note"]
Importance = Annotated[int, Field(ge=1, le=5)]
Limit = Annotated[int, Field(ge=1, le=RESULTS_MAX_COUNT, description="At most this many.")]
Offset = Annotated[int, Field(ge=0, description="Skip this many. Give an earlier reply's `next_offset`.")]
Texts = Annotated[list[str] | None, BeforeValidator(_listed)]
NoteId = Annotated[str, Field(description="The note's id. Its first 8 characters are enough.")]
Time = Annotated[str | None, Field(description="A date (YYYY-MM-DD) or an ISO 8601 time.")]
