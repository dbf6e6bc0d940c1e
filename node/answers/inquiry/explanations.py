"""Says in a sentence how a question was read."""

from mnemule.node.answers.inquiry.cues import Matter
from mnemule.node.answers.inquiry.inquiries import Inquiry
from mnemule.node.answers.language.periods import ALL_DAYS

LOOKUP = "Looked for one note that holds the answer."


def how_it_was_read(inquiry: Inquiry) -> str:
    """Returns a sentence such as "Looked for the last service of pump 3 at Ridge, since 2026-06-01."."""
    question, topic = inquiry.question, inquiry.topic
    things = " and ".join(thing.shown for thing in topic.things)
    words = " and ".join(f'"{noun.shown}"' for noun in topic.nouns)
    places = " or ".join(place.shown for place in topic.places)
    is_of_notes = question.matter in (Matter.OWN_WORDS, Matter.MENTION)
    parts = [
        _sought(inquiry),
        things and f"{'on' if is_of_notes else 'of'} {things}",
        words and f"{'among' if inquiry.is_open else 'with' if things or is_of_notes else 'of'} {words}",
        places and f"at {places}",
    ]
    period = "" if question.period == ALL_DAYS else f", {question.period}"
    return f"{' '.join(filter(None, parts))}{period}."


def _sought(inquiry: Inquiry) -> str:
    question = inquiry.question
    matter = question.matter.value
    if question.kind in ("count", "list"):
        state = f"things that are {'down' if question.asks_if_down else 'working'}"
        plural = {Matter.STATE: state, Matter.OWN_WORDS: "entries"}.get(question.matter, f"{matter}s")
        return f"{'Counted' if question.kind == 'count' else 'Listed'} the {plural}"
    if question.quantity:
        matter = f"{question.quantity} {matter}"
    order = {"first": "first", "last": "last"}.get(question.kind, "latest")
    return f"Looked for the {order} {matter}"
