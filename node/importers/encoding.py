"""The encoding of a file of text, as `chardet` reads it."""

from typing import IO

# The detector keeps what it is given in memory. Any real text shows its encoding within this much.
_EVIDENCE_MAX_BYTES = 16 * 1024 * 1024
_PIECE_BYTES = 4096


def encoding_of(file: IO[bytes]) -> str | None:
    """Returns the name of the codec that reads the file, or None if the file is not text."""
    from chardet import EncodingEra, UniversalDetector  # Slow to load, and most commands read no file.

    # With DOS and mainframe code pages among the candidates, short Western texts are misread.
    eras = EncodingEra.MODERN_WEB | EncodingEra.LEGACY_ISO | EncodingEra.LEGACY_MAC
    detector = UniversalDetector(encoding_era=eras, max_bytes=_EVIDENCE_MAX_BYTES, compat_names=False)
    detector.feed(file.read(_PIECE_BYTES))
    while not detector.done and (piece := file.read(_PIECE_BYTES)):
        # More ASCII says nothing new, and would use up the room before the first accent of a long file.
        if not piece.isascii():
            detector.feed(piece)
    return detector.close()["encoding"]
