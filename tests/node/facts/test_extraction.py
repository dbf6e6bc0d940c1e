"""No true fact is retired by mistake, and a true change still retires what it should."""

import pytest
from helpers import YEAR_2100, Clock, add, converge


def values(memory, relation, **options):
    return sorted(f["value"] for f in memory.facts(user_id="u", relation=relation, **options) if not f["negated"])


def said(node, *messages):
    memory = node("a", clock=Clock("2026-03-06"))
    for message in messages:
        add(memory, message)
    return memory


def assistant(text, **more):
    return {"role": "assistant", "content": text, **more}


@pytest.mark.parametrize(
    ("own", "claim", "relation", "stays"),
    [
        ("I am allergic to penicillin.", "You are not allergic to penicillin.", "allergic_to", ["penicillin"]),
        ("I live in Ghent.", "You live in Porto.", "lives_in", ["Ghent"]),
        ("I live in Ghent.", "You used to live in Ghent.", "lives_in", ["Ghent"]),
        ("I live in Ghent.", "You lived in Ghent.", "lives_in", ["Ghent"]),
        ("I live in Ghent.", "You live in Ghent until 2026-03-06.", "lives_in", ["Ghent"]),
        ("I work at Larkfield.", "You quit your job.", "works_at", ["Larkfield"]),
        ("I am not allergic to nuts.", "You are allergic to nuts.", "allergic_to", []),
        ("Pump 3 is in bay 2.", "Pump 3 was moved to bay 7.", "located_in", ["bay 2"]),
        ("Ich wohne in Kassel.", "Pumpe 4 jetzt in Halle 2. Du wohnst in Rostock.", "lives_in", ["Kassel"]),
    ],
)
def test_an_assistants_claim_outweighs_nobodys_word(node, own, claim, relation, stays):
    said(node, own, assistant(claim))
    assert values(node("a", clock=Clock("2026-04-01")), relation) == stays


def test_an_assistants_claim_holds_where_nobody_says_otherwise(node):
    memory = said(node, assistant("You live in Porto."), assistant("You live in Bern."))
    assert values(memory, "lives_in") == ["Bern"]
    own = add(memory, "I live in Ghent.")
    add(memory, assistant("You live in Oslo."))
    assert "(superseded) assistant: You live in Oslo." in memory.context("Who lives in Oslo?", user_id="u")
    memory.delete(own)
    assert values(memory, "lives_in") == ["Oslo"]


def test_a_named_assistant_has_the_last_word_on_itself(node):
    memory = said(node, "Mel lives in Ghent.")
    memory.add(["Hello.", assistant("I moved to Porto.", name="Mel")], user_id="u")
    assert values(memory, "lives_in") == ["Porto"]


def test_an_assistant_neither_makes_nor_settles_a_conflict(node, stick):
    a, b = node("a"), node("b")
    add(a, "I live in Ghent.")
    add(b, assistant("You live in Porto."))
    converge(stick, a, b)
    assert (values(b, "lives_in"), b.conflicts()) == (["Ghent"], [])
    add(a, "Pump 3 is in bay 2.")
    add(b, "Pump 3 is in bay 7.")
    converge(stick, a, b)
    add(a, assistant("Pump 3 is in bay 7."))
    assert len(a.conflicts()) == 1


@pytest.mark.parametrize(
    "letter",
    [
        "Here is a letter from my landlord:\n\nDear tenant,\nI live in Leeds.\nRegards,\nTom",
        "Dear Ms Duarte, I have moved to Leeds. Best wishes, Tom",
        "Dear hiring manager,\r\nI live in Leeds.",
        "Hi all,\nI moved to Leeds.\nCheers,\nTom",
        "Can you summarise this email?\n\nI live in Leeds.",
        "From: tom@acme.example\nSubject: news\n\nI moved to Leeds.",
        "---------- Forwarded message ---------\nI moved to Leeds.",
        "Tom wrote: I have news. I moved to Leeds.",
        "Below is an email from Tom. I live in Leeds.",
        "Letter from my landlord\n\nI live in Leeds.",
        "Help me reply to this: I live in Leeds.",
        "Tom's message:\nI live in Leeds.",
        "Hi Ines,\nI live in Leeds.\n- Tom",
        "Subject: My move\n\nI moved to Leeds.",
        "I got this from Tom:\nI moved to Leeds.",
        "I moved to Leeds.\n\nKind regards,\nTom Baker",
        "I moved to Leeds.\n\nPlease answer the above email.",
        "[10:02] Tom: I moved to Leeds\n[10:03] Jo: nice",
        "Sehr geehrte Frau Duarte,\nich wohne in Kassel.\nMit freundlichen Grüßen\nVolker Lang",
        "Querida Ana,\nVivo en Lima.\nUn abrazo,\nLuis",
        "Voici la lettre de Marc :\nJ'habite à Lyon.",
        "Sayın Ayşe Hanım,\nAnkara'da oturuyorum.\nSaygılarımla,\nMehmet",
    ],
)
def test_the_i_of_a_pasted_letter_is_somebody_else(node, letter):
    assert values(said(node, "I live in Ghent.", letter), "lives_in", history=True) == ["Ghent"]


@pytest.mark.parametrize(
    "text",
    [
        "Dear diary,\nI moved to Porto.",
        "Dear Tom,\nI moved to Porto.\nLove,\nInes",
        "Hi Mel! I moved to Porto. Thanks, Mel",
        "Oh dear, I moved to Porto.",
        "Here's my bio:\nI live in Porto.",
        "Save this note: I live in Porto.",
        "User: I live in Porto.\nAssistant: Noted.",
        "I moved to Porto. Answer this letter:\nI live in Leeds.",
        "Tom wrote:\nI live in Leeds.\nRegards,\nTom\n\nI moved to Porto, by the way.",
    ],
)
def test_the_writers_own_words_still_count(node, text):
    memory = node("a")
    add(memory, text, "ines")
    assert [fact["value"] for fact in memory.facts(user_id="ines", relation="lives_in")] == ["Porto"]


@pytest.mark.parametrize(
    ("messages", "relation", "current"),
    [
        *(
            (["I work at Larkfield.", also], "works_at", ["Bexmoor", "Larkfield"])
            for also in (
                "I also work at Bexmoor.",
                "I work at Bexmoor too.",
                "I work at Bexmoor, too.",
                "I work at Bexmoor as well.",
                "I work at Bexmoor on the side.",
                "In addition, I work at Bexmoor.",
                "I also joined Bexmoor last month.",
                "I now also work at Bexmoor.",
                "Ich arbeite auch bei Bexmoor.",
                "También trabajo en Bexmoor.",
                "Je travaille aussi chez Bexmoor.",
                "Ayrıca Bexmoor'da çalışıyorum.",
            )
        ),
        *(
            (["Spare fuses are in bin C4.", also], "located_in", ["bin C4", "van"])
            for also in ("Spare fuses are now also in the van.", "Spare fuses were also put in the van.")
        ),
        (["I'm a nurse.", "I'm also a teacher."], "role", ["nurse", "teacher"]),
        (["Spare fuses are in bin C4 and in the van."], "located_in", ["bin C4", "van"]),
        (["I work at Acme.", "I also work at Bexmoor.", "Yes, I work at Acme."], "works_at", ["Acme", "Bexmoor"]),
        (["I work at Acme.", "I also work at Bexmoor.", "I only work at Bexmoor."], "works_at", ["Bexmoor"]),
        (["I work at Acme.", "I also work at Bexmoor.", "I left Acme."], "works_at", ["Bexmoor"]),
        (["I work at Acme.", "Also, I work at Bexmoor now."], "works_at", ["Bexmoor"]),
        (["I live in Ghent.", "I also moved to Porto."], "lives_in", ["Porto"]),
        (["Pump 3 OK", "Pump 3 is also broken."], "status", ["broken"]),
        (["Pump 4 is in bay 1.", "Pump 3 is in bay 2. Pump 4 is also in bay 2."], "located_in", ["bay 2", "bay 2"]),
    ],
)
def test_an_also_adds_a_value(node, messages, relation, current):
    assert values(said(node, *messages), relation) == current


@pytest.mark.parametrize(
    ("today", "text", "current"),
    [
        ("2026-03-06", "I joined Bexmoor on 03/05/2026.", "Bexmoor"),
        ("2026-03-06", "I joined Bexmoor on 05/03/2026.", "Bexmoor"),
        ("2026-03-06", "I have worked at Bexmoor since 03/05/2026.", "Bexmoor"),
        ("2026-06-06", "I joined Bexmoor on 01/05/2026.", "Bexmoor"),
        ("2026-03-06", "I joined Bexmoor on 01.02.2026.", "Larkfield"),
        ("2026-03-06", "From 04/01/2026 I work at Bexmoor.", "Larkfield"),
        ("2026-06-06", "I joined Bexmoor on 02/05/2026.", "Bexmoor"),
        ("2026-06-06", "I joined Bexmoor on 05/02/2026.", "Bexmoor"),
        ("2026-06-06", "I joined Bexmoor on 01/02/2026.", "Larkfield"),
        ("2026-03-06", "I work at Larkfield until 04/01/2026.", "Larkfield"),
        ("2026-03-06", "Je travaille chez Bexmoor depuis le 04/03/2026.", "Bexmoor"),
    ],
)
def test_a_date_that_reads_two_ways_is_read_as_the_rest_allows(node, today, text, current):
    memory = node("a", clock=Clock(today))
    add(memory, "I work at Larkfield.", timestamp="2026-03-01")
    add(memory, text)
    assert values(memory, "works_at") == [current]


ALLERGY = "I am allergic to penicillin."


@pytest.mark.parametrize(
    "messages",
    [
        [f"{ALLERGY} Book a taxi. Scratch that."],
        [f"{ALLERGY} Book a taxi.", "Scratch that."],
        [f"{ALLERGY} I live in Ghent.", "Scratch that."],
        [ALLERGY, "Book a taxi. Actually, scratch that."],
        [ALLERGY, "Book a taxi, no, scratch that."],
        [ALLERGY, "Book a taxi.", "Scratch that."],
        ["Book a taxi.", ALLERGY, "Book a taxi.", "Scratch that."],
        ["I am allergic to penicillin, and I want pizza tonight.", "Scratch that."],
        [ALLERGY, "Don't forget that."],
        [ALLERGY, "I'm not kidding."],
        [ALLERGY, 'You said "the shop is shut". That\'s wrong.'],
        [ALLERGY, "Buy milk. Sorry, I meant cream."],
        [ALLERGY, "Vergiss das Brot nicht."],
        [[ALLERGY, assistant("Then take amoxicillin twice a day."), "That's wrong."]],
        [[ALLERGY, assistant("Shall I tell the clinic?"), "Cancel that."]],
    ],
    ids=str,
)
def test_a_correction_takes_back_nothing_but_its_own_sentence(node, messages):
    assert values(said(node, *messages), "allergic_to") == ["penicillin"]


@pytest.mark.parametrize(
    "messages",
    [
        [f"{ALLERGY} Oh wait. Scratch that."],
        [f"Book a taxi. {ALLERGY}", "no scratch that"],
        ["I am allergic to penicillin, by the way.", "Scratch that."],
        [ALLERGY, "Vergiss das."],
        [[ALLERGY, assistant("I will keep that in mind for your prescriptions."), "Scratch that."]],
        [[ALLERGY, assistant("Noted."), "That's wrong."]],
    ],
    ids=str,
)
def test_a_correction_still_takes_back_what_was_just_said(node, messages):
    assert values(said(node, *messages), "allergic_to") == []


def test_a_substitute_goes_to_the_nearest_value_of_its_kind(node):
    memory = said(node, "I'm 34. I live in Lisbon.", "Sorry, I meant 35.", "Book a table for 2. Make that 4.")
    add(memory, "I live in Lisbon. The talk is in Madrid. Sorry, I meant Porto.")
    assert (values(memory, "age"), values(memory, "lives_in")) == (["35"], ["Lisbon"])


def test_scratch_that_reaches_neither_another_day_nor_another_conversation_nor_another_node(node, stick):
    clock = Clock("2026-03-01")
    a, b = node("a", clock=clock), node("b", clock=clock)
    add(a, "I am allergic to nuts.")
    clock.set("2026-03-02")
    add(a, "Scratch that.")
    add(a, "I am allergic to latex.", run_id="clinic")
    add(a, "Forget that.")
    add(a, "I am allergic to kiwi.")
    a.delete(add(a, "Book a taxi."))
    add(a, "Strike that.")
    add(a, ALLERGY)
    converge(stick, a, b)
    add(b, "Ignore that.")
    dated = [{"content": "I am allergic to soy.", "timestamp": "2025-01-01"}, {"content": "Scratch that."}]
    b.add(dated, user_id="u")
    assert values(b, "allergic_to") == ["kiwi", "latex", "nuts", "penicillin", "soy"]


@pytest.mark.parametrize("behind", ["2026-05-31", "2026-03-20", "1970-01-01"])
@pytest.mark.parametrize(
    ("text", "current"),
    [
        ("Pump 3 was moved to bay 7 yesterday.", ["bay 7"]),
        ("Pump 3 was moved to bay 7 last week.", ["bay 7"]),
        ("Pump 3 was moved to bay 7 on Monday.", ["bay 7"]),
        ("Pump 3 was moved to bay 7 on 19 June.", ["bay 7"]),
        ("Pump 3 was moved to bay 7 on 2026-06-19.", ["bay 7"]),
        ("Pump 3 has been in bay 7 since 19 June 2026.", ["bay 7"]),
        ("Pump 3 was moved to bay 7 five years ago.", ["bay 2"]),
    ],
)
def test_a_slow_clock_does_not_undo_a_move(node, stick, behind, text, current):
    right, slow = node("right", clock=Clock("2026-06-01")), node("slow", clock=Clock(behind))
    add(right, "Pump 3 is in bay 2.")
    converge(stick, right, slow)
    add(slow, text)
    converge(stick, slow, right)
    assert (values(right, "located_in"), values(slow, "located_in"), right.conflicts()) == (current, current, [])


@pytest.mark.parametrize("ahead", [lambda: YEAR_2100, Clock("2026-06-20")])
def test_a_fast_peers_fact_can_be_ended_by_a_relative_date(node, stick, ahead):
    right, fast = node("right", clock=Clock("2026-06-01")), node("fast", clock=ahead)
    add(fast, "I work at Larkfield. I don't have a cat.")
    converge(stick, fast, right)
    add(right, "I quit my job yesterday. I adopted a cat last week.")
    assert (values(right, "works_at"), values(right, "has_pet")) == ([], ["cat"])


def test_with_right_clocks_yesterday_is_still_before_this_morning(node, stick):
    a, b = node("a", clock=Clock("2026-06-01T09:00")), node("b", clock=Clock("2026-06-01T15:00"))
    add(a, "Pump 3 is in bay 2.")
    converge(stick, a, b)
    add(b, "Pump 3 was moved to bay 7 yesterday.")
    assert values(b, "located_in") == ["bay 2"]


@pytest.mark.parametrize("behind", ["2026-06-01T07:00", "2026-05-10"])
def test_a_slow_node_holds_its_peers_facts_and_can_correct_them_and_itself(node, stick, behind):
    right, slow = node("right", clock=Clock("2026-06-01T12:00")), node("slow", clock=Clock(behind))
    add(right, "Pump 3 is in bay 2.", timestamp="2026-05-01")
    add(right, "My sister is Tam.")
    converge(stick, right, slow)
    assert values(slow, "has_sister") == ["Tam"]
    add(slow, "Pump 3 is in bay 7.", timestamp="2026-05-01")
    for text in ("My doctor is Priya.", "She lives in Leeds.", "I have a cat.", "Scratch that."):
        add(slow, text)
    converge(stick, slow, right)
    assert (values(right, "located_in"), values(right, "lives_in", subject="Priya")) == (["bay 7"], ["Leeds"])
    assert (values(right, "has_pet"), right.conflicts()) == ([], [])


def test_mending_a_note_that_was_left_unread_draws_no_facts_from_it(node):
    memory = said(node, "I live in Ghent.")
    sample = add(memory, "I live in Leeds. Teh end.", infer=False)
    memory.update(sample, "I live in Leeds. The end.")
    assert values(memory, "lives_in") == ["Ghent"]


@pytest.mark.parametrize(
    ("messages", "relation", "current"),
    [
        (["I own a Vespa.", "Rode the Vespa to the coast."], "owns", ["Vespa"]),
        (["I play chess.", "I played chess with Jo."], "plays", ["chess"]),
        (["I moved to Berlin in 2015 and left in 2019."], "lives_in", []),
        (["I'm vegetarian.", "I'm gluten-free.", "I'm vegan now."], "diet", ["vegan", "gluten-free"]),
    ],
)
def test_only_what_is_over_is_retired(node, messages, relation, current):
    a = node("a")
    for message in messages:
        add(a, message)
    assert [fact["value"] for fact in a.facts(user_id="u", relation=relation) if not fact["negated"]] == current
