"""How near texts are in meaning, by the store's model."""

from collections.abc import Sequence

from mnemule.node.core.node import Node
from mnemule.palace.kernels.arrays import Floats

TEXT_MAX_CHARS = 1000  # A model reads no further, and the texts are kept with their vectors.


def cosines(node: Node, texts: Sequence[str], others: Sequence[str]) -> Floats | None:
    """Returns a row for each text, with its nearness to each of the others. Returns None if the store has no model.

    Unrelated texts have about 0 and equal ones 1. Each text that was not seen lately runs the model, so pass few.
    """
    starts = [text[:TEXT_MAX_CHARS] for text in texts]
    other_starts = [text[:TEXT_MAX_CHARS] for text in others]
    return node.log.palace.cosines(starts, other_starts)
