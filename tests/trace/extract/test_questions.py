"""What queries ask."""

from datetime import UTC, datetime

import pytest

from mnemule.trace.extract.extractor import Extractor
from mnemule.trace.extract.statements import Question

NOW = datetime(2026, 9, 15, tzinfo=UTC)


def day(year: int, month: int) -> datetime:
    return datetime(year, month, 1, tzinfo=UTC)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Where does Alice work?", Question(("Alice",), ("works_at",))),
        ("Who is Alice's employer?", Question(("Alice",), ("works_at",))),
        ("Who works at Bexmoor?", Question((), ("works_at",))),
        ("Where am I from?", Question(("sam",), ("from",))),
        ("Where is pump 3?", Question(("pump 3",), ("located_in",))),
        ("how many pets do I have", Question(("sam",), ("has_pet",), "count")),
        ("how has my role changed", Question(("sam",), ("role",), "changes")),
        ("when did I move to Porto?", Question(("sam",), ("lives_in",), "when")),
        ("where did I work before Bexmoor", Question(("sam",), ("works_at",), "before", "Bexmoor")),
        (
            "where did I work in March 2025?",
            Question(("sam",), ("works_at",), "past", None, day(2025, 3), day(2025, 4)),
        ),
        (
            "what was the oil interval of generator 2 before June",
            Question(("generator 2",), ("oil_interval",), "before", until=day(2026, 6)),
        ),
        (
            "where does my sister's boss live",
            Question(("sam", "sam's sister's boss"), ("has_sister", "reports_to", "lives_in")),
        ),
        ("When do I call home?", Question(("sam",), (), "when")),
        ("Wo wohnt Lena?", Question(("Lena",), ("lives_in",))),
        ("¿Dónde trabaja Ana?", Question(("Ana",), ("works_at",))),
        ("Où est la pompe 3 ?", Question(("pompe 3",), ("located_in",))),
        ("Nerede çalışıyorum?", Question(("sam",), ("works_at",))),
        ("", Question()),
    ],
)
def test_a_query_asks(text, expected):
    assert Extractor().read_query(text, "sam", NOW)[0] == expected
