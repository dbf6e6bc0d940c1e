"""The encoding of a file of text, as `chardet` reads it."""

from typing import IO

# A few hundred words show an encoding. With more, one damaged byte anywhere would rule out UTF-8 for a whole file.
_EVIDENCE_MAX_BYTES = 2048
_PIECE_BYTES = 32
# What programs write today. With all the encodings that chardet knows, short Western texts are often misread.
_CANDIDATES = """
    ascii utf-8 utf-8-sig utf-16 utf-16-be utf-16-le utf-32 utf-32-be utf-32-le
    cp874 cp1250 cp1251 cp1252 cp1253 cp1254 cp1255 cp1256 cp1257 cp1258 koi8-r koi8-u
    big5hkscs gb18030 cp932 shift_jis_2004 euc_jis_2004 iso2022_jp_2 cp949 euc_kr
    cp850 cp866 mac-roman
"""


def encoding_of(file: IO[bytes]) -> str | None:
    """Returns the name of the codec that reads the file, or None if the file is not text."""
    from chardet import UniversalDetector  # Slow to load, and most commands read no file.

    detector = UniversalDetector(
        include_encodings=_CANDIDATES.split(), max_bytes=_EVIDENCE_MAX_BYTES, compat_names=False
    )
    # Long stretches of ASCII are left out, since they would drown the few words that show a code page.
    # The piece after such a word is kept: it may hold the end of its last character.
    was_ascii = False
    while piece := file.read(_PIECE_BYTES):
        if not (was_ascii and piece.isascii()):
            is_full = detector.done
            detector.feed(piece)  # One piece too many tells it that the last character may be cut short.
            if is_full:
                break
        was_ascii = piece.isascii()
    return detector.close()["encoding"]
