"""Each Numba kernel against its NumPy twin, and both against the plain definition. sim/arm/run.sh runs this file."""

import platform
import re

import numpy as np
import pytest

from mnemule.palace.kernels import compiled as kernel_compiled
from mnemule.palace.kernels import plain as kernel_plain
from mnemule.palace.kernels.twins import PLAIN, compiled
from mnemule.palace.vectors.rabitq import Rabitq

twins = pytest.mark.parametrize("twin", [kernel_plain, kernel_compiled], ids=["numpy", "numba"])


def random_codes(count, values=256):
    return np.random.default_rng(count).integers(0, values, (count, 96), np.uint8)


def test_every_kernel_has_its_twin():
    assert all(plain is not fast for plain, fast in zip(PLAIN, compiled(), strict=True))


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
@pytest.mark.parametrize("shift", [0, 1, 2, 95])
def test_permute_rotates(twin, shift):
    assert np.array_equal(twin.permute(random_codes(5), shift), np.roll(random_codes(5), shift, axis=1))


@twins
def test_bind_is_its_own_inverse(twin):
    codes, atoms, chosen = random_codes(9), random_codes(4), np.arange(9) % 4
    twin.bind(codes, atoms, chosen)
    assert np.array_equal(codes, random_codes(9) ^ atoms[chosen])
    twin.bind(codes, atoms, chosen)
    assert np.array_equal(codes, random_codes(9))


@twins
def test_tally_and_bundle_take_the_majority(twin):
    sizes = np.array([3, 0, 24, 1, 127] + [2] * 300)
    codes = random_codes(sizes.sum())
    signs = np.unpackbits(codes, axis=1).astype(int) * 2 - 1
    votes = twin.tally(codes, sizes)
    assert np.array_equal(votes, [group.sum(axis=0) for group in np.split(signs, sizes.cumsum()[:-1])])

    members, tiebreak = np.arange(sizes.sum()) * 7 % len(votes), (signs[0] > 0).astype(np.int16)
    totals = [votes[group].sum(axis=0) + tiebreak for group in np.split(members, sizes.cumsum()[:-1])]
    assert np.array_equal(twin.bundle(votes, members, sizes, tiebreak), np.packbits(np.array(totals) > 0, axis=1))


def test_postings_score_alike_to_the_last_bit():
    chance = np.random.default_rng(2)
    lengths, damping = chance.integers(0, 97, 500, np.uint8), chance.random(256, np.float32) + 0.5
    plain, fast = np.zeros((2, 2, 500), np.float32)
    for size in (0, 1, 200, 500):
        places, counts = chance.permutation(500)[:size], chance.integers(1, 9, size).astype(np.float32)
        kernel_plain.score_postings(plain, places, counts, lengths, damping, np.float32(1.7))
        kernel_compiled.score_postings(fast, places, counts, lengths, damping, np.float32(1.7))
    assert np.array_equal(plain, fast)
    assert ((plain[0] > 0) & (plain[0] < plain[1])).all()


@pytest.mark.skipif(platform.machine() not in ("aarch64", "arm64"), reason="needs ARM: run sim/arm/run.sh")
def test_the_scans_use_neon_cnt():
    kernel_compiled.top_k(random_codes(8), random_codes(1)[0], 1, 768)
    kernel_compiled.top_estimates(*rabitq_scan(96), np.array([[0, 600]]), np.ones(600, np.bool_), 1)
    for scan in (kernel_compiled.scan_hamming, kernel_compiled.scan_rabitq):
        [assembly] = scan.inspect_asm().values()
        # Sixteen bytes at a time. A scalar count would use the 8-byte form.
        assert re.search(r"\bcnt(\s+v\d+\.16b|\.16b\s)", assembly)
