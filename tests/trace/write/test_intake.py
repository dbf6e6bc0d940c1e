from core_support import Pen, store_of
from helpers import texts


def test_a_relay_cannot_erase_a_note_by_withholding_its_body(node):
    memory, pen = node("a"), Pen("ridge")
    added = pen.add("The gate is open.")
    assert store_of(memory).accept([pen.run(added.bare())]) == 0
    assert store_of(memory).accept([pen.run(added)]) == 1
    assert texts(memory) == ["The gate is open."]
