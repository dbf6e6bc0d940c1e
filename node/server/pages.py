"""A page of listed or found notes, with the marks that a page for people needs."""

from typing import NotRequired, TypedDict, cast

from mnemule.node.access.rights import Caller
from mnemule.node.base.times import from_ms
from mnemule.node.results import Item, Items
from mnemule.node.search.matching_words import matching_words


class FoundNote(Item):
    expired: NotRequired[bool]  # By this node's calendar, which is the one that hides it from a search.
    matches: NotRequired[list[tuple[int, int]]]  # The start and end of each matching word, in characters.


class Found(TypedDict):
    results: list[FoundNote]
    has_more: NotRequired[bool]


def page_of(caller: Caller, items: Items, offset: int, highlighted: str | None = None) -> Found:
    """Returns the items from `offset` on. With a query as `highlighted`, each says where it has that query's words."""
    today = from_ms(caller.memory._node.store.now_ms()).date().isoformat()
    notes = cast(list[FoundNote], items["results"][offset:])
    for note in notes:
        if note.get("expiration_date", today) < today:
            note["expired"] = True
        if highlighted is not None:
            note["matches"] = matching_words(highlighted, note["memory"])
    return Found(results=notes, has_more=True) if items.get("has_more") else Found(results=notes)
