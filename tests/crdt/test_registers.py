"""One single-valued register against a naive statement of the design's rules, by itself and in real stores."""

import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from core_support import all_runs, store_of
from helpers import YEAR_2100, add
from hypothesis import given, settings
from hypothesis import strategies as st

from mnemule import Memory
from mnemule.crdt.assertions import Assertion
from mnemule.crdt.edits import Origin
from mnemule.crdt.opset import Stretch
from mnemule.crdt.registers import Version, resolve
from mnemule.crdt.rivalry import rivals

NOW_S, DAY_S = 1_800_000_000, 86_400
YEAR_2020_MS, YEAR_2080_MS = 1_577_836_800_000, 3_471_292_800_000
CLOCKS_S = [NOW_S, NOW_S, NOW_S + 1, NOW_S - 3600, 0, int(YEAR_2100)]
DATES_S = [None, None, None, NOW_S - 900 * DAY_S, NOW_S - DAY_S, NOW_S, NOW_S + 90 * DAY_S]


class Said(NamedTuple):
    key: object
    value: str
    denied: bool
    dated: bool
    time_ms: int
    tiebreak: object
    saw: frozenset


class Model:
    def __init__(self, live):
        self.live = live

    def seers(self, said):
        """An undated version comes after every version that it saw, and a dated one after those of its own date."""
        seers = [other for other in self.live if said.key in other.saw]
        return [other for other in seers if not other.dated or other.time_ms == self.time(said)[0]]

    def time(self, said):
        """A clock that was never set is taken to be as late as the believable times that it saw."""
        seen = [other.time_ms for other in self.live if other.key in said.saw and other.time_ms < YEAR_2080_MS]
        unset = not said.dated and said.time_ms < YEAR_2020_MS
        return max([said.time_ms, *seen]) if unset else said.time_ms, said.tiebreak

    def latest_possible(self, said):
        return min([self.time(said), *map(self.latest_possible, self.seers(said))])

    def last_word(self):
        """Otherwise the later time wins."""
        return max((said for said in self.live if not self.seers(said)), key=self.time, default=None)

    def is_knowingly_replaced(self, said):
        related = [other for other in self.live if said.key in other.saw or other.key in said.saw]
        return bool(self.seers(said)) or any(self.latest_possible(other) > self.time(said) for other in related)

    def check(self, current, losers):
        last = self.last_word()
        if last is None or not last.denied:
            assert current == ([last.value] if last else [])
        else:
            retired = [s for s in self.live if any(not o.denied and o.value != s.value for o in self.seers(s))]
            assert len(current) <= 1
            assert set(current) <= {s.value for s in self.live if not s.denied and s not in retired} - {last.value}
        if not any(said.denied for said in self.live):
            assert losers == {said.value for said in self.live if not self.is_knowingly_replaced(said)} - {*current}


def steps(actions, max_size):
    who, pick = st.integers(0, 2), st.integers(0, 2)
    step = st.tuples(st.sampled_from(actions), who, pick, st.sampled_from(CLOCKS_S), st.sampled_from(DATES_S))
    return st.lists(step, min_size=2, max_size=max_size)


def version_of(said):
    branch, seq = said.key
    says = Assertion("pump", "located_in", said.value, 0, 0, 90, True, said.denied, said.dated, saw=said.saw)
    name = bytes(said.key)
    return Version(name, says, name, Origin(), said.time_ms, 0, (said.tiebreak, name, 0), Stretch(branch, seq, seq))


def seen_by(version):
    return [Stretch(branch, 1, seq) for branch, seq in version.says.saw]


@settings(max_examples=150, deadline=None)
@given(
    steps(["say", "say", "hear", "remove"], 14) | steps(["say", "deny", "hear", "remove"], 14),
    st.randoms(use_true_random=True),
)
def test_a_register_follows_the_model_in_any_order(steps, random):
    held, live, tiebreaks = [set(), set(), set()], [], random.sample(range(len(steps)), len(steps))
    for seq, (action, who, pick, clock_s, date_s) in enumerate(steps, 1):
        if action == "hear":
            held[who] |= held[pick]
        elif action == "remove":
            live = [said for said in live if said is not live[pick % len(live)]]
        else:
            when = date_s is not None, 1000 * (date_s or clock_s), tiebreaks.pop()
            live.append(Said((who, seq), f"bay {pick}", action == "deny", *when, frozenset(held[who])))
            held[who].add((who, seq))
    register, shuffled = (resolve(map(version_of, random.sample(live, len(live))), seen_by) for _ in range(2))
    assert [(b.id, b.from_ms, b.to_ms) for b in register.beliefs] == [
        (b.id, b.from_ms, b.to_ms) for b in shuffled.beliefs
    ]
    values = [belief for belief in register.beliefs if not belief.says.negated]
    losers = {loser.says.value for lost in rivals(register, seen_by).values() for loser in lost}
    Model(live).check([belief.says.value for belief in values if belief.is_current(0)], losers)
    assert all(belief.to_ms is None or belief.from_ms <= belief.to_ms for belief in values)
    assert all(sum(b.held_during(said.time_ms, said.time_ms) for b in values) <= 1 for said in live)


def say(memory, value, date_s, known):
    saw = frozenset(note for note in known if memory.history(note))
    note = add(memory, f"Pump 3 is in {value}. Hm{'m' * len(known)}.", timestamp=date_s)
    with store_of(memory).read() as views:
        op = views.log.op(views.log.end - 1)
    time_ms = op.claims.stamp >> 16 if date_s is None else date_s * 1000
    known[note] = Said(note, value, False, date_s is not None, time_ms, (op.claims.stamp, op.id), saw)


def check_store(memory, known):
    current = [fact["value"] for fact in memory.facts(user_id="u")]
    losers = {value for c in memory.conflicts() if c["field"] == "located_in" for value in c["losers"]}
    Model([said for note, said in known.items() if memory.get(note)]).check(current, losers)


@settings(max_examples=10, deadline=None)
@given(steps(["say", "say", "say", "hear", "hear", "mend a typo", "delete", "erase"], 12))
def test_stores_follow_the_model_after_every_step(steps):
    clock, known, nodes = [NOW_S], {}, []
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        for name in "abc":
            options = {"key": nodes[0].fleet_key() if nodes else None, "clock": lambda: clock[0]}
            nodes.append(stack.enter_context(Memory(Path(folder, name), name=name, durability="normal", **options)))
        for action, who, pick, clock[0], date_s in steps:
            memory = nodes[who]
            notes = [note for note in known if memory.get(note)]
            if action == "hear":
                store_of(memory).accept(all_runs(nodes[pick]))
            elif action == "say" or not notes:
                say(memory, f"bay {pick}", date_s, known)
            elif action == "mend a typo":
                memory.update(note := notes[pick % len(notes)], memory.get(note)["memory"] + " Ok.")
            else:
                getattr(memory, action)(notes[pick % len(notes)])
            check_store(memory, known)
        for memory in nodes:
            for other in nodes:
                store_of(memory).accept(all_runs(other))
            check_store(memory, known)
        assert nodes[0].facts(user_id="u", history=True) == nodes[2].facts(user_id="u", history=True)
