"""The entries of one thing in which the matter of a question really happened."""

from mnemule.node.answers.events import Clause, Event
from mnemule.node.answers.histories import history_of
from mnemule.node.answers.matches import Match, places_of
from mnemule.node.answers.questions import Matter, Question
from mnemule.node.answers.readings import Reading, reading_of
from mnemule.node.answers.topics import Noun, Topic
from mnemule.node.answers.words import Word


def occurrences(question: Question, topic: Topic, matches: list[Match]) -> list[Match]:
    """Returns one match for each time that it happened within the question's period, the oldest first."""
    return [match for match in _ever(question, topic, matches) if question.period.holds(match.entry.day)]


def readings(question: Question, topic: Topic, matches: list[Match]) -> list[tuple[Match, Reading]]:
    """Returns each entry that gives a value for what the question asks, with that value."""

    def read(units: frozenset[str]) -> list[tuple[Match, Reading]]:
        found = ((match, reading_of(match, question.quantity, topic.nouns, units)) for match in matches)
        return [(match, reading) for match, reading in found if reading]

    found = read(frozenset())
    # A log has units of its own: after "yield 40 churns", "38 churns" is a yield too.
    own_units = frozenset(reading.unit for _, reading in found if reading.unit and not reading.quantities)
    return read(own_units) if own_units else found


def _ever(question: Question, topic: Topic, matches: list[Match]) -> list[Match]:
    match question.matter:
        case Matter.FAILURE:
            return [outage.start for outage in history_of(matches).outages]
        case Matter.REPAIR:
            return history_of(matches).repairs
        case Matter.SERVICE:
            # One service is often logged by two people.
            return list({match.entry.day: match for match in matches if Event.SERVICE in match.events}.values())
        case Matter.PART:
            return [match for match in matches if _replaces(match, question, topic)]
        case Matter.STATE:
            return [match for match in matches if Event.WORKING in match.events or Event.MENDED in match.events]
        case Matter.READING:
            return [match for match, _ in readings(question, topic, matches)]
        case Matter.MENTION:
            return matches
        case Matter.OWN_WORDS:
            return [match for match in matches if all(_affirms(match, noun) for noun in topic.nouns)]


def _affirms(match: Match, noun: Noun) -> bool:
    """Whether an entry says that it happened, and doesn't only plan, deny or ask about it."""
    found = [(clause, place) for clause in match.entry.clauses for place in places_of(clause, noun.head)]
    return not found or any(clause.is_real(place) for clause, place in found)


def _replaces(match: Match, question: Question, topic: Topic) -> bool:
    """Whether an entry says that the very part which the question names was replaced."""
    parts = [noun for noun in topic.nouns if not noun.is_owner and not noun.is_side] or topic.nouns
    earlier: list[Clause] = []
    for clause in match.clauses:
        if Event.PART in clause.events:
            objects = _objects(clause)
            if not parts or question.has("ask:parts"):
                if question.has("ask:parts") or question.wanted == "sentence" or not objects:
                    return True
            # In "Belt worn. Replaced.", the part is named before.
            elif any(_names_the_part(each, parts[-1]) for each in ([clause] if objects else [clause, *earlier])):
                return True
        earlier.append(clause)
    return False


def _objects(clause: Clause) -> list[Word]:
    """Returns the words of a clause that may name a part. Those after "by" name who did the work."""
    stop = next((place for place, word in enumerate(clause.words) if word.is_a("agent")), len(clause.words))
    words = (word for word in clause.words[:stop] if word.is_content)
    return [
        word
        for word in words
        if not (word.is_in_name or word.is_number or word.is_a("label", "side") or len(word.key) < 3)
    ]


def _names_the_part(clause: Clause, part: Noun) -> bool:
    """Whether a clause names the part itself: a "bucket tooth" is no bucket, and nor is "the tooth on the bucket"."""
    words = clause.words
    for place in places_of(clause, part.head):
        after = next((word for word in words[place + 1 :] if word.stem not in part.head and not word.is_in_name), None)
        is_modifier = after is not None and after.is_a("component") and after.stem not in part.head
        lead = [word for word in words[:place] if not word.is_content and word.key not in ("the", "a")][-1:]
        is_owner = (
            bool(lead)
            and lead[0].is_a("place")
            and any(word.is_a("component") for word in words[: words.index(lead[0])] if not word.is_in_name)
        )
        if not is_modifier and not is_owner:
            return True
    return False
