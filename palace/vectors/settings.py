"""What a store has chosen for its index."""

from typing import NamedTuple

from mnemule.palace.vectors.space import Encoder

HOLOGRAM = "hologram"
DEFAULT_CODEC = "rabitq"


class Settings(NamedTuple):
    encoder: Encoder | None = None  # Besides the hologram, which is always there.
    codec: str = DEFAULT_CODEC
    redundancy: bool = False
