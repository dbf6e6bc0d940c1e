"""Texts that are analysed together get what each would get alone."""

import random

import pytest

from mnemule.palace.text import traits
from mnemule.palace.text.analysis import terms
from mnemule.palace.text.batch import Vocabulary, analyse

ODD_TEXTS = ["", "?", "of the", "C++ (C#), A+ and fetchInvoice.", "东京 é ß", "Pump NV-7, pump nv7", "the"]


def test_each_text_has_the_terms_that_it_has_alone():
    chance = random.Random(1)
    texts = ODD_TEXTS + ["".join(chance.choices("aIm the+#-_.,'\"?1B\nü", k=30)) for _ in range(300)]
    vocabulary = Vocabulary()
    found, _ = analyse(texts, vocabulary)
    words = list(vocabulary)
    together = [found.members[start : start + size] for start, size in zip(found.starts(), found.sizes, strict=True)]
    assert [[words[member] for member in members] for members in together] == list(map(terms, texts))


@pytest.mark.parametrize("place", range(3))
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("the pump leaks", 0),
        ("mine, yesterday;twice", traits.FIRST_PERSON | traits.TELLS_TIME | traits.TELLS_NUMBER),
        ("minefield someone", 0),
        ("é I'm in bay7", traits.FIRST_PERSON | traits.TELLS_NUMBER),
        ('ask "Ann" why? ', traits.TELLS_NAME | traits.ASKS | traits.ENDS_IN_QUESTION),
        ("why? because", traits.ASKS),
    ],
)
def test_traits_fall_on_their_own_text(text, expected, place):
    texts, wanted = ["plain words", ""], [0, 0]
    texts.insert(place, text)
    wanted.insert(place, expected)
    assert analyse(texts, Vocabulary())[1].tolist() == wanted
