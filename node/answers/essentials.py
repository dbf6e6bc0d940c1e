"""The notes that must never be missed, whatever a prompt is about: allergies, diets, and what has been pinned."""

import itertools
import re
from collections.abc import Iterator

from mnemule.crdt.assertions import Tense, fold
from mnemule.node.answers.log.entries import ENTRY_MAX_CHARS
from mnemule.node.answers.log.logbook import Logbook
from mnemule.node.base.filters import select
from mnemule.node.core import lookup
from mnemule.node.core.node import Node
from mnemule.node.facts.knowledge import Knowledge, in_scope
from mnemule.node.results import Item
from mnemule.node.search import hits
from mnemule.palace.segments.labels import PINNED_TERM
from mnemule.palace.text.analysis import terms

ALLERGY = "allergic_to"
DIET = "diet"
ALLERGIES_MAX_NOTES = 20
# The extractor misses some allergies, so so many of the notes that have a word for one are shown too.
UNREAD_ALLERGIES_MAX_NOTES = 5
SKIMMED_MAX_NOTES = 200
PINNED_MAX_NOTES = 200

ALLERGY_WORDS = (
    "allergy allergic anaphylaxis anaphylactic epipen coeliac celiac intolerant intolerance "
    "allergie allergien allergisch allergique alergia alérgico alérgica alerji alerjim alerjisi"
)
_ALLERGY_WORD = re.compile("allerg|alerg|alerj|anaphyl|epipen|co?eliac|intoleran")
_SENTENCE = re.compile(r"[^.!?\n]+[.!?]*")


def essential_notes(node: Node, user_id: str) -> list[Item]:
    """Returns a user's notes on allergies and diets, then the pinned ones. Equal texts come once."""
    selection = select(user_id, None, None, None)
    query = hits.query_of(node, "*", selection.scope)
    with node.store.read() as views:
        return essentials(Logbook(node, views, query, selection), Knowledge(node, views))


def essentials(logbook: Logbook, knowledge: Knowledge) -> list[Item]:
    """Returns the logbook's notes on allergies and diets, then the pinned ones, the newest first."""
    pinned = logbook.items(logbook.newest_first(logbook.rows_with_any([PINNED_TERM])))
    stated = list(itertools.islice(_stated_allergies(logbook, knowledge), ALLERGIES_MAX_NOTES))
    unread = itertools.islice(_unread_allergies(logbook, knowledge), UNREAD_ALLERGIES_MAX_NOTES)
    distinct: dict[str, Item] = {}
    for item in (*stated, *unread, *itertools.islice(pinned, PINNED_MAX_NOTES)):
        if "replaced_by" not in item:
            distinct.setdefault(fold(item["memory"]), item)
    return list(distinct.values())


def _stated_allergies(logbook: Logbook, knowledge: Knowledge) -> Iterator[Item]:
    """Yields the latest note of each allergy and diet that holds, the user's own before other people's."""
    scope = logbook.query.scope
    if not any(scope):
        return
    owner = knowledge.owner(scope)
    owners = knowledge.owners(scope) if scope.user is not None else [owner]
    beliefs = [belief for each in owners for name in (ALLERGY, DIET) for belief in knowledge.holding(each, None, name)]
    beliefs.sort(key=lambda belief: (belief.says.relation != ALLERGY, fold(belief.says.subject) != fold(owner.name)))
    for belief in (each for each in beliefs if knowledge.affirms(each) and in_scope(each, scope)):
        notes = (knowledge.views.sound_note(version.note) for version in reversed(belief.versions))
        yield from itertools.islice(filter(None, (note and logbook.admitted(note) for note in notes)), 1)


def _unread_allergies(logbook: Logbook, knowledge: Knowledge) -> Iterator[Item]:
    """Yields the user's notes that speak of an allergy, although no fact was read from them."""
    rows = logbook.newest_first(logbook.rows_with_any(terms(ALLERGY_WORDS)))
    for item in logbook.items(rows[:SKIMMED_MAX_NOTES]):
        text = item["memory"]
        if item["role"] != "user" or len(text) > ENTRY_MAX_CHARS:
            continue
        statements = (sentence for sentence in _SENTENCE.findall(fold(text)) if not sentence.endswith("?"))
        note = lookup.find(knowledge.views, item["id"], knowledge.sight)
        if note and any(map(_ALLERGY_WORD.search, statements)):
            stated = knowledge.of_note(note)
            is_read = any(
                version.says.relation in (ALLERGY, DIET) and version.says.tense == Tense.CURRENT
                for version, _ in stated
            )
            if not is_read:
                yield item
