import pytest

from mnemule.node.search.matching_words import SPANS_MAX_COUNT, matching_words


@pytest.mark.parametrize(
    ("query", "text", "words"),
    [
        ("Where is the leaking pump?", "The (pumps) leaked; the valve is fine.", ["pumps", "leaked"]),
        ("cafe nv88213", "“Café” has NV-88213.", ["Café", "NV-88213"]),
        ("battrey", "The battery is flat.", ["battery"]),
        ("heater", "The heater and its header.", ["heater"]),
        ("水泵", "三号水泵在仓库里面", ["水泵"]),
        ("dietary restrictions", "Is vegetarian.", []),
    ],
)
def test_the_words_of_a_hit(query, text, words):
    assert [text[start:end] for start, end in matching_words(query, text)] == words


def test_the_count_is_bounded():
    assert len(matching_words("pump", "pump " * 5000)) == SPANS_MAX_COUNT
