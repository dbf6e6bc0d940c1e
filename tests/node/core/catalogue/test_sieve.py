"""The catalogue never rules out a note that a filter admits, and for ordinary filters rules out all the others."""

import random

import pytest

from mnemule import Memory
from mnemule.node.base.filters import select
from mnemule.node.core import items
from mnemule.node.core.catalogue.sieve import Sieve

LONG = "A long remark. " * 20
PLAIN = [
    0,
    1,
    1.0,
    2.5,
    -3,
    2**53,
    2**53 + 1,
    True,
    False,
    None,
    "",
    "1",
    "north",
    "North",
    "#north",
    "Straße",
    'a"\nb',
]
TIMES = ["2026-03-01", "2026-03-01T12:00:00+02:00", "2026-03-01T10:00:00.000001", "2026-04-01"]
NAMES = ["site", "tags", "a", "a.b", "b", "version", "node", "data", "role", "project", "id", "metadata"]
OWN = ["user_id", "actor_id", "created_at", "updated_at", "memory", "hash", "expiration_date", "provenance.node"]
KEYS = [*NAMES, *OWN, "metadata.site", "metadata.tags", "metadata.a.b", "a[0]", "a[].b", "a[0].b", '"a.b"', "", "[0]"]


def some_value(draw, depth=2):
    shape = draw.random()
    if depth and shape < 0.2:
        return [some_value(draw, depth - 1) for _ in range(draw.randrange(3))]
    if depth and shape < 0.4:
        return {draw.choice("ab"): some_value(draw, depth - 1) for _ in range(draw.randrange(3))}
    return draw.choice([*PLAIN, *TIMES, LONG, LONG + "North"])


def some_filter(draw, seen, depth=2):
    if depth and draw.random() < 0.3:
        parts = [some_filter(draw, seen, depth - 1) for _ in range(draw.randrange(3))]
        return {draw.choice(["AND", "OR", "NOT"]): parts}
    key = draw.choice(KEYS)
    value = draw.choice(seen).get(key, "u") if draw.random() < 0.3 else some_value(draw, 1)
    condition = draw.choice(
        [
            "*",
            {draw.choice(["eq", "ne"]): value},
            {draw.choice(["in", "nin"]): [value, some_value(draw, 0)]},
            {
                draw.choice(["contains", "icontains"]): draw.choice(
                    ["", "orth", "NORTH", "ss", "\n", "n", '"', "remark"]
                )
            },
            {draw.choice(["gt", "gte", "lt", "lte"]): draw.choice([0, 1, 2**53, 10**400, True, *TIMES])},
            {"gte": 0, "lt": 2.5},
        ]
    )
    return {"metadata": {key: condition}} if draw.random() < 0.2 else {key: condition}


@pytest.fixture(scope="module")
def memory(tmp_path_factory):
    draw = random.Random(1)
    with Memory(tmp_path_factory.mktemp("sieve") / "a", name="north", encoder="hologram", durability="normal") as made:
        for number in range(80):
            metadata = {name: some_value(draw) for name in draw.sample(NAMES[:8], 3)}
            metadata["site"] = draw.choice(["north", "south"])
            added = made.add(f"Note {number}", user_id="u", infer=False, metadata=metadata, timestamp=TIMES[number % 4])
            if number % 5 == 0:
                made.update(added["results"][0]["id"], f"Changed {number}")
        yield made


def verdicts(memory, filters):
    """Returns the keys of the notes that surely match by the catalogue, that do match, and that may."""
    selection = select("u", None, None, filters)
    with memory._node.store.read() as views:
        ((sheet, _),) = memory._node.log.catalogue._all.notes(views)
        keys = sheet.columns.key
        shown = views.log.tables.remembered("items", lambda: [items.item(views.log, views.note_of(k)) for k in keys])
    maybe, surely = Sieve(sheet).verdict(selection.condition)
    return (
        set(keys[surely]),
        {key for key, item in zip(keys, shown, strict=True) if selection.admits(item)},
        set(keys[maybe]),
    )


def test_what_a_filter_admits_lies_between_the_sure_and_the_possible(memory):
    draw = random.Random(2)
    seen = memory.get_all(user_id="u")["results"]
    telling = 0
    for _ in range(1200):
        filters = some_filter(draw, seen)
        surely, admitted, maybe = verdicts(memory, filters)
        assert surely <= admitted <= maybe, filters
        telling += 0 < len(admitted) < len(seen)
    assert telling > 200


@pytest.mark.parametrize(
    "filters",
    [
        {"site": "nowhere"},
        {"site": {"nin": ["north", "south"]}},
        {"NOT": [{"site": "*"}]},
        {"unknown": "*"},
        {"b": [*PLAIN[2:], *TIMES[1:], "other"]},
        {"metadata": {"site": {"icontains": "NOR"}}},
        {"a.b": {"gt": 0}},
        {"b": {"lte": "2026-03-01"}},
        {"OR": [{"b": True}, {"a": None}]},
        {"created_at": {"gte": "2026-03-15"}},
        {"updated_at": {"lt": "2026-03-15"}},
        {"memory": "Note 7"},
        {"id": "no such id"},
        {"role": "assistant"},
        {"node": "south"},
    ],
)
def test_an_ordinary_filter_leaves_only_its_matches(memory, filters):
    _, admitted, maybe = verdicts(memory, filters)
    assert maybe == admitted
