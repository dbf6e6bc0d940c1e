"""The days that a question asks about."""

from datetime import UTC, datetime

import pytest

from mnemule.node.answers.language.periods import ALL_DAYS, asked_period
from mnemule.node.answers.language.texts import read_text
from mnemule.trace.extract.extractor import Extractor


def period_of(phrase):
    text = read_text(f"How often did pump 3 fail {phrase}?", is_question=True)
    return asked_period(text, datetime(2026, 12, 1, tzinfo=UTC), Extractor().time_phrases)[0]


@pytest.mark.parametrize(
    ("phrase", "period"),
    [
        ("in 2025", "from 2025-01-01 to 2025-12-31"),
        ("last year", "from 2025-01-01 to 2025-12-31"),
        ("over the past year", "from 2025-12-01 to 2026-12-01"),
        ("in the past six months", "from 2026-06-01 to 2026-12-01"),
        ("last month", "from 2026-11-01 to 2026-11-30"),
        ("since June", "since 2026-06-01"),
        ("since the start of June this year", "since 2026-06-01"),
        ("since the end of June", "since 2026-07-01"),
        ("from June onwards", "since 2026-06-01"),
        ("after June", "since 2026-07-01"),
        ("before June", "until 2026-05-31"),
        ("until June", "until 2026-06-30"),
        ("in February of last year", "from 2025-02-01 to 2025-02-28"),
        ("between March and May 2025", "from 2025-03-01 to 2025-05-31"),
        ("from November to February", "from 2025-11-01 to 2026-02-28"),
        ("from 2024 to 2025", "from 2024-01-01 to 2025-12-31"),
        ("in Q2 2025", "from 2025-04-01 to 2025-06-30"),
        ("in the first half of 2026", "from 2026-01-01 to 2026-06-30"),
        ("in 2026-03", "from 2026-03-01 to 2026-03-31"),
        ("on 18.04.2026", "on 2026-04-18"),
        ("yesterday", "on 2026-11-30"),
    ],
)
def test_a_period(phrase, period):
    assert str(period_of(phrase)) == period


@pytest.mark.parametrize("phrase", ["", "as May reported", "at 2000 rpm"])
def test_a_name_or_an_amount_is_no_period(phrase):
    assert period_of(phrase) == ALL_DAYS
