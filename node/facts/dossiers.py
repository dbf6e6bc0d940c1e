"""All that is known of one person or thing."""

import difflib
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from mnemule.crdt.mentions import names_thing, things_in
from mnemule.crdt.names import meanings, name_key, numbered
from mnemule.crdt.notes import Note
from mnemule.crdt.registers import Belief
from mnemule.node.core import items
from mnemule.node.facts.aliases import aliases
from mnemule.node.facts.keyword_lookup import KeywordLookup
from mnemule.node.facts.knowledge import Knowledge, scope_holds
from mnemule.node.facts.listings import Wanted, as_wanted, beliefs_of, register_of, shown_if_wanted
from mnemule.node.results import Dependency, Dossier, Fact
from mnemule.node.results.pages import first_page
from mnemule.palace.kernels.arrays import Rows
from mnemule.trace.facts.sites import site_key, site_of_note

DEPENDENCY_RELATIONS = ("depends_on", "uses", "part_of", "reports_to")
DOSSIER_NOTES = 10
NEAR_NAMES_MAX = 5
NEAR_NAME_MIN_LIKENESS = 0.7
# Near names are also sought in so many of the newest notes that have the name's words.
NEAR_NAME_MAX_NOTES = 50


def dossier(knowledge: Knowledge, wanted: Wanted, entity: str) -> Dossier:
    lookup = KeywordLookup(knowledge.corpus(wanted.scope))
    names = aliases(knowledge, wanted.scope, lookup, entity)
    own = list(beliefs_of(knowledge, wanted, entity, None))
    as_value: list[Belief] = []
    derived: list[Fact] = []
    links: list[Fact] = []
    for owner in knowledge.owners(wanted.scope):
        standing = knowledge.of(owner).standing_with_value(entity, None, knowledge.as_of_ms)
        as_value += filter(knowledge.holds, as_wanted(wanted, standing))
        linked, concluded = knowledge.around(owner, entity, DEPENDENCY_RELATIONS)
        links += map(knowledge.show, as_wanted(wanted, linked))
        derived += shown_if_wanted(knowledge, wanted, concluded)
    links = [link for link in (*links, *derived) if link["relation"] in DEPENDENCY_RELATIONS]

    current = [knowledge.show(belief) for belief in own if knowledge.holds(belief)]
    current += [fact for fact in derived if name_key(fact["subject"]) in names]
    mentions = [*map(knowledge.show, as_value), *(fact for fact in derived if name_key(fact["value"]) in names)]
    notes = first_page(_notes_about(knowledge, lookup, wanted, names, [*own, *as_value]), DOSSIER_NOTES)
    found = Dossier(
        entity=entity,
        facts=sorted(current, key=register_of),
        mentions=sorted(mentions, key=register_of),
        history=sorted((knowledge.show(belief) for belief in own if not knowledge.holds(belief)), key=register_of),
        depends_on=_walk(names, [(link["subject"], link["value"], link) for link in links]),
        needed_by=_walk(names, [(link["value"], link["subject"], link) for link in links]),
        notes=[items.item_in_sight(knowledge.views, note, knowledge.sight) for note in notes],
        near_names=[] if notes or current or mentions else _near_names(knowledge, lookup, wanted, entity),
    )
    if notes.has_more:
        found["has_more"] = True
    return found


def _notes_about(
    knowledge: Knowledge, lookup: KeywordLookup, wanted: Wanted, names: list[str], beliefs: list[Belief]
) -> Iterator[Note]:
    """Yields the notes that name an entity, the newest first, and then the others that state its facts."""
    given = set()
    candidates = np.unique(np.concatenate([lookup.naming(name) for name in names]))
    for note in _notes_at(knowledge, wanted, lookup.newest_keys(candidates)):
        # The index has "pump 13 is in bay 3" under both words of "pump 3".
        if any(numbered(name) is None or names_thing(note.text, name) for name in names):
            given.add(note.id)
            yield note
    versions = sorted((version for belief in beliefs for version in belief.versions), key=lambda each: each.order)
    for version in reversed(versions):
        if version.note not in given and (stating := knowledge.views.sound_note(version.note)):
            given.add(stating.id)
            yield stating


def _notes_at(knowledge: Knowledge, wanted: Wanted, keys: Rows) -> Iterator[Note]:
    for key in keys:
        note = knowledge.seen_note(int(key))
        if note and scope_holds(wanted.scope, note.origin[:3]) and wanted.includes(site_of_note(note)):
            yield note


def _near_names(knowledge: Knowledge, lookup: KeywordLookup, wanted: Wanted, entity: str) -> list[str]:
    """Returns the known names that may have been meant, the likeliest first."""
    key = name_key(entity)
    parts = numbered(key)
    keys = lookup.newest_keys(lookup.naming(" ".join(parts.words) if parts else key))[:NEAR_NAME_MAX_NOTES]
    in_notes = {each.key: each.key for note in _notes_at(knowledge, wanted, keys) for each in things_in(note.text)}
    subjects = (subject for owner in knowledge.owners(wanted.scope) for subject in knowledge.of(owner).subjects())
    known = in_notes | {name_key(subject): subject for subject in subjects}
    known.pop(key, None)
    close = difflib.get_close_matches(key, known, 4 * NEAR_NAMES_MAX, NEAR_NAME_MIN_LIKENESS)
    likely = (name for name in dict.fromkeys((*meanings(key, known), *close)) if name in known)
    # The index of facts also has the subjects of notes that this reader may not see.
    seen = (name for name in likely if name in in_notes or any(beliefs_of(knowledge, wanted, known[name], None)))
    return [known[name] for name in first_page(seen, NEAR_NAMES_MAX)]


def _walk(names: list[str], links: list[tuple[str, str, Fact]]) -> list[Dependency]:
    """Returns all that the links lead to from an entity, the nearest first. A path stays within one site."""
    leading_from = defaultdict(list)
    for start, end, fact in links:
        leading_from[name_key(start)].append((end, fact))
    found = []
    frontier = [(name, "") for name in names]
    seen = set[tuple[str, str]]()
    depth = 0
    while frontier:
        steps = [
            (name_key(end), site or site_key(fact["site"]), end, fact)
            for start, site in frontier
            for end, fact in leading_from[start]
            if not site or site_key(fact["site"]) in ("", site)
        ]
        frontier = []
        depth += 1
        for key, site, end, fact in sorted(steps, key=lambda step: step[:2]):
            if key not in names and (key, site) not in seen:
                seen.add((key, site))
                frontier.append((key, site))
                found.append(Dependency(entity=end, depth=depth, fact=fact))
    return found
