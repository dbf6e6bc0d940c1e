"""Taking inline images and other packed data out of a text, and leaving the words that describe them."""

import html
import re

# No word is this long, and no key that someone keeps in a note on purpose.
RUN_MIN_CHARS = 1000
BLOCK_MIN_CHARS = 160  # Where it is all that a block holds, much less shows that it is data.
_BASE64 = "[A-Za-z0-9+/=_-]"
# The data may be wrapped. A short line is only taken for its end if something closes the link right after it.
_DATA_URI = (
    r"data:[\w.+-]{1,40}/[\w.+-]{1,100}(?:;[\w=.+-]{1,60}){0,4}"
    rf"(?:(?<=;base64),{_BASE64}*+(?:\r?\n{_BASE64}{{60,}}+)*+(?:\r?\n{_BASE64}++(?=[)>\"']))?|,[^\s)>\"]*+)"
)
_INLINE_IMAGE = re.compile(rf"""!?\[(?P<words>[^\[\]]{{0,1000}})\]\(\s*<?{_DATA_URI}>?(?:\s+"[^"\n]{{0,300}}")?\s*\)""")
_IMAGE_TAG = re.compile(rf"""<img\b(?P<before>[^<>]{{0,1000}}?){_DATA_URI}(?P<after>[^<>]{{0,1000}})>""", re.IGNORECASE)
_ALT = re.compile(r"""\balt=(?:"([^"]*)"|'([^']*)')""", re.IGNORECASE)
_BARE_DATA = re.compile(rf"(?:^\[[^\[\]\n]{{1,100}}\]: *)?<?{_DATA_URI}>?", re.MULTILINE)
_RUN = re.compile(rf"(?<!{_BASE64}){_BASE64}{{{RUN_MIN_CHARS},}}+")
_BLOCK = re.compile(rf"(?:{_BASE64}{{40,}}+\s*+)++{_BASE64}*+")
# What programs call an image that nobody has described.
_NO_DESCRIPTION = re.compile(r"(?:pasted )?(?:image|img|picture|alt text|untitled)?[ _\d-]*(?:\.\w{3,4})?", re.I)


def without_packed_data(text: str) -> str:
    if "data:" in text:
        text = _INLINE_IMAGE.sub(lambda image: description(image["words"]), text)
        text = _IMAGE_TAG.sub(_described_in_tag, text)
        text = _BARE_DATA.sub("", text)
    if len(text) >= RUN_MIN_CHARS:
        text = _RUN.sub(lambda run: "" if _is_packed(run[0]) else run[0], text)
    return text


def is_packed_block(text: str) -> bool:
    """Returns whether a whole paragraph or code block is packed data, which may be wrapped."""
    return len(text) >= BLOCK_MIN_CHARS and bool(_BLOCK.fullmatch(text.strip())) and _is_packed(text)


def description(alt: str) -> str:
    """Returns an image's description, or nothing if it is one that a program made up."""
    return "" if _NO_DESCRIPTION.fullmatch(alt.strip()) else alt


def _described_in_tag(tag: re.Match[str]) -> str:
    alt = _ALT.search(tag["before"] + tag["after"])
    return description(html.unescape(alt[1] or alt[2] or "")) if alt else ""


def _is_packed(run: str) -> bool:
    """Returns whether a run mixes its characters as base64 does. A gene's sequence or a long number doesn't."""
    return all(re.search(kind, run) for kind in ("[a-z]", "[A-Z]", "[0-9]"))
