"""Frames that fit a clause and yet misread it, as the words after their value show."""

from mnemule.trace.extract.clauses import Sentence
from mnemule.trace.extract.frame_fit import Match
from mnemule.trace.extract.words import Word

STAY_MAX_DAYS = 62

_PREDICATES = frozenset({"<third>", "<status>", "<measure>", "<outcome>", "<chore_done>"})
_OTHERS = frozenset({"<link>", "him", "her", "them"})


def is_misread(sentence: Sentence, match: Match) -> bool:
    slot, value = match.values[-1]
    if slot.ends:
        return False
    rest = sentence.words[value.end : sentence.clause_at(max(value.end - 1, 0)).end]
    if slot.relation in ("owns", "has_pet"):
        # "I bought a guitar for my nephew", "I have a frog in my throat"
        return _leads_to(rest, ("for",), _OTHERS) or _leads_to(rest, ("in",), frozenset({"<body>"}))
    if slot.relation == "role":
        # "I'm a taxi driver for my kids"
        return _leads_to(rest, ("for", "to", "of"), frozenset({"<link>", "<abstract>"}))
    if slot.relation == "lives_in":
        return _is_for_a_while(sentence, match)
    if slot.relation == "works_at":
        return _is_a_visit(sentence, match, rest)
    if slot.relation == "located_in" and all("<verb>" not in word.tags for word in match.words):
        if _is_at_a_machine(sentence.words[value.start - 1 : value.end]):
            return True
        # In "gauge in bay 3 reads 2 bar", the place only says which gauge it is.
        return bool(rest) and (
            not _PREDICATES.isdisjoint(rest[0].tags) or _leads_to(rest, ("at",), frozenset({"<measure>", "<unit>"}))
        )
    if slot.relation == "setting" and value.text.endswith("%") and rest:
        # "The kitchen is 90% flour"
        return rest[0].key == "of" or (rest[0].content and "<known>" not in rest[0].tags and sentence.casual)
    return False


def _leads_to(words: list[Word], prepositions: tuple[str, ...], tags: frozenset[str]) -> bool:
    """Whether the words open with one of the prepositions, and a word with one of the tags soon follows."""
    return bool(words) and words[0].key in prepositions and any(not tags.isdisjoint(word.tags) for word in words[1:4])


def _is_at_a_machine(phrase: list[Word]) -> bool:
    """Whether a phrase is like "on pump 2". With no verb, what comes before it is seldom a thing kept there."""
    is_a_machine = any("<thing>" in word.tags for word in phrase) and all("<place>" not in word.tags for word in phrase)
    return is_a_machine and phrase[0].key in ("on", "at")


def _is_for_a_while(sentence: Sentence, match: Match) -> bool:
    """Whether the clause is like "we're renting a cottage in Cornwall for a week"."""
    clause = sentence.clause_at(match.start)
    if clause.when is None or clause.when.edge != "for" or clause.auxiliary != "present":
        return False
    return (clause.when.back.end - clause.when.back.start).days <= STAY_MAX_DAYS and any(
        "<ing>" in word.tags for word in match.words
    )


def _is_a_visit(sentence: Sentence, match: Match, rest: list[Word]) -> bool:
    """Whether the clause is like "I'm at Google this afternoon" or "I'm at Google for a meeting"."""
    if len(match.words) != 2 or "be" not in match.words[0].tags or len(match.values) > 1:
        return False
    when = sentence.clause_at(match.start).when
    return (when is not None and when.edge in ("on", "until")) or any(word.key == "for" for word in rest[:1])
