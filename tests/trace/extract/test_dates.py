from datetime import UTC, datetime

import pytest

from mnemule.trace.extract.extractor import Extractor
from mnemule.trace.extract.statements import Setting

SETTING = Setting("sam", "user", datetime(2026, 3, 12, 15, tzinfo=UTC))


@pytest.mark.parametrize("written", ["25/11/2024", "11/25/2024", "25.11.2024", "2024-11-25"])
def test_a_numeric_date_with_one_possible_reading_gets_it(written):
    (home,) = (s for s in Extractor().statements(f"I moved to Tartu on {written}.", SETTING) if s.relation != "event")
    assert (home.value, home.valid_from) == ("Tartu", datetime(2024, 11, 25, tzinfo=UTC))
