"""The encoding of a file of text, as `chardet` reads it."""

from typing import IO

# The detector keeps what it is given in memory. Any real text shows its encoding within this much.
_EVIDENCE_MAX_BYTES = 16 * 1024 * 1024
_PIECE_BYTES = 32


def encoding_of(file: IO[bytes]) -> str | None:
    """Returns the name of the codec that reads the file, or None if the file is not text."""
    from chardet import EncodingEra, UniversalDetector  # Slow to load, and most commands read no file.

    # With the code pages of DOS and old Macs among the candidates, short Western texts are misread.
    detector = UniversalDetector(encoding_era=EncodingEra.MODERN_WEB, max_bytes=_EVIDENCE_MAX_BYTES, compat_names=False)
    # Long stretches of ASCII are left out, since they would drown the few words that show a code page.
    # The piece after such a word is kept: it may hold the end of its last character.
    was_ascii = False
    while not detector.done and (piece := file.read(_PIECE_BYTES)):
        if not (was_ascii and piece.isascii()):
            detector.feed(piece)
        was_ascii = piece.isascii()
    return detector.close()["encoding"]
