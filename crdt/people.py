"""Which facts are about a person, who has one life, and not about a thing, which each site has its own of."""

from mnemule.crdt.assertions import Assertion, fold
from mnemule.crdt.edits import Origin

# Fixed here, and not left to the language packs, so that every node divides the facts alike.
_OF_PEOPLE = frozenset(
    (
        *("name", "age", "role", "works_at", "reports_to", "studies_at", "lives_in", "from", "partner", "diet"),
        *("likes", "dislikes", "owns", "has_pet", "allergic_to", "speaks", "member_of", "studies", "plays", "manages"),
        *("has_sister", "has_brother", "has_sibling", "has_mother", "has_father", "has_son", "has_daughter"),
        *("has_child", "has_grandparent", "has_relative", "has_friend", "has_colleague", "has_neighbour"),
        *("has_housemate", "has_doctor", "has_mentor", "has_landlord", "has_ex_partner", "knows"),
    )
)


def is_about_a_person(fact: Assertion, origin: Origin) -> bool:
    subject = fold(fact.subject)
    speakers = (origin.actor_id, origin.role, origin.user_id, origin.agent_id, origin.run_id)
    if "'s " in subject or subject in map(fold, filter(None, speakers)):
        return True
    # "Cow 12 is 4 years old" is about that site's cow.
    is_numbered = any(map(str.isdigit, subject))
    return not is_numbered and (fact.relation in _OF_PEOPLE or fact.relation.startswith("favourite_"))
