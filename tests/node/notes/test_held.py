import pytest
from helpers import add, texts

from mnemule import RefusedError


def test_promotion_needs_the_confidence_that_is_asked_for(node):
    memory = node("a", sandbox=True)
    unsure = add(memory, "The gate may be open.", agent_id="scout", metadata={"confidence": 0.4})
    with pytest.raises(RefusedError, match="under the floor"):
        memory.promote(unsure)
    assert texts(memory) == []
    memory.promote(unsure, min_confidence=0.4)
    assert texts(memory) == ["The gate may be open."]
