"""Tags as people and programs spell them."""

import json
import re

_SEPARATOR = re.compile(r"[,;，、\n]")
# A page link, as Logseq and Obsidian write a tag of several words, or a word after a hash.
_MARKED = re.compile(r"#?\[\[[^\[\]]+\]\]|#[^\s#,;]+")


def split_tags(text: str) -> list[str]:
    """Returns the tags in one text: a JSON list, "pumps, urgent" or "#pumps #urgent". "Pump house" is one tag."""
    if text.lstrip().startswith('["'):
        try:
            return [bare_tag(str(tag)) for tag in json.loads(text)]
        except (ValueError, RecursionError):
            pass  # It may still be a list that was typed by hand.
    if re.fullmatch(r"\[[^\[\]]*\]", text.strip()):
        text = text.strip()[1:-1]
    tags: list[str] = []
    for part in _SEPARATOR.split(text):
        is_all_marked = not _MARKED.sub("", part).strip()
        tags += _MARKED.findall(part) if is_all_marked else [part.strip().strip("'\"")]
    return [tag for tag in map(bare_tag, tags) if tag]


def bare_tag(tag: str) -> str:
    """Returns a tag without the hash or the brackets that mark it as one. A number keeps its hash, as in "#12"."""
    tag = tag.strip()
    if tag.startswith("#") and not tag[1:].isdigit():
        tag = tag[1:] or tag
    return tag[2:-2].strip() if tag.startswith("[[") and tag.endswith("]]") else tag


def same_tag(one: str, other: str) -> bool:
    """Returns whether two spellings name one tag, as "#Urgent" and "urgent" do."""
    return bare_tag(one).casefold() == bare_tag(other).casefold()
