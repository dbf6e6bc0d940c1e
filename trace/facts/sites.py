"""Which facts are kept apart for each site. Every site has its own pump 3, but a person has one life."""

from collections import defaultdict
from collections.abc import Mapping

from mnemule.crdt.assertions import Assertion, fold
from mnemule.crdt.edits import SITE
from mnemule.crdt.notes import Note
from mnemule.crdt.people import is_about_a_person
from mnemule.crdt.registers import Version


def site_in(registers: Mapping[str, object]) -> str | None:
    """Returns the site in a note's metadata. A spreadsheet may give it as a number."""
    site = registers.get(SITE)
    return (str(site).strip() or None) if type(site) in (str, int) else None


def site_of_note(note: Note) -> str | None:
    return site_in(note.versions[SITE][0].edit.registers) if SITE in note.versions else None


def site_of(fact: Assertion, note: Note) -> str | None:
    """Returns the site for which a note's fact is kept, or None if it is about a person or the note has no site."""
    site = site_of_note(note)
    return None if site is None or is_about_a_person(fact, note.origin) else site


def with_sites_inferred(versions: list[Version]) -> list[Version]:
    """Returns one register's versions, where each that has no site takes the only one that it can mean.

    That is the only site in the register or, of several, the only one for which its own node wrote. So the notes
    from before a node was given its site still count there.
    """
    sites: dict[str, str] = {}
    of_branches = defaultdict[int, set[str]](set)
    for version in sorted((each for each in versions if each.site), key=lambda each: each.order):
        sites.setdefault(site_key(version.site), version.site or "")
        of_branches[version.place.branch].add(site_key(version.site))
    if not sites:
        return versions

    def inferred(version: Version) -> Version:
        fitting = sites.keys() if len(sites) == 1 else of_branches[version.place.branch]
        if version.site is not None or len(fitting) != 1 or is_about_a_person(version.says, version.origin):
            return version
        return version._replace(site=sites[min(fitting)])

    return list(map(inferred, versions))


def may_be_one_site(one: str | None, other: str | None) -> bool:
    return one is None or other is None or site_key(one) == site_key(other)


def site_key(site: str | None) -> str:
    """Returns the form in which sites are compared. The notes with no site share the empty one."""
    return fold(site or "")
