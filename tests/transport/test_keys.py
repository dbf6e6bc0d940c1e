from random import Random

import pytest

from mnemule import UsageError
from mnemule.transport.keys import FleetKey


def test_a_key_with_any_one_wrong_character_is_refused():
    key = FleetKey.generate(Random(1).randbytes)
    text = key.text()
    assert FleetKey.parse(text) == key
    for place in range(len(text)):
        # These two differ in their first bit, which counts even in the last character.
        wrong = "q" if text[place] in "abcdefghijklmnop" else "a"
        with pytest.raises(UsageError, match="fleet key"):
            FleetKey.parse(text[:place] + wrong + text[place + 1 :])
