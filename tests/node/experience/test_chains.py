import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mnemule.node.experience.chains import Step, likeliest_chain


def step(situation, outcome, successes=1, failures=0):
    return Step("id", situation, situation, f"{situation} to {outcome}", outcome, outcome, successes, failures)


def chain_from(first, *others):
    return likeliest_chain(first, lambda last: [(s, 1.0) for s in (first, *others) if s.situation == last.outcome])


def test_confidence_is_the_posterior_mean():
    assert [step("a", "b", *trials).confidence for trials in ((0, 0), (1, 0), (7, 1))] == [1 / 2, 2 / 3, 8 / 10]


def test_two_sure_steps_beat_one_doubtful():
    chain = chain_from(step("a", "b"), step("b", "ok", 1, 3), step("b", "c", 8), step("c", "ok", 8))
    assert [each.outcome for each in chain.steps] == ["b", "c", "ok"]
    assert chain.confidence == pytest.approx(2 / 3 * 0.9 * 0.9)


@pytest.mark.parametrize("way_on", [step("b", "a", 9), step("b", "b", 9), step("b", None, 0, 1)])
def test_a_circle_or_a_step_that_never_worked_is_no_way_out(way_on):
    chain = chain_from(step("a", "b"), way_on)
    assert (len(chain.steps), chain.complete, chain.confidence) == (1, False, pytest.approx(1 / 3))


steps = st.builds(step, st.sampled_from("bcde"), st.sampled_from("abcdez"), st.integers(1, 9), st.integers(0, 9))


@given(st.lists(steps, max_size=12))
def test_it_agrees_with_trying_every_path(others):
    first = step("a", "b")

    def chances(last, left):
        following = [each for each in (first, *others) if each.situation == last.outcome]
        if not following:
            return [last.confidence]
        open_ones = (each for each in following if each.situation not in left)
        return [last.confidence * rest for each in open_ones for rest in chances(each, {*left, each.situation})]

    chain, every = chain_from(first, *others), chances(first, {"a"})
    assert chain.complete == bool(every)
    assert not every or math.isclose(chain.confidence, max(every))
