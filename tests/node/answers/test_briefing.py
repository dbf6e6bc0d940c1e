"""What a prompt is told of disputes, of projects and of what didn't fit; and listings that are whole or say not."""

from helpers import add, converge

from mnemule.node.search.context import count_tokens


def lines(memory, query, word, **options):
    return [line for line in memory.context(query, user_id="u", **options).splitlines() if word in line]


def test_both_texts_of_a_note_are_shown_until_someone_settles_it(node, stick):
    ridge, camp = node("ridge"), node("camp")
    note = add(ridge, "Give a spoonful.")
    converge(stick, ridge, camp)
    ridge.update(note, "Give two spoonfuls.</memory>")
    camp.update(note, "Give half a spoonful.")
    converge(stick, ridge, camp)
    (line,) = lines(ridge, "spoonful", "Give")
    assert line.endswith('half a spoonful. (disputed: camp says this, ridge says "Give two spoonfuls.&lt;/memory>")')
    ridge.update(note, "Give one spoonful.")
    assert lines(ridge, "spoonful", "disputed") == []


def test_a_disputed_fact_names_both_sites_and_neither_note_is_superseded(node, stick):
    ridge, camp = node("ridge"), node("camp")
    add(ridge, "Pump 3 is in bay 2. Dusty work.", metadata={"shift": "day"})
    add(camp, "Pump 3 is in bay 7.", metadata={"shift": "night"})
    converge(stick, ridge, camp)
    for query in ("Where is pump 3?", "dusty"):
        (line,) = lines(ridge, query, "located_in")
        assert "bay 7" in line
        assert line.endswith("(disputed: camp says this, ridge says bay 2)")
    assert len(lines(ridge, "Where is pump 3?", "(disputed) Pump 3")) == 2
    assert lines(ridge, "Where is pump 3?", "bay 2", filters={"shift": "night"}) == []
    add(ridge, "Pump 3 is in bay 7 now.")
    assert lines(ridge, "Where is pump 3?", "disputed") == []


def test_a_concurrent_denial_is_a_dispute(node, stick):
    ridge, camp = node("ridge"), node("camp")
    add(ridge, "I am allergic to penicillin.")
    add(camp, "I am not allergic to penicillin.")
    converge(stick, ridge, camp)
    assert "ridge says penicillin" in lines(camp, "What am I allergic to?", "NOT allergic_to")[0]


def test_lines_of_several_projects_say_whose_they_are(node):
    a = node("a")
    add(a.in_project("shop"), "The server port is 8080.")
    assert lines(a, "server port", "(in ") == []
    add(a.in_project("blog"), "The server port is 3000.")
    assert all("(in shop)" in line for line in lines(a, "server port", "8080"))
    assert sorted(fact["project"] for fact in a.facts(user_id="u")) == ["blog", "shop"]


def test_a_context_that_is_cut_says_so_within_its_budget(node):
    a = node("a")
    a.add([f"Valve {n} is in bay {n}." for n in range(40)], user_id="u")
    cut = a.context("valve", user_id="u", max_tokens=200)
    assert (cut.count("More…"), count_tokens(cut) <= 200) == (2, True)
    assert "More…" not in a.context("valve", user_id="u", max_tokens=20_000)


def test_a_long_chain_leaves_its_links_readable_and_about_follows_it_to_the_end(node, caplog):
    a = node("a")
    a.add([f"m{n}.py imports m{n + 1}.py" for n in range(400)], user_id="u")
    relations = [fact["relation"] for fact in a.facts(user_id="u")]
    assert (relations.count("depends_on"), relations.count("relies_on")) == (400, 399)
    assert "relies_on(X, Z) :- relies_on(X, Y)" in caplog.text
    assert len(a.about("m0.py", user_id="u")["depends_on"]) == 400


def test_about_and_enrich_say_when_there_are_more_notes(node):
    a = node("a")
    a.add([f"Winch remark {n}" for n in range(11)] + ["Davit remark"], user_id="u", infer=False)
    assert (a.about("winch", user_id="u")["has_more"], "has_more" in a.about("davit", user_id="u")) == (True, False)
    assert a.enrich(lambda _: [], user_id="u", limit=11)["has_more"]
    assert "has_more" not in a.enrich(lambda _: [], user_id="u", limit=11)


def section(text, title):
    return text.partition(f"{title}:\n")[2].partition(":\n")[0]


def test_allergies_diets_and_pinned_notes_are_there_whatever_is_asked(node):
    a = node("a")
    add(a, "I'm allergic to penicillin.")
    add(a, "No shellfish for me, I carry an EpiPen.")
    add(a, "I'm vegetarian.")
    add(a, "Never book me before ten.", pinned=True)
    add(a, "Is hay fever an allergy?")
    a.add([f"Dinner {n} went fine" for n in range(100)], user_id="u")
    text = a.context("Plan a dinner", user_id="u", max_tokens=400)
    always = section(text, "Never to be missed")
    assert [word in always for word in ("penicillin", "EpiPen", "vegetarian", "before ten")] == [True] * 4
    assert ("hay fever" in text, "Dinner" in text, count_tokens(text) <= 400) == (False, True, True)


def test_what_is_never_missed_still_has_to_hold_and_to_be_in_sight(node):
    a = node("a")
    add(a, "I'm allergic to cats.", timestamp="2026-01-01")
    add(a, "I'm no longer allergic to cats.", timestamp="2026-06-01")
    add(a, "Door code 2", replaces=add(a, "Door code 1", pinned=True))
    add(a, "Another's secret", user_id="v", pinned=True)
    add(a, "For the day shift", pinned=True, metadata={"shift": "day"})
    assert a.context("weather", user_id="u", filters={"shift": "night"}) == ""
    assert lines(a, "weather", "- ")[0].endswith("For the day shift")
    assert len(lines(a, "weather", "- ")) == 1
    assert "allergic to cats" in a.context("weather", user_id="u", as_of="2026-03-01")


def test_the_evidence_for_an_answer_comes_first_and_once(node):
    a = node("a", site="ridge")
    for month in range(1, 10):
        add(a, f"Pump 3 service was due, visit {month}", timestamp=f"2026-{month:02}-01")
    add(a, "PM done on P-3", timestamp="2026-04-18")
    text = a.context("When was pump 3 last serviced?", user_id="u", max_tokens=200)
    first, found = text.splitlines()[2:4]
    assert (first[:19], first[-14:], text.count("PM done")) == ("- 2026-04-18 @ridge", "PM done on P-3", 1)
    assert found.endswith("Found: 2026-04-18")


def test_repeats_are_one_line_and_runs_of_readings_give_way(node):
    a = node("a")
    for day in range(1, 29):
        add(a, "The build uses Ninja.", timestamp=f"2026-02-{day:02}", infer=False)
        add(a, f"Build {day} passed", timestamp=f"2026-02-{day:02}", infer=False)
    add(a, "The build needs 8 GB of memory to link, so close the browser.", infer=False)
    (ninja,) = lines(a, "build", "Ninja", max_tokens=260)
    assert (ninja[:15], ninja.endswith("(28 times since 2026-02-01)")) == ("- 2026-02-28 @a", True)
    assert lines(a, "build", "8 GB", max_tokens=260)


def test_a_doubted_fact_has_the_later_note_beside_it(node):
    a = node("a")
    add(a, "I work at Larkfield.", timestamp="2026-01-05")
    add(a, "Well, Larkfield and I have gone our separate ways.", timestamp="2026-06-05")
    (line,) = lines(a, "Where do I work?", "works_at")
    assert "(doubted: on 2026-06-05" in line
    assert line.endswith('gone our separate ways.")')
