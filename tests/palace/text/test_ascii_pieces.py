"""The short pattern for ASCII text finds what the whole one does."""

import re

from hypothesis import given
from hypothesis import strategies as st

from mnemule.palace.text.analysis import _ASCII_PIECES, _PIECES


@given(st.text("ab12-_.,:/' ") | st.text(st.characters(codec="ascii")))
def test_both_patterns_find_the_same_pieces(text):
    assert re.findall(_ASCII_PIECES, text) == re.findall(_PIECES, text)
