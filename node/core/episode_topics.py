"""The topic under which an episode is filed, which holds its signature."""

from mnemule.crdt.edits import Origin

EVENT_TOPIC = "event:"


def signature_of(origin: Origin) -> str | None:
    """None for a note that is no episode."""
    return next((topic.removeprefix(EVENT_TOPIC) for topic in origin.topics[:1] if topic.startswith(EVENT_TOPIC)), None)
