"""Questions that one note answers, and near misses that no note does."""

import pytest
from helpers import add

NOTES = """
    01-05 Jules works at the bakery on Finch Street
    01-09 We have a greyhound called Pickle, she's 6
    01-20 The car is a 2017 Skoda
    03-01 Locker code at the climbing wall is 2291
    04-04 Ana has the spare key
    05-02 Booked the cottage in Whitby for 8-15 August
    07-07 The office wifi password is on the fridge
    07-21 Dansko clogs in 39 fit best
    09-01 Expense limit for meals is 40 euros
    10-30 Passport expires June 2028
    11-08 Should I get a cat?
"""
ANSWERED = {
    "Who has the spare key?": "Ana has the spare key",
    "Where does Jules work?": "Jules works at the bakery on Finch Street",
    "How old is Pickle?": "We have a greyhound called Pickle, she's 6",
    "What's my locker combo?": "Locker code at the climbing wall is 2291",
    "What size are my clogs?": "Dansko clogs in 39 fit best",
    "When do I have to renew my passport?": "Passport expires June 2028",
}
UNANSWERED = [
    "Who is my dentist?",
    "Where does Ana work?",
    "Who insures the car?",
    "What's my passport number?",
    "How much was the cottage in Whitby?",
    "What's my home wifi password?",
    "What's the expense limit for hotels?",
    "What's my cat's name?",
]


@pytest.mark.parametrize("store", ["log", "log_with_a_model"])
def test_a_note_answers_only_what_it_holds(request, store):
    log = request.getfixturevalue(store).write(NOTES)
    assert {question: log.answer(question) for question in ANSWERED} == ANSWERED
    assert {question: log.answer(question) for question in UNANSWERED} == dict.fromkeys(UNANSWERED)


def test_a_chat_answers_only_where_one_sentence_alone_has_it(log):
    turns = ["I painted a lake sunrise.", "I painted a horse too.", "My pottery class is on Fridays. See you!"]
    log.memory.add([{"role": "user", "name": "Mel", "content": turn} for turn in turns], user_id="u", run_id="r")
    questions = ["What has Mel painted?", "When is Mel's pottery class?"]
    assert [log.memory.ask(each, user_id="u")["answer"] for each in questions] == [None, turns[2]]


def test_a_note_of_another_time_does_not_answer(log):
    log.write("03-05 Paid the plumber 80")
    assert [bool(log.answer(f"How much did I pay the plumber in {month}?")) for month in ("March", "June")] == [
        True,
        False,
    ]


def test_a_script_without_spaces(log):
    log.write("01-01 备用钥匙在办公室\n01-02 今天下雨")
    assert (log.answer("备用钥匙"), log.answer("护照号码")) == ("备用钥匙在办公室", None)


def test_a_long_note_gives_its_sentence(log):
    add(log.memory, "The gate sticks in winter. " * 20 + "Mrs. Osei has the spare key. " + "The roof is new. " * 20)
    assert log.answer("Who has the spare key?") == "Mrs. Osei has the spare key."


def test_what_holds_now_answers(log):
    add(log.memory, "I live in Ghent.", timestamp="2026-01-01")
    add(log.memory, "I moved to Porto.", timestamp="2026-06-01")
    old = add(log.memory, "The door code is 1234.")
    add(log.memory, "It is 9876 from now on.", replaces=old)
    assert log.answer("Where do I live?") == "I moved to Porto."
    assert log.answer("What is the door code?") == "It is 9876 from now on."
