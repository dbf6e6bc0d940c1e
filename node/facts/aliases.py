"""The names that one thing goes by in a scope's notes, whether or not those notes state any fact."""

from functools import cache

from mnemule.crdt.mentions import names_thing
from mnemule.crdt.names import name_key
from mnemule.node.facts.keyword_lookup import KeywordLookup
from mnemule.node.facts.knowledge import Knowledge
from mnemule.palace.source import Scope
from mnemule.trace.facts.spellings import thing_named

# Of the notes that have a name's words, so many of the newest are read for the name itself.
SOUGHT_MAX_NOTES = 24


def aliases(knowledge: Knowledge, scope: Scope, lookup: KeywordLookup, entity: str) -> list[str]:
    """Returns the keys of an entity's names: its own, its full name and the short forms that fit nothing else."""
    of_owners = [knowledge.of(owner).things for owner in knowledge.owners(scope)]

    @cache
    def is_known(key: str) -> bool:
        keys = lookup.newest_keys(lookup.naming(key))[:SOUGHT_MAX_NOTES].tolist()
        is_named = any(names_thing(note.text, key) for note in map(knowledge.seen_note, keys) if note)
        return is_named or any(things.is_known(key) for things in of_owners)

    def differ(short_key: str, key: str) -> bool:
        return any(things.differ(short_key, key) for things in of_owners)

    thing = thing_named(entity, is_known, differ)
    return list(dict.fromkeys((name_key(entity), thing.key, *thing.short_keys)))
