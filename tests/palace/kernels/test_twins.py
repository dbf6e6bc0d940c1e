"""Each Numba kernel against its NumPy twin, and both against the plain definition. sim/arm/run.sh runs this file."""

import importlib
import platform
import re
from types import SimpleNamespace

import numpy as np
import pytest

from mnemule.palace.kernels.compiled.estimates import scan_rabitq
from mnemule.palace.kernels.compiled.hamming import scan_hamming
from mnemule.palace.kernels.postings import Lists, Matches
from mnemule.palace.kernels.shelves import HIDDEN, CodeBlock, Lexicon, Shelf
from mnemule.palace.kernels.turns import Turns
from mnemule.palace.query.conversations import Conversations
from mnemule.palace.vectors.rabitq import Rabitq

kernel_plain, kernel_compiled = SimpleNamespace(), SimpleNamespace()
for family in ("estimates", "hamming", "postings", "ranking", "turns"):
    for name, value in vars(importlib.import_module(f"mnemule.palace.kernels.{family}")).items():
        if hasattr(value, "__wrapped__"):
            setattr(kernel_plain, name, value.__wrapped__)
    module = importlib.import_module(f"mnemule.palace.kernels.compiled.{family}")
    vars(kernel_compiled).update({name: getattr(module, name) for name in module.__all__})

twins = pytest.mark.parametrize("twin", [kernel_plain, kernel_compiled], ids=["numpy", "numba"])


def random_codes(count, values=256):
    return np.random.default_rng(count).integers(0, values, (count, 96), np.uint8)


def test_every_kernel_has_its_twin():
    assert vars(kernel_plain).keys() == vars(kernel_compiled).keys()


@twins
@pytest.mark.parametrize("count", [1, 3, 4, 7, 101, 4099])
@pytest.mark.parametrize("values", [1, 2, 256], ids=["all tied", "many tied", "random"])
def test_the_hamming_scan_matches_counting_the_bits(twin, count, values):
    codes = random_codes(count, values)
    for query in (codes[count // 2], ~codes[0]):
        expected = np.unpackbits(codes ^ query, axis=1).sum(axis=1).tolist()
        for k, bound in ((1, 768), (min(10, count), 768), (count, 768), (min(10, count), 370), (count, 0)):
            distances, rows = twin.top_k(codes, query, k, bound)
            nearest = sorted((distance, row) for row, distance in enumerate(expected) if distance <= bound)[:k]
            assert list(zip(distances.tolist(), rows.tolist(), strict=True)) == nearest
            assert (distances.dtype, rows.dtype) == (np.int32, np.intp)


def rabitq_scan(dimensions):
    chance, quantiser = np.random.default_rng(1), Rabitq(dimensions)
    vectors = chance.standard_normal((600, dimensions), np.float32) / dimensions**0.5
    vectors[300:320] = vectors[7]
    codes, scales = quantiser.encode(vectors)
    probe = quantiser.probe(vectors[7])
    return codes, np.stack([scales, np.zeros_like(scales)], axis=1), probe.planes, probe.line


@pytest.mark.parametrize("dimensions", [96, 400])
@pytest.mark.parametrize("ranges", [[[0, 600]], [[290, 311], [5, 8], [9, 9], [599, 600], [20, 24]]])
def test_the_rabitq_scans_agree(dimensions, ranges):
    scan, visible = rabitq_scan(dimensions), np.arange(600) % 5 != 0
    allowed = [row for start, stop in ranges for row in range(start, stop) if visible[row]]
    for k in (1, 10, 600):
        rows = kernel_plain.top_estimates(*scan, np.array(ranges), visible, k).tolist()
        assert kernel_compiled.top_estimates(*scan, np.array(ranges), visible, k).tolist() == rows
        assert (rows[0], len(rows)) == (7, min(k, len(allowed)))
    assert sorted(rows) == sorted(allowed)


@twins
def test_an_exact_estimate_is_a_sum_of_signed_weights(twin):
    chance, codes, rows = np.random.default_rng(3), random_codes(50), np.array([49, 0, 7, 7])
    weights, factors = chance.integers(-(2**14), 2**14, 768), chance.random((50, 2), np.float32)
    products = ((np.unpackbits(codes[rows], axis=1).astype(int) * 2 - 1) @ weights).astype(np.float32)
    found = twin.exact_estimates(codes, factors, rows, weights.astype(np.float32), np.float32(0.3))
    assert np.array_equal(found, products * np.float32(0.3) * factors[rows, 0] + factors[rows, 1])


@twins
@pytest.mark.parametrize("count", [0, 1, 2, 37, 300])
def test_a_query_s_code_is_the_majority_of_its_trigrams(twin, count):
    codes, tiebreak = random_codes(count), np.unpackbits(random_codes(1)[0]).astype(np.int16)
    margins = (np.unpackbits(codes, axis=1).astype(int) * 2 - 1).sum(axis=0)
    assert np.array_equal(twin.majority(codes, tiebreak), np.packbits(margins + tiebreak > 0))


@twins
@pytest.mark.parametrize(
    ("reach", "noise", "floor", "kept"), [(9, 0.25, 0.25, [5, 7, 8]), (3, 0, 0.5, [5]), (3, 0.625, 0.625, [5])]
)
def test_the_floor_is_the_last_value_within_reach_or_else_the_noise(twin, reach, noise, floor, kept):
    notes, values = np.array([5, -1, 7, 8, 9, 3]), np.array([0.75, 1, 0.5, 0.5, 0.25, -1], np.float32)
    found = twin.above_floor(notes, values, reach, np.float32(noise))
    assert (found[0].tolist(), found[1].tolist(), found[2]) == (kept, [0.75, 0.5, 0.5][: len(kept)], floor)


@twins
@pytest.mark.parametrize("bound", [768, 380])
def test_the_nearest_of_some_passages_are_found_across_blocks(twin, bound):
    shown = np.arange(0, 90, 3)
    shelf = Shelf([], [CodeBlock(random_codes(40), 0, 40), CodeBlock(random_codes(90), 40, 30, shown)])
    codes, passages = np.concatenate([random_codes(40), random_codes(90)[shown]]), np.arange(1, 70, 2)
    expected = np.unpackbits(codes ^ codes[43], axis=1).sum(axis=1).tolist()
    distances, found = twin.top_k_among(shelf, passages, codes[43], 20, bound)
    nearest = sorted((expected[passage], passage) for passage in passages.tolist() if expected[passage] <= bound)
    assert list(zip(distances.tolist(), found.tolist(), strict=True)) == nearest[:20]


def lexicon(rows_by_term, row_type, first, passages=None):
    terms = sorted(rows_by_term)
    rows = np.array([row for term in terms for row in rows_by_term[term]], row_type)
    starts = np.cumsum([0, *(len(rows_by_term[term]) for term in terms)]).astype(np.uint32)
    return Lexicon(np.array(terms, "S16"), starts, rows, (rows % 5 + 1).astype(np.uint8), first, passages)


def listed(lists):
    return [list(zip(places.tolist(), counts.tolist(), strict=True)) for places, counts in lists.split()]


@twins
def test_postings_are_gathered_from_every_lexicon_less_the_hidden_rows(twin):
    long, longer, foreign = b"abcdefgh12345678", b"abcdefgh12345679", "ü".encode()
    lexicons = [
        lexicon({b"a": [0, 2], b"ab": [1], long: [2], longer: [1], foreign: [0]}, np.uint16, 0),
        lexicon({}, np.uint16, 3),
        lexicon({b"a": [0, 1, 2], foreign: [1]}, np.uint16, 3, np.array([3, HIDDEN, 4], np.int32)),
        lexicon({b"ab": [70_000], b"z": [0]}, np.uint32, 5),
    ]
    asked = np.array([b"a", b"", b"abc", long, foreign, b"ab", b"\xff", b"z"], "S16")
    found = [[(0, 1), (2, 3), (3, 1), (4, 3)], [], [], [(2, 3)], [(0, 1)], [(1, 2), (70_005, 1)], [], [(5, 1)]]
    assert listed(twin.postings_of(Shelf(lexicons, []), asked)) == found
    assert listed(twin.postings_of(Shelf([], []), asked[:2])) == [[], []]
    assert listed(twin.postings_of(Shelf(lexicons, []), asked[:0])) == []


def random_lists(sizes, total):
    chance = np.random.default_rng(total)
    places = [np.sort(chance.permutation(total)[:size]) for size in sizes]
    return Lists.joined([Matches(each, chance.integers(1, 9, len(each)).astype(np.float32)) for each in places])


@twins
@pytest.mark.parametrize("keeps_best", [False, True])
@pytest.mark.parametrize("sizes", [(), (0,), (3, 0, 500, 500, 40, 0)])
def test_the_passages_of_a_note_are_joined(twin, keeps_best, sizes):
    lists, later = random_lists(sizes, 500), np.sort(np.random.default_rng(4).permutation(499)[:300] + 1)
    expected = []
    for matches in listed(lists):
        counts = {}
        for passage, count in matches:
            counts.setdefault(passage - int((later <= passage).sum()), []).append(count)
        expected.append([(note, max(each) if keeps_best else sum(each)) for note, each in counts.items()])
    assert listed(twin.by_note(lists, later, keeps_best)) == expected


@pytest.mark.parametrize("sizes", [(0, 0, 0, 0), (1, 0, 200, 300), (9000, 5000, 0, 64)])
def test_postings_score_alike_to_the_last_bit(sizes):
    chance, lists = np.random.default_rng(2), random_lists(sizes, 9000)
    lengths, damping = chance.integers(0, 97, 9000, np.uint8), chance.random(256, np.float32) + 0.5
    weights = chance.random(4, np.float32) + 1
    gains, held = {}, {}
    for weight, matches in zip(weights.tolist(), listed(lists), strict=True):
        for place, count in matches:
            gains[place] = gains.get(place, 0) + weight * count / (count + damping[lengths[place]])
            held[place] = held.get(place, 0) + weight
    plain = kernel_plain.bm25_scores(lists, weights, lengths, damping)
    assert plain.places.tolist() == sorted(gains)
    assert np.allclose(plain.counts, [gains[place] * held[place] for place in sorted(gains)])
    assert all(map(np.array_equal, plain, kernel_compiled.bm25_scores(lists, weights, lengths, damping)))


def turns_of(ids, traits):
    talks = Conversations.of(np.array(ids, np.uint64), [np.arange(len(ids))], np.ones(len(ids)))
    return Turns(talks.of_note, talks.next, talks.previous, np.array(traits, np.uint8))


@twins
def test_a_term_counts_for_two_turns_on_either_side_of_its_own(twin):
    turns = turns_of([1, 1, 1, 2, 1, 0, 1, 1, 1], [0] * 9)
    lists = Lists.joined([Matches(np.array([4, 5]), np.array([1, 1], np.float32))])
    counts = np.array([0, 0.25, 0.4, 0, 1, 0, 0.6, 0.4, 0])
    scores = twin.window_scores(lists, np.array([3], np.float32), turns, np.ones(256, np.float32))
    assert np.allclose(scores, 3 * counts / (counts + 1))


def test_windows_score_alike_to_the_last_bit():
    chance, lists = np.random.default_rng(6), random_lists((400, 0, 90, 500), 500)
    turns = turns_of(chance.integers(0, 20, 500), chance.integers(0, 256, 500))
    arguments = lists, chance.random(4, np.float32), turns, chance.random(256, np.float32)
    assert np.array_equal(kernel_plain.window_scores(*arguments), kernel_compiled.window_scores(*arguments))


@twins
def test_weights_are_summed_but_for_those_of_nothing(twin):
    ones = np.ones(3, np.float32)
    lists = Lists.joined([Matches(np.array(places), ones) for places in ([0, 63, 5000], [1, 2, 63], [63, 64, 5000])])
    places, sums = twin.summed_weights(lists, np.array([1, 0, 2], np.float32), 5001)
    assert (places.tolist(), sums.tolist()) == ([0, 63, 64, 5000], [1, 3, 2, 3])


@twins
@pytest.mark.parametrize("count", [1, 2, 50, 999, 1000, 5000])
@pytest.mark.parametrize("values", [1, 7, 10**6], ids=["all tied", "many tied", "random"])
def test_the_leading_scores_come_with_their_ties(twin, count, values):
    scores = (np.random.default_rng(5).integers(0, values, 1000) / 3).astype(np.float32)
    bar = np.sort(scores)[-min(count, 1000)]
    assert twin.leading(scores, count).tolist() == np.flatnonzero(scores >= bar).tolist()
    assert twin.leading(scores[:0], count).tolist() == []


@twins
def test_each_note_gets_its_best_value_above_the_floor(twin):
    scored, values = np.array([9, 4, -1, 4, 2, 12, 5]), np.array([3, 2, 9, 5, 0.5, 9, 9], np.float32)
    floor, span = np.float32(1), np.float32(4)
    assert twin.best_of_each(np.array([2, 4, 7, 9]), scored, values, floor, span).tolist() == [0, 1, 0, 0.5]
    assert twin.best_of_each(scored[:0], scored, values, floor, span).tolist() == []


@pytest.mark.skipif(platform.machine() not in ("aarch64", "arm64"), reason="needs ARM: run sim/arm/run.sh")
def test_the_scans_use_neon_cnt():
    for scan in (scan_hamming, scan_rabitq):
        [assembly] = scan.inspect_asm().values()
        # Sixteen bytes at a time. A scalar count would use the 8-byte form.
        assert re.search(r"\bcnt(\s+v\d+\.16b|\.16b\s)", assembly)
