"""What is derived from one entity's neighbourhood is what the rules give for it from all the facts."""

import random

import pytest
from work_support import ops_read

RELATIONS = ["located_in", "part_of", "depends_on", "manages", "reports_to", "partner", "uses"]


def triples(facts):
    return sorted((fact["subject"], fact["relation"], fact["value"]) for fact in facts)


@pytest.mark.parametrize("rule", [None, "beside(X, Y) :- located_in(X, P), located_in(Y, P), X != Y."])
def test_an_entitys_facts_are_those_that_the_full_listing_has_for_it(node, rule):
    memory, rng = node("a", durability="normal"), random.Random(3)
    names = [f"unit {number}" for number in range(14)]
    if rule:
        memory.add_rule(rule)
    for _ in range(36):
        subject, value = rng.sample(names, 2)
        memory.assert_fact(subject, rng.choice(RELATIONS), value, user_id="u")
    every = memory.facts(user_id="u")
    assert sum(fact["source"] == "derived" for fact in every) > 10
    for name in names:
        own, dossier = triples(fact for fact in every if fact["subject"] == name), memory.about(name, user_id="u")
        assert triples(memory.facts(user_id="u", subject=name)) == triples(dossier["facts"]) == own
        assert triples(dossier["mentions"]) == triples(fact for fact in every if fact["value"] == name)


def test_a_dossier_does_not_read_the_other_things_in_the_same_place(node):
    memory = node("a", durability="normal")
    memory.add([f"Pump {number} is in bay 2." for number in range(200)], user_id="u")
    memory.search("anything", user_id="u")
    with ops_read() as read:
        assert triples(memory.about("pump 70", user_id="u")["facts"]) == [("pump 70", "located_in", "bay 2")]
    assert len(read) < 50
